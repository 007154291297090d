#include "exec/io/npy_header.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "exec/io/dtypes.h"
#include "graph/core/check.h"

#define MAGIC "\x93NUMPY"
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    LENGTH_OFFSET = MAGIC_BYTES + 2,
    MOST_HEADER = 10000, /* np.load's own limit */
    ALIGNMENT = 64,
    GROWTH_DIGITS = 21, /* np.save leaves the first size this much room, to grow in place */
    WORD_SIZE = 32,
};

typedef struct parser {
    const ig_file *file;
    const char *start, *next; /* the text ends in a NUL */
    ig_npy_header *header;
} parser;

static bool is_printable(char letter) { return letter >= ' ' && letter <= '~'; }
static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static bool fail_expecting(const parser *self, const char *wanted) {
    return ig_file_fail(self->file,
                        "has a damaged header: expected %s at character %td of it; write the file "
                        "again with np.save",
                        wanted, self->next - self->start + 1);
}

static char peek(parser *self) {
    self->next += strspn(self->next, " \t\r\n\f");
    return *self->next;
}

static bool accept(parser *self, const char *token) {
    peek(self);
    if (strncmp(self->next, token, strlen(token)) != 0) return false;
    self->next += strlen(token);
    return true;
}

/* A long string is cut short, and anything unprintable in it is masked, for messages' sake. */
static bool parse_string(parser *self, char word[WORD_SIZE]) {
    accept(self, "u"); /* Python 2's mark of Unicode */
    char quote = peek(self);
    const char *end = quote == '\'' || quote == '"' ? strchr(self->next + 1, quote) : NULL;
    if (!end) return fail_expecting(self, "a string");
    size_t length = 0;
    for (const char *at = self->next + 1; at < end && length < WORD_SIZE - 1; at++)
        word[length++] = is_printable(*at) ? *at : '#';
    word[length] = '\0';
    self->next = end + 1;
    return true;
}

static const char *explain_dtype(const char *code) {
    switch (code[0]) {
    case 'O': return " (pickled Python objects)";
    case 'c': return " (complex numbers)";
    case 'S':
    case 'U': return " (strings)";
    case 'M':
    case 'm': return " (times)";
    case 'V': return " (raw bytes)";
    default: return "";
    }
}

static bool parse_dtype(parser *self) {
    if (peek(self) == '[' || peek(self) == '(')
        return ig_file_fail(self->file, "has a structured dtype, which is not supported; save each "
                                        "field as an array of its own");
    char word[WORD_SIZE] = "";
    if (!parse_string(self, word)) return false;
    const char *code = word + (word[0] && strchr("<>|=", word[0]));
    ig_dtype dtype = self->header->array.dtype = ig_dtype_from_npy(code);
    if (!dtype)
        return ig_file_fail(self->file,
                            "has the dtype '%s'%s, which is not supported; convert it with astype "
                            "to bool, an integer type, float16, float32 or float64",
                            word, explain_dtype(code));
    self->header->array.swapped =
        ig_width(dtype) > 1 && (word[0] == '<' || word[0] == '>') && word[0] != NATIVE_ORDER;
    return true;
}

static bool parse_order(parser *self) {
    self->header->fortran_order = accept(self, "True");
    return self->header->fortran_order || accept(self, "False") ||
           fail_expecting(self, "True or False");
}

/* Any size past the limit on elements comes out as one more than that. */
static bool parse_size(parser *self, int64_t *size) {
    if (!is_digit(peek(self))) return fail_expecting(self, "a size of 0 or more");
    for (*size = 0; is_digit(*self->next); self->next++) {
        *size = 10 * *size + (*self->next - '0');
        if (*size > IG_MAX_ELEMENTS) *size = IG_MAX_ELEMENTS + 1;
    }
    accept(self, "L"); /* Python 2's mark of a long */
    return true;
}

static bool parse_shape(parser *self) {
    ig_dims *shape = &self->header->array.shape;
    ig_wide product = 1;
    if (!accept(self, "(")) return fail_expecting(self, "a tuple of sizes");
    while (!accept(self, ")")) {
        int64_t size = 0;
        if (!parse_size(self, &size)) return false;
        if (shape->rank == IG_MAX_RANK)
            return ig_file_fail(self->file, "has more than %d dimensions; reshape it before saving",
                                IG_MAX_RANK);
        product *= size ? size : 1;
        if (product > IG_MAX_ELEMENTS)
            return ig_file_fail(self->file, "has a shape whose sizes multiply to over 2^40; if it "
                                            "is not damaged, save it in parts");
        shape->values[shape->rank++] = size;
        if (!accept(self, ",") && peek(self) != ')') return fail_expecting(self, "',' or ')'");
    }
    return true;
}

static const struct {
    const char *key;
    bool (*parse)(parser *self);
} entries[] = {{"descr", parse_dtype}, {"fortran_order", parse_order}, {"shape", parse_shape}};

enum { ENTRY_COUNT = sizeof entries / sizeof *entries };

static bool fail_key(const parser *self, const char *key, const char *fault) {
    return ig_file_fail(
        self->file, "has a damaged header: the key '%s' is %s; write the file again with np.save",
        key, fault);
}

static bool parse_entry(parser *self, bool seen[ENTRY_COUNT]) {
    char key[WORD_SIZE] = "";
    if (!parse_string(self, key)) return false;
    if (!accept(self, ":")) return fail_expecting(self, "':'");
    for (int i = 0; i < ENTRY_COUNT; i++) {
        if (strcmp(key, entries[i].key) != 0) continue;
        if (seen[i]) return fail_key(self, key, "repeated");
        seen[i] = true;
        return entries[i].parse(self);
    }
    return fail_key(self, key, "unknown");
}

