#include "exec/gpu/builder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/core/error.h"

enum { SCRATCH_ALIGNMENT = 256, MOST_PREFETCHED = 4 << 20 };

void ig_indent(ig_gpu_builder *builder) {
    for (int level = 0; level <= builder->depth; level++)
        ig_text_append(&builder->source.text, "    ", 4);
}

void ig_line(ig_gpu_builder *builder, const char *format, ...) {
    builder->depth -= format[0] == '}';
    ig_indent(builder);
    va_list arguments;
    va_start(arguments, format);
    ig_text_print_list(&builder->source.text, format, arguments);
    va_end(arguments);
    ig_text_append(&builder->source.text, "\n", 1);
    builder->depth += format[strlen(format) - 1] == '{';
}

void ig_define(ig_gpu_builder *builder, const char *name, const char *format, ...) {
    ig_text_print(&builder->head, "#define %s ", name);
    va_list arguments;
    va_start(arguments, format);
    ig_text_print_list(&builder->head, format, arguments);
    va_end(arguments);
    ig_text_append(&builder->head, "\n", 1);
}

void ig_define_parameter(ig_gpu_builder *builder, const char *name, int64_t value) {
    ig_define(builder, name, "%s", ig_template_parameter(&builder->source, value).text);
}

void ig_include(ig_gpu_builder *builder, const char *text) {
    if (!builder->head.data || !strstr(builder->head.data, text))
        ig_text_append(&builder->head, text, strlen(text));
}

void ig_end_function(ig_gpu_builder *builder, size_t start, const char *signature) {
    ig_text *body = &builder->source.text;
    if (body->failed) return;
    ig_text_print(&builder->head, "IG_FUNCTION %s {\n%s}\n", signature, body->data + start);
    body->length = start;
    body->data[start] = 0;
}

void *ig_gpu_calloc(ig_gpu_builder *builder, size_t bytes) {
    void *memory = calloc(bytes, 1);
    if (!memory && builder->status == IG_OK)
        builder->status = ig_fail_memory(builder->gpu->driver->name);
    return memory;
}

/* The place of a slot among the kernel's buffers. Each slot is passed once, so none aliases. */
static int bind(ig_gpu_builder *builder, int slot, bool written) {
    int place = 0;
    while (place < builder->slot_count && builder->slots[place] != slot) place++;
    if (place == builder->slot_count) {
        builder->slots[builder->slot_count++] = slot;
        builder->written[place] = false;
    }
    builder->written[place] |= written;
    return place;
}

_Static_assert(IG_MAX_ACCESSES + 2 <= IG_MOST_BUFFERS, "each access, the workspace and the flags");

ig_phrase ig_buffer_pointer(ig_gpu_builder *builder, int buffer, const char *type, bool written) {
    int place = bind(builder, builder->plan->buffers[buffer].slot, written);
    return ig_phrase_of("IG_AT(%s, b%d)", type, place);
}

