/* The entries of the calls that are not ops, but for those that take or give several tensors. */
#include "api/entry.h"

/* clang-format off */
/* ingot/types.h */
IG_QUICK_CALL(const char *, dtype_name, (ig_dtype dtype), (dtype))
IG_QUICK_CALL(size_t, dtype_size, (ig_dtype dtype), (dtype))
IG_QUICK_CALL(ig_status, error_status, (void), ())
IG_QUICK_CALL(const char *, error_message, (void), ())
IG_ENTRY(void, error_clear)(void) { ig_inner_error_clear(); }

/* ingot/version.h */
const char *ig_version(void) { return IG_VERSION_STRING; }

/* ingot/context.h */
IG_CALL(ig_context *, context_new, (void), ())
IG_ENTRY(void, context_free)(ig_context *context) {
    IG_DEFAULT_FLOATS;
    ig_inner_context_free(context);
}
IG_CALL(ig_device *, device_get, (ig_context *context, const char *name), (context, name))
IG_QUICK_CALL(const char *, device_name, (const ig_device *device), (device))
IG_CALL(size_t, device_list, (ig_device_info *devices, size_t capacity), (devices, capacity))
IG_CALL(ig_status, device_trim, (ig_device *device), (device))
IG_CALL(ig_status, set_memory_limit, (ig_device *device, uint64_t bytes), (device, bytes))
IG_CALL(ig_status, set_default_device, (ig_context *context, const char *name), (context, name))
IG_CALL(ig_status, set_threads, (ig_context *context, int threads), (context, threads))
IG_CALL(ig_status, set_isa, (ig_context *context, ig_isa isa), (context, isa))
IG_CALL(ig_status, set_jit, (ig_context *context, ig_jit jit), (context, jit))
IG_CALL(ig_status, set_cache_dir, (ig_context *context, const char *path), (context, path))
IG_CALL(ig_status, set_dump_dir, (ig_context *context, const char *path), (context, path))
IG_CALL(ig_stats, context_stats, (ig_context *context), (context))

/* ingot/scope.h */
IG_QUICK_CALL(ig_scope, scope_begin, (ig_context *context), (context))
IG_ENTRY(void, scope_end)(ig_scope scope) { ig_inner_scope_end(scope); }
IG_QUICK_OP(scope_return, (ig_scope scope, ig_tensor *tensor), (scope, IG_NODE(tensor)))
IG_QUICK_OP(retain, (ig_tensor *tensor), (IG_NODE(tensor)))
IG_ENTRY(void, release)(ig_tensor *tensor) { ig_inner_release(IG_NODE(tensor)); }
IG_QUICK_OP(name, (ig_tensor *tensor, const char *label), (IG_NODE(tensor), label))
IG_QUICK_CALL(ig_scope, name_scope, (ig_scope scope, const char *label), (scope, label))

/* ingot/read.h */
IG_OP(from_data, (ig_device *device, ig_dtype dtype, ig_dims shape, const void *data, size_t size),
      (device, dtype, shape, data, size))
IG_OP(wrap,
      (ig_device *device, ig_dtype dtype, ig_dims shape, ig_dims strides, const void *data,
       void (*on_release)(void *user), void *user),
      (device, dtype, shape, strides, data, on_release, user))
IG_OP(to_device, (ig_tensor *tensor, ig_device *device), (IG_NODE(tensor), device))
IG_CALL(ig_status, read, (ig_tensor *tensor, ig_dtype dtype, void *data, size_t size),
        (IG_NODE(tensor), dtype, data, size))
IG_CALL(ig_status, read_into, (ig_tensor *x, ig_dtype dtype, void *data, ig_dims strides),
        (IG_NODE(x), dtype, data, strides))
IG_CALL(const void *, data, (ig_tensor *tensor, ig_dtype dtype, size_t *size),
        (IG_NODE(tensor), dtype, size))
IG_CALL(ig_future *, read_async, (ig_tensor *tensor, ig_dtype dtype, void *data, size_t size),
        (IG_NODE(tensor), dtype, data, size))
IG_CALL(bool, future_ready, (ig_future *future), (future))
IG_CALL(ig_status, future_wait, (ig_future *future), (future))

/* ingot/capture.h */
IG_OP(placeholder, (ig_device *device, ig_dtype dtype, ig_dims shape), (device, dtype, shape))
IG_ENTRY(void, function_free)(ig_function *function) {
    IG_DEFAULT_FLOATS;
    ig_inner_function_free(function);
}

/* ingot/inspect.h */
IG_CALL(ig_profile *, profile_begin, (ig_context *context), (context))
IG_CALL(ig_status, profile_end, (ig_profile *profile), (profile))
IG_CALL(ig_status, profile_write, (ig_profile *profile, ig_profile_view view, FILE *stream),
        (profile, view, stream))
IG_ENTRY(void, profile_free)(ig_profile *profile) {
    IG_DEFAULT_FLOATS;
    ig_inner_profile_free(profile);
}

/* ingot/gradients.h */
IG_OP(track, (ig_tensor *x), (IG_NODE(x)))
IG_OP(detach, (ig_tensor *x), (IG_NODE(x)))
IG_QUICK_CALL(bool, is_tracked, (const ig_tensor *x), (IG_NODE(x)))
IG_CALL(ig_status, set_checkpoint, (ig_context *context, ig_checkpoint checkpoint),
        (context, checkpoint))

/* ingot/archive.h */
IG_CALL(ig_archive *, archive_open, (ig_context *context, const char *path), (context, path))
IG_ENTRY(void, archive_close)(ig_archive *archive) { ig_inner_archive_close(archive); }
IG_OP(archive_tensor, (ig_archive *archive, const char *name, ig_device *device),
      (archive, name, device))
IG_OP(archive_map, (ig_archive *archive, const char *name, ig_device *device),
      (archive, name, device))
IG_QUICK_CALL(const ig_archive_entry *, archive_entries, (const ig_archive *archive, size_t *count),
              (archive, count))
IG_QUICK_CALL(const ig_archive_entry *, archive_find, (const ig_archive *archive, const char *name),
              (archive, name))
IG_QUICK_CALL(const ig_metadata *, archive_metadata, (const ig_archive *archive, size_t *count),
              (archive, count))
IG_QUICK_CALL(const ig_metadata *, archive_value, (const ig_archive *archive, const char *key),
              (archive, key))
IG_CALL(double, archive_number, (const ig_archive *archive, const char *key, double otherwise),
        (archive, key, otherwise))
IG_QUICK_CALL(const char *, archive_text,
              (const ig_archive *archive, const char *key, const char *otherwise),
              (archive, key, otherwise))

/* ingot/exchange.h */
IG_OP(load_npy, (ig_device *device, const char *path), (device, path))
IG_OP(map_npy, (ig_device *device, const char *path), (device, path))
IG_CALL(ig_status, save_npy, (ig_tensor *tensor, const char *path), (IG_NODE(tensor), path))
IG_OP(from_dlpack, (ig_context *context, struct DLManagedTensorVersioned *managed),
      (context, managed))
IG_OP(from_dlpack_unversioned, (ig_context *context, struct DLManagedTensor *managed),
      (context, managed))
IG_CALL(struct DLManagedTensorVersioned *, to_dlpack, (ig_tensor *tensor), (IG_NODE(tensor)))
IG_CALL(struct DLManagedTensor *, to_dlpack_unversioned, (ig_tensor *tensor), (IG_NODE(tensor)))
IG_CALL(ig_status, print, (ig_tensor *tensor, FILE *stream), (IG_NODE(tensor), stream))
/* clang-format on */