static bool parse_dictionary(parser *self, size_t length) {
    bool seen[ENTRY_COUNT] = {0};
    if (!accept(self, "{")) return fail_expecting(self, "'{'");
    while (!accept(self, "}")) {
        if (!parse_entry(self, seen)) return false;
        if (!accept(self, ",") && peek(self) != '}') return fail_expecting(self, "',' or '}'");
    }
    for (int i = 0; i < ENTRY_COUNT; i++)
        if (!seen[i]) return fail_key(self, entries[i].key, "missing");
    peek(self);
    return self->next == self->start + length || fail_expecting(self, "only spaces");
}

/* Says what a file is, if it is something that people take for a .npy. */
static bool fail_magic(const ig_file *file, const uint8_t *start, size_t length) {
    static const struct {
        const char *magic, *what, *normalise;
    } others[] = {
        {"PK", "a zip archive, such as an .npz", "unzip it, and load each .npy inside"},
        {"\x80", "a Python pickle", "load it in Python, and write the array with np.save"},
        {"\x1f\x8b", "compressed with gzip", "unpack it first, or pipe it through zcat"},
        {"\x89HDF", "an HDF5 file", "load it in Python, and write the array with np.save"},
        {"version ht", "a Git LFS pointer", "fetch the data with git lfs pull"},
    };
    if (length == 0) return ig_file_fail(file, "is empty; write it again with np.save");
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (strncmp((const char *)start, others[i].magic, strlen(others[i].magic)) == 0)
            return ig_file_fail(file, "is %s, not a .npy file; %s", others[i].what,
                                others[i].normalise);
    return ig_file_fail(file, "is not a .npy file, as it does not start with \\x93NUMPY; write it "
                              "with np.save");
}

static bool check_read(const ig_file *file, ssize_t got, size_t wanted) {
    if (got < 0) return ig_file_fail_system(file, "cannot be read", errno);
    return (size_t)got == wanted ||
           ig_file_fail(file, "is truncated inside its header; copy or write it again");
}

static bool read_exactly(const ig_file *file, void *data, size_t bytes) {
    return check_read(file, ig_file_read(file, data, bytes, IG_FILE_NEXT), bytes);
}

/* Reads all that comes before the dictionary. */
static bool read_prefix(const ig_file *file, size_t *prefix_bytes, size_t *length) {
    uint8_t prefix[LENGTH_OFFSET + 4] = {0}, *digits = prefix + LENGTH_OFFSET;
    ssize_t got = ig_file_read(file, prefix, LENGTH_OFFSET + 2, IG_FILE_NEXT);
    size_t compared = got < MAGIC_BYTES ? (size_t)got : MAGIC_BYTES;
    if (got == 0 || (got > 0 && memcmp(prefix, MAGIC, compared) != 0))
        return fail_magic(file, prefix, (size_t)got);
    if (!check_read(file, got, LENGTH_OFFSET + 2)) return false;
    int major = prefix[MAGIC_BYTES], minor = prefix[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return ig_file_fail(file, "has format version %d.%d; save it as 1.0, 2.0 or 3.0", major,
                            minor);
    if (major > 1 && !read_exactly(file, digits + 2, 2)) return false;
    *prefix_bytes = LENGTH_OFFSET + (major > 1 ? 4 : 2);
    for (int i = 0; i < 4; i++) *length |= (size_t)digits[i] << 8 * i;
    return *length <= MOST_HEADER ||
           ig_file_fail(file,
                        "has a header of %zu bytes, over the limit of %d, so it is damaged or has "
                        "a structured dtype; save a plain array with np.save",
                        *length, MOST_HEADER);
}

bool ig_npy_read_header(const ig_file *file, ig_npy_header *header) {
    char text[MOST_HEADER + 1];
    size_t prefix_bytes = 0, length = 0;
    *header = (ig_npy_header){0};
    if (!read_prefix(file, &prefix_bytes, &length) || !read_exactly(file, text, length))
        return false;
    text[length] = '\0';
    if (!parse_dictionary(&(parser){file, text, text, header}, length)) return false;
    header->array.offset = prefix_bytes + length;
    header->array.bytes = ig_dtype_size(header->array.dtype);
    for (int dim = 0; dim < header->array.shape.rank; dim++)
        header->array.bytes *= (size_t)header->array.shape.values[dim];
    return true;
}

size_t ig_npy_write_header(char text[IG_NPY_MOST_WRITTEN], ig_dtype dtype, const ig_dims *shape) {
    enum { PREFIX_BYTES = LENGTH_OFFSET + 2 };
    char *end = text + PREFIX_BYTES;
    end += sprintf(end, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   ig_width(dtype) == 1 ? '|' : NATIVE_ORDER,
                   ig_foreign_dtypes[IG_DTYPE_INDEX(dtype)].npy_code);
    int growth = 0;
    for (int dim = 0; dim < shape->rank; dim++) {
        int letters = sprintf(end, "%s%" PRId64, dim ? ", " : "", shape->values[dim]);
        if (dim == 0) growth = GROWTH_DIGITS - letters;
        end += letters;
    }
    end += sprintf(end, "%s), }", shape->rank == 1 ? "," : "");
    size_t used = (size_t)(end - text);
    size_t total = ((used + (size_t)growth + 1) / ALIGNMENT + 1) * ALIGNMENT;
    memset(end, ' ', total - used);
    text[total - 1] = '\n';
    size_t length = total - PREFIX_BYTES;
    memcpy(text, MAGIC, MAGIC_BYTES);
    memcpy(text + MAGIC_BYTES, (uint8_t[]){1, 0, (uint8_t)length, (uint8_t)(length >> 8)}, 4);
    return total;
}
