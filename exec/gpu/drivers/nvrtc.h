/* NVIDIA's run-time compiler, which needs no GPU. */
#ifndef INGOT_EXEC_GPU_DRIVERS_NVRTC_H
#define INGOT_EXEC_GPU_DRIVERS_NVRTC_H

#include "exec/gpu/codegen/text.h"

/* Loads it, no newer than the major version `newest`, and names it with its flags. The first call
 * decides for the process. Gives its version, as 1204 for 12.4, or 0 if there is none. */
int ig_nvrtc_load(int newest, ig_phrase *identity);

/* Whether the loaded NVRTC compiles for a compute capability. Releases add some and drop others. */
bool ig_nvrtc_targets(int architecture);

/* Appends machine code for a compute capability, such as 90, to `binary`, or the reason for failing
 * to `log`. */
bool ig_nvrtc_compile(const char *source, int architecture, ig_text *binary, ig_text *log);

#endif
