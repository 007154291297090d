/* Compiled code on disk. What is kept here gets run, so only a folder and files that this user owns
 * and nobody else can write are used. Any failure is a silent miss. Threads and processes may share
 * a folder, which holds at most IG_DISK_CACHE_BYTES; a NULL folder holds nothing. */
#ifndef INGOT_EXEC_GPU_CODEGEN_DISK_CACHE_H
#define INGOT_EXEC_GPU_CODEGEN_DISK_CACHE_H

#include "graph/core/hash.h"

enum { IG_DISK_CACHE_BYTES = 256 << 20, IG_DISK_CACHE_SHARDS = 32 };

typedef ig_wide_hash ig_disk_key;

/* `toolchain` names all else that the code depends on: compiler, version, flags and device. */
ig_disk_key ig_disk_key_of(const char *toolchain, const char *source);

/* The bytes that were stored, to be freed by the caller; NULL if they are absent or damaged. */
void *ig_disk_cache_load(const char *folder, ig_disk_key key, size_t *size);
/* Makes the folder if need be, and drops the entries that have gone unused for longest. */
void ig_disk_cache_store(const char *folder, ig_disk_key key, const void *bytes, size_t size);

#endif
