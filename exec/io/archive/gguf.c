/* Reads the header of a GGUF file: a version, two counts, the metadata, and each tensor's name,
 * sizes, type and offset. The data follows, from the next multiple of the alignment. */
#include <inttypes.h>

#include "exec/io/archive/directory.h"
#include "graph/core/check.h"

enum {
    BUFFER_BYTES = 16 << 10,
    MOST_NESTING = 8,
    DEFAULT_ALIGNMENT = 32,
    /* The fewest bytes that each can take in a header. */
    TEXT_BYTES = 8,
    ARRAY_BYTES = 12,
    KEY_BYTES = 13,
    ENTRY_BYTES = 24,
};

/* The types of values. */
enum { TEXT = 8, ARRAY = 9, VALUE_TYPES = 13 };
static const ig_dtype value_dtypes[VALUE_TYPES] = {
    IG_U8, IG_I8, IG_U16, IG_I16, IG_U32, IG_I32, IG_F32, IG_BOOL, [10] = IG_U64, IG_I64, IG_F64};

/* The types of tensors. A block format is u8. */
typedef struct tensor_type {
    const char *name;
    ig_dtype dtype;
    int block_elements, block_bytes;
} tensor_type;

#define PLAIN(name)                                                                                \
    { #name, IG_##name, 0, 0 }
#define BLOCKS(name, elements, bytes)                                                              \
    { #name, IG_U8, elements, bytes }

/* clang-format off */
static const tensor_type tensor_types[] = {
    [0] = PLAIN(F32), PLAIN(F16), BLOCKS(Q4_0, 32, 18), BLOCKS(Q4_1, 32, 20),
    [6] = BLOCKS(Q5_0, 32, 22), BLOCKS(Q5_1, 32, 24), BLOCKS(Q8_0, 32, 34), BLOCKS(Q8_1, 32, 40),
    [10] = BLOCKS(Q2_K, 256, 84), BLOCKS(Q3_K, 256, 110), BLOCKS(Q4_K, 256, 144),
    [13] = BLOCKS(Q5_K, 256, 176), BLOCKS(Q6_K, 256, 210), BLOCKS(Q8_K, 256, 292),
    [16] = BLOCKS(IQ2_XXS, 256, 66), BLOCKS(IQ2_XS, 256, 74), BLOCKS(IQ3_XXS, 256, 98),
    [19] = BLOCKS(IQ1_S, 256, 50), BLOCKS(IQ4_NL, 32, 18), BLOCKS(IQ3_S, 256, 110),
    [22] = BLOCKS(IQ2_S, 256, 82), BLOCKS(IQ4_XS, 256, 136),
    [24] = PLAIN(I8), PLAIN(I16), PLAIN(I32), PLAIN(I64), PLAIN(F64),
    [29] = BLOCKS(IQ1_M, 256, 56), PLAIN(BF16),
    [34] = BLOCKS(TQ1_0, 256, 54), BLOCKS(TQ2_0, 256, 66),
    [39] = BLOCKS(MXFP4, 32, 17), BLOCKS(NVFP4, 64, 36), BLOCKS(Q1_0, 128, 18),
};
/* clang-format on */

typedef struct reader {
    ig_directory *directory;
    const ig_file *file;
    size_t position;                 /* of the next byte to take */
    size_t buffer_start, buffer_end; /* the part of the file that is in the buffer */
    char buffer[BUFFER_BYTES];
} reader;

/* That `count` things of `size` bytes fit what is left of the file, and of the limit. */
static bool check_room(const reader *self, uint64_t count, size_t size, const char *things) {
    size_t left = self->directory->file_bytes - self->position;
    if (count > (IG_ARCHIVE_MOST_HEADER - self->position) / size)
        return ig_file_fail(self->file,
                            "claims %" PRIu64 " %s at byte %zu, which would pass the limit of %d "
                            "bytes for a header" IG_FETCH_AGAIN,
                            count, things, self->position, IG_ARCHIVE_MOST_HEADER);
    return count <= left / size ||
           ig_file_fail(self->file,
                        "is truncated: it has %zu bytes, too few for the %" PRIu64
                        " %s that its header has from byte %zu" IG_FETCH_AGAIN,
                        self->directory->file_bytes, count, things, self->position);
}

static bool refill(reader *self) {
    size_t left = self->directory->file_bytes - self->position;
    self->buffer_start = self->position;
    self->buffer_end = self->position + (left < BUFFER_BYTES ? left : BUFFER_BYTES);
    return ig_file_read_all(self->file, self->buffer, self->buffer_end - self->position,
                            (off_t)self->position);
}

static bool take(reader *self, void *data, size_t bytes) {
    if (!check_room(self, bytes, 1, "bytes")) return false;
    for (size_t done = 0, more; done < bytes; done += more, self->position += more) {
        if (self->position == self->buffer_end && !refill(self)) return false;
        size_t buffered = self->buffer_end - self->position;
        more = buffered < bytes - done ? buffered : bytes - done;
        memcpy((char *)data + done, self->buffer + (self->position - self->buffer_start), more);
    }
    return true;
}

#define TAKE(self, number) take(self, &(number), sizeof(number))

static const char *take_text(reader *self, size_t *length) {
    if (!take(self, length, sizeof *length) || !check_room(self, *length, 1, "bytes of text"))
        return NULL;
    char *text = ig_directory_allocate(self->directory, *length + 1, 1);
    return text && take(self, text, *length) ? text : NULL;
}

static const char *take_name(reader *self) {
    size_t length = 0;
    const char *name = take_text(self, &length);
    return name && ig_directory_check_name(self->directory, name, length) ? name : NULL;
}

static bool take_numbers(reader *self, ig_metadata *value) {
    size_t width = ig_dtype_size(value->dtype);
    if (!check_room(self, value->count, width, "numbers")) return false;
    uint8_t *numbers = ig_directory_allocate(self->directory, value->count, width);
    if (!numbers || !take(self, numbers, value->count * width)) return false;
    for (size_t i = 0; value->dtype == IG_BOOL && i < value->count; i++) numbers[i] = !!numbers[i];
    value->numbers = numbers;
    return true;
}

static bool take_texts(reader *self, ig_metadata *value) {
    if (!check_room(self, value->count, TEXT_BYTES, "texts")) return false;
    const char **texts = ig_directory_allocate(self->directory, value->count, sizeof *texts);
    size_t *lengths = ig_directory_allocate(self->directory, value->count, sizeof *lengths);
    if (!texts || !lengths) return false;
    value->texts = texts;
    value->lengths = lengths;
    for (size_t i = 0; i < value->count; i++) {
        texts[i] = take_text(self, &lengths[i]);
        if (!texts[i]) return false;
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than MOST_NESTING. */
static bool take_value(reader *self, uint32_t type, ig_metadata *value, int depth) {
    value->count = 1;
    value->is_array = type == ARRAY;
    if (value->is_array && (!TAKE(self, type) || !TAKE(self, value->count))) return false;
    if (type >= VALUE_TYPES)
        return ig_file_fail(self->file,
                            "has a damaged header: a value before byte %zu has the unknown type "
                            "%" PRIu32 IG_FETCH_AGAIN,
                            self->position, type);
    value->dtype = value_dtypes[type];
    if (type != ARRAY) return type == TEXT ? take_texts(self, value) : take_numbers(self, value);
    if (depth == MOST_NESTING)
        return ig_file_fail(self->file, "has arrays that nest over %d deep" IG_FETCH_AGAIN, depth);
    if (!check_room(self, value->count, ARRAY_BYTES, "arrays")) return false;
    ig_metadata *arrays = ig_directory_allocate(self->directory, value->count, sizeof *arrays);
    value->arrays = arrays;
    for (size_t i = 0; arrays && i < value->count; i++)
        if (!take_value(self, ARRAY, &arrays[i], depth + 1)) return false;
    return arrays;
}

static bool read_alignment(const reader *self, const ig_metadata *value, uint32_t *alignment) {
    *alignment = value->dtype == IG_U32 && !value->is_array ? *(const uint32_t *)value->numbers : 0;
    return __builtin_popcount(*alignment) == 1 ||
           ig_file_fail(
               self->file,
               "has a damaged header: its alignment is not a u32 power of two" IG_FETCH_AGAIN);
}

static bool take_metadata(reader *self, ig_metadata *value, uint32_t *alignment) {
    uint32_t type = 0;
    value->key = take_name(self);
    if (!value->key || !TAKE(self, type) || !take_value(self, type, value, 1)) return false;
    return strcmp(value->key, "general.alignment") != 0 || read_alignment(self, value, alignment);
}

/* The file lists the fastest size first. A block takes one of Ingot's dimensions. */
static bool take_shape(reader *self, ig_archive_entry *entry) {
    uint32_t rank = 0;
    if (!TAKE(self, rank)) return false;
    if (rank >= IG_MAX_RANK)
        return ig_file_fail(self->file,
                            "claims %" PRIu32 " dimensions for " IG_NAMED
                            ", and the limit is %d" IG_FETCH_AGAIN,
                            rank, entry->name, IG_MAX_RANK - 1);
    entry->shape.rank = (int)rank;
    for (int dim = entry->shape.rank; dim-- > 0;) {
        if (!TAKE(self, entry->shape.values[dim])) return false;
        if (entry->shape.values[dim] < 0)
            return ig_file_fail(
                self->file, "has a damaged header: " IG_NAMED " has a negative size" IG_FETCH_AGAIN,
                entry->name);
    }
    return true;
}

static bool describe(const reader *self, size_t index, const tensor_type *type) {
    ig_archive_entry *entry = &self->directory->entries[index];
    ig_dims shape = entry->shape;
    entry->format = type->name;
    if (type->block_elements) {
        if (shape.rank == 0 || shape.values[shape.rank - 1] % type->block_elements)
            return ig_file_fail(self->file,
                                "has a damaged header: " IG_NAMED
                                " is %s %s, whose rows are not whole blocks of %d" IG_FETCH_AGAIN,
                                entry->name, type->name, ig_show_dims(&shape).text,
                                type->block_elements);
        shape.values[shape.rank - 1] /= type->block_elements;
        shape.values[shape.rank++] = type->block_bytes;
    }
    self->directory->placements[index].array.bytes =
        ig_directory_describe(self->directory, index, type->dtype, &shape);
    return true;
}

/* Its size is unknown too, so only its start is checked. */
static bool describe_unknown(const reader *self, size_t index, uint32_t type) {
    size_t size = sizeof "type 4294967295";
    char *format = ig_directory_allocate(self->directory, size, 1);
    if (format) snprintf(format, size, "type %" PRIu32, type);
    self->directory->entries[index].format = format;
    self->directory->placements[index].obstacle = "has a type that Ingot does not know";
    return format;
}

static bool take_entry(reader *self, size_t index) {
    ig_archive_entry *entry = &self->directory->entries[index];
    uint32_t type = 0;
    entry->name = take_name(self);
    if (!entry->name || !take_shape(self, entry) || !TAKE(self, type) ||
        !TAKE(self, self->directory->placements[index].array.offset))
        return false;
    return type < sizeof tensor_types / sizeof *tensor_types && tensor_types[type].name
               ? describe(self, index, &tensor_types[type])
               : describe_unknown(self, index, type);
}

static bool take_counts(reader *self) {
    uint32_t magic, version = 0;
    uint64_t tensors = 0, keys = 0;
    if (!TAKE(self, magic) || !TAKE(self, version)) return false;
    if (version != 0 && version % (1 << 16) == 0)
        return ig_file_fail(self->file,
                            "is a big-endian GGUF; convert it with gguf-convert-endian");
    if (version != 2 && version != 3)
        return ig_file_fail(self->file,
                            "has GGUF version %" PRIu32 ", and Ingot reads 2 and 3; convert the "
                            "model again",
                            version);
    return TAKE(self, tensors) && TAKE(self, keys) &&
           check_room(self, tensors, ENTRY_BYTES, "tensors") &&
           check_room(self, keys, KEY_BYTES, "keys") &&
           ig_directory_reserve_entries(self->directory, tensors) &&
           ig_directory_reserve_metadata(self->directory, keys);
}

bool ig_read_gguf(ig_directory *directory) {
    reader self = {.directory = directory, .file = &directory->file};
    uint32_t alignment = DEFAULT_ALIGNMENT;
    if (!take_counts(&self)) return false;
    for (size_t i = 0; i < directory->keys.count; i++)
        if (!take_metadata(&self, &directory->metadata[i], &alignment)) return false;
    for (size_t i = 0; i < directory->names.count; i++)
        if (!take_entry(&self, i)) return false;
    return ig_directory_finish(directory, self.position + (-self.position & (alignment - 1)));
}
