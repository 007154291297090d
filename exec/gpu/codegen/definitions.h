/* Gives a kernel the functions of semantics.h, transcendentals.h and scaled.h that it uses.
 * Parsing the rest would take NVRTC a quarter of a small kernel's time. */
#ifndef INGOT_EXEC_GPU_CODEGEN_DEFINITIONS_H
#define INGOT_EXEC_GPU_CODEGEN_DEFINITIONS_H

#include "exec/gpu/codegen/text.h"

/* Writes the definitions that `source` names, and those that they need, in a valid order. A name
 * that is pasted together by a macro is not seen. */
void ig_print_definitions(const char *source, bool has_f64, ig_text *text);

#endif
