/* A ResNet with timm's or torchvision's names for its weights, quantised to int8 as it is read. */
#ifndef INGOT_EXAMPLES_RESNET_NETWORK_H
#define INGOT_EXAMPLES_RESNET_NETWORK_H

#include <ingot.h>

/* Records the logits, [classes], of a normalised f32 [rows, columns, 3]. NULL if the file lacks a
 * tensor, or one has the wrong shape. */
ig_tensor *classify(ig_archive *file, ig_tensor *image);

#endif
