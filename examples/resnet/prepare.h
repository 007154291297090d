/* Turns a photograph into what the network was trained on. */
#ifndef INGOT_EXAMPLES_RESNET_PREPARE_H
#define INGOT_EXAMPLES_RESNET_PREPARE_H

#include <ingot.h>

/* From u8 [rows, columns, 3] to f32 [224, 224, 3]: scaled, cropped to its centre, and normalised.
 */
ig_tensor *prepare(ig_tensor *photograph);

#endif
