#ifndef INGOT_EXAMPLES_DEMO_BACKGROUND_H
#define INGOT_EXAMPLES_DEMO_BACKGROUND_H

#include <ingot.h>

/* Puts u8 [rows, columns, 3], whose opacity is u8 [rows, columns, 1], on the white, black or grey
 * against which its outline shows best. */
ig_tensor *on_background(ig_tensor *rgb, ig_tensor *alpha);

#endif
