/* Tensors as NumPy's print shows them, with its default options. */
#include <inttypes.h>
#include <string.h>

#include "exec/io/float_text.h"
#include "exec/system/file.h"
#include "graph/core/record.h"
#include "ingot/exchange.h"
#include "ingot/read.h"

enum {
    LINE_WIDTH = 75,
    MOST_IN_FULL = 1000,
    EDGE = 3,                              /* elements at each end of a shortened dimension */
    DIMS_PER_VIEW = (IG_MAX_RANK - 2) / 2, /* each takes two, and those on either side one */
};

typedef struct printer {
    FILE *stream;
    ig_dtype dtype;
    ig_dims shape; /* of what is shown */
    bool shortened[IG_MAX_RANK];
    const void *data;
    int integer_width;
    ig_float_style style;
    int column;
    int pending_spaces; /* which are dropped if the line ends here */
} printer;

static void add_axis(ig_dims *shape, int64_t *strides, int64_t size, int64_t stride) {
    strides[shape->rank] = stride;
    shape->values[shape->rank++] = size;
}

/* Keeps only the edges of a few dimensions from `first` on: a view sees each as [2, EDGE]. */
static ig_tensor *keep_edges(printer *self, ig_tensor *tensor, int first) {
    int rank = self->shape.rank, past = first + DIMS_PER_VIEW < rank ? first + DIMS_PER_VIEW : rank;
    int64_t *sizes = self->shape.values, strides[IG_MAX_RANK];
    ig_dims shape = {0};
    add_axis(&shape, strides, ig_product(sizes, 0, first), ig_product(sizes, first, rank));
    for (int dim = first; dim < past; dim++) {
        int64_t stride = ig_product(sizes, dim + 1, rank);
        self->shortened[dim] = sizes[dim] > 2 * EDGE;
        if (self->shortened[dim]) add_axis(&shape, strides, 2, (sizes[dim] - EDGE) * stride);
        add_axis(&shape, strides, self->shortened[dim] ? EDGE : sizes[dim], stride);
        if (self->shortened[dim]) sizes[dim] = 2 * EDGE;
    }
    add_axis(&shape, strides, ig_product(sizes, past, rank), 1);
    return ig_record_view("print", tensor, &shape, 0, strides);
}

static int write_integer(char text[IG_NUMBER_SIZE], const printer *self, int64_t index, int width) {
    uint64_t bits = 0;
    switch (ig_width(self->dtype)) {
    case 1: bits = ((const uint8_t *)self->data)[index]; break;
    case 2: bits = ((const uint16_t *)self->data)[index]; break;
    case 4: bits = ((const uint32_t *)self->data)[index]; break;
    default: bits = ((const uint64_t *)self->data)[index];
    }
    if (self->dtype == IG_BOOL)
        return snprintf(text, IG_NUMBER_SIZE, "%*s", self->shape.rank ? 5 : 0,
                        bits ? "True" : "False");
    if (!ig_is_signed(self->dtype)) return snprintf(text, IG_NUMBER_SIZE, "%*" PRIu64, width, bits);
    return snprintf(text, IG_NUMBER_SIZE, "%*" PRId64, width,
                    (int64_t)ig_wrap_bits(self->dtype, bits));
}

static bool is_real(ig_dtype dtype) { return ig_is_float(dtype) || ig_is_half(dtype); }

static void choose_style(printer *self, int64_t count) {
    if (is_real(self->dtype)) {
        self->style = ig_float_style_for(self->dtype, self->data, count);
        return;
    }
    char text[IG_NUMBER_SIZE];
    for (int64_t i = 0; i < count; i++) {
        int width = write_integer(text, self, i, 0);
        if (width > self->integer_width) self->integer_width = width;
    }
}

static void write_element(char text[IG_NUMBER_SIZE], const printer *self, int64_t index) {
    if (!is_real(self->dtype))
        write_integer(text, self, index, self->integer_width);
    else if (self->shape.rank)
        ig_write_float(text, &self->style, self->data, index);
    else
        ig_write_lone_float(text, self->dtype, self->data);
}

static void repeat(const printer *self, char letter, int count) {
    for (int i = 0; i < count; i++) fputc(letter, self->stream);
}

static void break_line(printer *self, int newlines, int indent) {
    repeat(self, '\n', newlines);
    repeat(self, ' ', indent);
    self->column = indent;
    self->pending_spaces = 0;
}

/* Each line leaves room for every closing bracket. */
static void put_word(printer *self, const char *word) {
    int rank = self->shape.rank, length = (int)strlen(word), visible = length;
    if (self->column > rank) {
        self->column++;
        self->pending_spaces++;
        if (self->column + length > LINE_WIDTH - rank) break_line(self, 1, rank);
    }
    while (word[visible - 1] == ' ') visible--;
    fprintf(self->stream, "%*s%.*s", self->pending_spaces, "", visible, word);
    self->column += length;
    self->pending_spaces = length - visible;
}

static void close_brackets(printer *self, int count) {
    repeat(self, ' ', self->pending_spaces);
    repeat(self, ']', count);
}

/* Writes what comes between two elements, where `dim` moves on to `place`. */
static void separate(printer *self, int dim, int64_t place) {
    int inner = self->shape.rank - 1 - dim;
    bool skips = self->shortened[dim] && place == EDGE;
    if (inner == 0) {
        if (skips) put_word(self, "...");
        return;
    }
    close_brackets(self, inner);
    break_line(self, inner, dim + 1);
    if (skips) {
        fputs("...", self->stream);
        break_line(self, inner, dim + 1);
    }
    repeat(self, '[', inner);
    self->column += inner;
}

static void write_elements(printer *self, int64_t count) {
    int rank = self->shape.rank;
    int64_t places[IG_MAX_RANK] = {0};
    choose_style(self, count);
    repeat(self, '[', rank);
    self->column = rank;
    for (int64_t index = 0; index < count; index++) {
        char text[IG_NUMBER_SIZE];
        write_element(text, self, index);
        put_word(self, text);
        int dim = rank - 1;
        while (dim >= 0 && ++places[dim] == self->shape.values[dim]) places[dim--] = 0;
        if (dim >= 0) separate(self, dim, places[dim]);
    }
    close_brackets(self, rank);
}

static ig_status print(printer *self, ig_tensor *tensor) {
    bool shorten = tensor->count > MOST_IN_FULL;
    for (int first = 0; shorten && first < self->shape.rank; first += DIMS_PER_VIEW)
        tensor = keep_edges(self, tensor, first);
    self->data = ig_data(tensor, self->dtype, NULL);
    if (!self->data) return ig_error_status();
    if (tensor->count)
        write_elements(self, tensor->count);
    else
        fputs("[]", self->stream);
    fputc('\n', self->stream);
    return ig_finish_stream("print", self->stream);
}

ig_status ig_print(ig_tensor *tensor, FILE *stream) {
    if (!tensor) return ig_fail_null("print");
    if (ig_check_stream("print", stream) != IG_OK) return IG_BAD_ARGUMENT;
    printer self = {.stream = stream, .dtype = tensor->header.dtype};
    ig_load_shape(&self.shape, tensor);
    ig_composite composite = ig_composite_begin("print", tensor->device);
    ig_status status = print(&self, tensor);
    ig_composite_end_all(composite, NULL, 0);
    return status;
}
