#ifndef INGOT_EXAMPLES_DEMO_PICTURE_H
#define INGOT_EXAMPLES_DEMO_PICTURE_H

#include <ingot.h>

/* A picture to work on when no photograph is given, as u8 [rows, columns, 3]. */
ig_tensor *draw_picture(ig_device *device);

#endif