size_t ig_reserve_scratch(ig_gpu_builder *builder, int64_t bytes) {
    size_t offset = builder->scratch_bytes;
    builder->scratch_bytes += (size_t)ig_divide_up(bytes, SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT;
    return offset;
}

ig_phrase ig_scratch_pointer(ig_gpu_builder *builder, size_t offset, const char *type) {
    int place = bind(builder, builder->plan->slot_count, true);
    return ig_phrase_of("IG_AT(%s, b%d + %s)", type, place,
                        ig_template_parameter(&builder->source, (int64_t)offset).text);
}

ig_phrase ig_flags_pointer(ig_gpu_builder *builder) {
    return ig_phrase_of("IG_AT(u64, b%d)", bind(builder, builder->plan->slot_count + 1, true));
}

static void define_parameters(const ig_gpu_builder *builder, ig_text *text) {
    ig_text_print(text, "typedef struct { i64 at[IG_PARAMETER_COUNT + 1]; } ig_parameters;\n"
                        "#define IG_KERNEL_PARAMETERS ");
    for (int i = 0; i < builder->slot_count; i++)
        ig_text_print(text, "IG_%s b%d, ", builder->written[i] ? "OUTPUT" : "INPUT", i);
    ig_text_print(text, "const ig_parameters parameters\n#define IG_KERNEL_ARGUMENTS ");
    for (int i = 0; i < builder->slot_count; i++) ig_text_print(text, "b%d, ", i);
    ig_text_print(text, "parameters\n");
}

/* While a kernel waits for the one before it, its small sources can be on their way to the cache.
 * That takes a tenth off a language model's token on an H200. */
static void print_prefetches(ig_gpu_builder *builder, ig_text *text) {
    const ig_plan *plan = builder->plan;
    for (int i = 0; i < builder->slot_count && builder->traits->architecture >= IG_OVERLAPPING;
         i++) {
        int slot = builder->slots[i];
        if (builder->written[i] || slot >= plan->source_count ||
            plan->slot_bytes[slot] > MOST_PREFETCHED)
            continue;
        int64_t bytes = (int64_t)plan->slot_bytes[slot];
        ig_text_print(text, "    IG_PREFETCH_SOURCE(b%d, %s);\n", i,
                      ig_template_parameter(&builder->source, bytes).text);
    }
}

/* Puts the head and the signature, which are known only now, in front of the body. */
static void assemble(ig_gpu_builder *builder, int threads) {
    ig_text *head = &builder->head, *body = &builder->source.text, text = {0};
    define_parameters(builder, &text);
    ig_text_print(&text, "%sIG_ENTRY(%d) ", head->data ? head->data : "", threads);
    if (builder->cluster) ig_text_print(&text, "__cluster_dims__(%d, 1, 1) ", builder->cluster);
    ig_text_print(&text, "ig_kernel(IG_KERNEL_PARAMETERS) {\n");
    print_prefetches(builder, &text);
    ig_text_print(&text, "    IG_BEGIN%s\n%s    IG_END\n}\n", builder->reads_early ? "_EARLY" : "",
                  body->data ? body->data : "");
    text.failed |= head->failed || body->failed;
    ig_text_free(head);
    ig_text_free(body);
    *body = text;
}

static bool add_launch(ig_gpu_builder *builder, int64_t blocks, int threads) {
    int room = builder->traits->parameter_bytes / (int)sizeof(int64_t) - builder->slot_count - 1;
    ig_arena *arena = &builder->program->arena;
    ig_gpu_launch *launch = IG_NEW(arena, ig_gpu_launch, 1);
    ig_code *code = launch ? ig_code_acquire(&builder->gpu->codes, &builder->source, room) : NULL;
    if (!code) return false;
    *launch = (ig_gpu_launch){
        .code = code,
        .step = builder->step,
        .slots = ig_arena_copy(arena, builder->slots, (size_t)builder->slot_count * sizeof(int)),
        .call = {.blocks = (unsigned)blocks,
                 .threads = (unsigned)threads,
                 .dynamic_bytes = (unsigned)builder->dynamic_bytes,
                 .reads_early = builder->reads_early,
                 .buffer_count = builder->slot_count,
                 .number_count = code->parameter_count + 1,
                 .buffers = IG_NEW(arena, void *, builder->slot_count),
                 .written = ig_arena_copy(arena, builder->written, (size_t)builder->slot_count),
                 .numbers = IG_NEW(arena, int64_t, code->parameter_count + 1)},
    };
    *builder->tail = launch;
    builder->tail = &launch->next;
    if (!launch->slots || !launch->call.buffers || !launch->call.written || !launch->call.numbers)
        return false;
    ig_code_arguments(code, &builder->source, launch->call.numbers);
    return true;
}

void ig_end_launch(ig_gpu_builder *builder, int64_t blocks, int threads) {
    const char *name = builder->gpu->driver->name;
    assemble(builder, threads);
    if (builder->status == IG_OK && blocks > INT32_MAX)
        builder->status = ig_fail(IG_NO_MEMORY,
                                  "%s: a kernel needs %" PRId64 " blocks, and a grid holds 2^31; "
                                  "work on the tensor in slices",
                                  name, blocks);
    if (builder->status == IG_OK && !add_launch(builder, blocks, threads))
        builder->status = ig_fail_memory(name);
    ig_template_free(&builder->source);
    builder->slot_count = builder->dynamic_bytes = builder->cluster = 0;
    builder->reads_early = false;
    builder->went_forward = true;
}

void ig_write_clearing(ig_gpu_builder *builder, size_t offset, int64_t bytes) {
    int64_t vectors = ig_divide_up(bytes, IG_VECTOR_BYTES);
    ig_line(builder, "const i64 vector = (i64)IG_BLOCK_INDEX * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "const u32x4 zeros = {0, 0, 0, 0};");
    ig_line(builder, "if (vector >= %s) return;",
            ig_template_parameter(&builder->source, vectors).text);
    ig_line(builder, "%s[vector] = zeros;", ig_scratch_pointer(builder, offset, "u32x4").text);
    ig_end_launch(builder, ig_divide_up(vectors, IG_BLOCK), IG_BLOCK);
}
