/* The formats in which GGUF stores weights. */
#ifndef INGOT_EXAMPLES_LLM_FORMATS_H
#define INGOT_EXAMPLES_LLM_FORMATS_H

#include <ingot.h>

/* Records the f32 weights that some stored rows stand for, in their order but in any shape. */
typedef ig_tensor *decoder(ig_tensor *stored);

/* NULL for a format that is not here. */
decoder *find_decoder(const char *format);

#endif
