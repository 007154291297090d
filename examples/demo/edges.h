/* The demo's graph. The benchmark times these same functions. */
#ifndef INGOT_EXAMPLES_DEMO_EDGES_H
#define INGOT_EXAMPLES_DEMO_EDGES_H

#include <ingot.h>

/* u8 [rows, columns, 3] to u8 [rows, columns]. */
ig_tensor *rgb_to_gray(ig_tensor *rgb);

/* The image's interior, shifted to each of the nine places of a 3 x 3 window. These are views. */
void shifted_interiors(ig_tensor *image, ig_tensor *p[3][3]);

/* u8 [rows, columns] to the strength of its edges, u8 [rows - 2, columns - 2]. */
ig_tensor *sobel(ig_tensor *image);

#endif
