/* Pipelines of the kind that image and signal code is made of. */
#ifndef INGOT_TESTS_FUZZ_IMAGES_H
#define INGOT_TESTS_FUZZ_IMAGES_H

#include "tests/fuzz/draft.h"

/* Takes a new image through a few stages. The results are the tensors that it leaves unused. */
void add_image_pipeline(draft *out);

#endif
