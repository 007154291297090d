/* Phones store pixels as the sensor saw them, with an EXIF tag that says which way is up. */
#ifndef INGOT_EXAMPLES_DEMO_EXIF_H
#define INGOT_EXAMPLES_DEMO_EXIF_H

#include <ingot.h>

/* The orientation of a JPEG or PNG file, from 1 to 8. It is 1, upright, if the file gives none. */
int exif_orientation(const uint8_t *file, size_t size);

/* A view of the image the right way up. */
ig_tensor *upright(ig_tensor *image, int orientation);

#endif
