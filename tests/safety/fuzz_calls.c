/* A libFuzzer target: any sequence of calls, with any arguments, stale tensors among them. Each op
 * is recorded on the CPU and on the reference, and reads must agree. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/ops.h"
#include "tests/support/tool.h"

enum { SLOTS = 8, MOST_SCOPES = 4, MOST_PARTS = 4, MOST_CALLS = 64, MOST_ELEMENTS = 2048 };
enum { CPU, REFERENCE, SIDES };

/* A retained tensor on each device, or two NULLs. */
typedef struct twins {
    ig_tensor *sides[SIDES];
    bool is_heavy;   /* something beneath it is too large to compute, so it is only planned */
    bool is_stale;   /* one of its operands was, so it must be NULL */
    bool is_inexact; /* something beneath it has no single right value */
} twins;

typedef struct session {
    const uint8_t *input, *end;
    ig_context *context;
    ig_device *devices[SIDES];
    twins slots[SLOTS];
    twins stale[SLOTS]; /* handles that have no owner, or NULLs */
    unsigned newest;
    ig_scope scopes[MOST_SCOPES];
    ig_future *future;
    uint64_t future_data[MOST_ELEMENTS];
} session;

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s; the latest error is: %s\n", what, ig_error_message());
    abort();
}

static unsigned take(session *self) { return self->input < self->end ? *self->input++ : 0; }

/* Most bytes stand for a small number, and the rest for one at an edge or for any at all. */
static int64_t take_integer(session *self) {
    unsigned code = take(self);
    if (code < 208) return code < 160 ? code % 5 : code < 184 ? code - 155 : 183 - (int64_t)code;
    uint64_t bits = code < 248 ? (UINT64_C(1) << take(self) % 64) + code % 3 - 1 : 0;
    for (int byte = 0; code >= 248 && byte < 8; byte++) bits = bits << 8 | take(self);
    return (int64_t)(code % 4 ? bits : -bits);
}

static double take_real(session *self) {
    int64_t bits = take_integer(self);
    double real = (double)bits / 4;
    if (take(self) % 2) memcpy(&real, &bits, sizeof real);
    return real;
}

static ig_scalar take_number(session *self) {
    unsigned kind = take(self) % 8;
    if (kind == 7) return IG_SCALAR(take_real(self));
    return kind == 6 ? IG_SCALAR((uint64_t)take_integer(self)) : IG_SCALAR(take_integer(self));
}

static int take_rank(session *self) {
    int code = (int)take(self);
    return code < 224 ? code % 4 : code % (IG_MAX_RANK + 3) - 1;
}

static ig_dims take_list(session *self) {
    ig_dims list = {.rank = take_rank(self)};
    for (int dim = 0; dim < list.rank && dim < IG_MAX_RANK; dim++)
        list.values[dim] = take_integer(self);
    return list;
}

static ig_slices take_slices(session *self) {
    ig_slices slices = {.rank = take_rank(self)};
    for (int dim = 0; dim < slices.rank && dim < IG_MAX_RANK; dim++) {
        slices.ranges[dim].start = take_integer(self);
        slices.ranges[dim].end = take_integer(self);
        slices.ranges[dim].step = take_integer(self);
    }
    return slices;
}

static twins *take_slot(session *self) { return &self->slots[(self->newest - take(self)) % SLOTS]; }

static argument take_argument(session *self, char letter) {
    switch (letter) {
    case 'n': return (argument){.number = take_number(self)};
    case 'f': return (argument){.real = take_real(self)};
    case 'd': return (argument){.dtype = (ig_dtype)(IG_BOOL + take(self) % 14)};
    case 'l':
    case 'A': return (argument){.list = take_list(self)};
    case 's': return (argument){.slices = take_slices(self)};
    default: return (argument){.integer = take_integer(self)};
    }
}

static void clear(twins *slot) {
    for (int side = 0; side < SIDES; side++) ig_release(slot->sides[side]);
    *slot = (twins){0};
}

/* Sizes of 0 do not count, as a reduction over one gives the others. */
static bool is_large(ig_dims shape) {
    double count = 1;
    for (int dim = 0; dim < shape.rank && dim < IG_MAX_RANK; dim++)
        if (shape.values[dim]) count *= (double)shape.values[dim];
    return count > MOST_ELEMENTS;
}

static void keep(session *self, twins made) {
    require(!made.is_stale || !(made.sides[CPU] || made.sides[REFERENCE]),
            "a stale tensor was taken");
    if (!made.sides[CPU] || !made.sides[REFERENCE]) {
        require(ig_error_status() != IG_OK && *ig_error_message(), "an op failed with no error");
        return;
    }
    made.is_heavy |= is_large(ig_shape(made.sides[CPU]));
    made.is_inexact |= ig_dtype_of(made.sides[CPU]) > IG_U64;
    twins *slot = &self->slots[++self->newest % SLOTS];
    for (int side = 0; side < SIDES; side++) {
        if (made.is_heavy) { /* ig_assign may start to evaluate */
            ig_retain(made.sides[side]);
            ig_release(slot->sides[side]);
            slot->sides[side] = made.sides[side];
        } else {
            ig_assign(&slot->sides[side], made.sides[side]);
        }
    }
    slot->is_heavy = made.is_heavy;
    slot->is_inexact = made.is_inexact;
}

static void take_operand(session *self, twins *result, ig_tensor **on_cpu, ig_tensor **other) {
    unsigned code = take(self);
    const twins *slot =
        code < 240 ? &self->slots[(self->newest - code) % SLOTS] : &self->stale[code % SLOTS];
    result->is_stale |= code >= 240;
    result->is_heavy |= slot->is_heavy;
    result->is_inexact |= slot->is_inexact;
    *on_cpu = slot->sides[CPU];
    *other = slot->sides[REFERENCE];
}

static bool is_one_of(const op_row *row, const char *names) {
    char word[64];
    snprintf(word, sizeof word, " %s ", row->name);
    return strstr(names, word);
}

static void record_op(session *self) {
    const op_row *row = &op_rows[take(self) % op_row_count];
    op_call calls[SIDES] = {{.device = self->devices[CPU]}, {.device = self->devices[REFERENCE]}};
    ig_tensor *parts[SIDES][MOST_PARTS];
    twins first = {.is_inexact = is_one_of(row, " random_normal searchsorted ")};
    for (int k = 0; row->signature[k] && !strchr("vR", row->signature[k]); k++) {
        argument *on_cpu = &calls[CPU].arguments[k], *other = &calls[REFERENCE].arguments[k];
        if (strchr("tmx", row->signature[k])) {
            take_operand(self, &first, &on_cpu->tensor, &other->tensor);
        } else if (row->signature[k] != 'T') {
            *on_cpu = *other = take_argument(self, row->signature[k]);
        } else {
            size_t count = take(self) % (MOST_PARTS + 1);
            for (size_t i = 0; i < count; i++)
                take_operand(self, &first, &parts[CPU][i], &parts[REFERENCE][i]);
            for (int side = 0; side < SIDES; side++)
                calls[side].rest = parts[side], calls[side].rest_count = count;
        }
    }
    /* These work at once, some of them in the test's own code. */
    if (is_one_of(row, " strided_noise ") ||
        (is_one_of(row, " noise ") && is_large(calls->arguments[1].list)) ||
        (is_one_of(row, " nonzero unique unique_with_inverse mask_select lexsort repeat_each ") &&
         first.is_heavy))
        return;
    twins second = first;
    for (int side = 0; side < SIDES; side++) {
        first.sides[side] = row->record(&calls[side]);
        second.sides[side] = calls[side].second;
    }
    if (strchr(row->signature, 'R')) keep(self, second);
    keep(self, first);
}

/* Sizes and strides are small, so that they stay within the memory. */
static void wrap_memory(session *self) {
    static uint64_t memory[2 * MOST_ELEMENTS];
    for (uint64_t i = 0; i < COUNT_OF(memory) && !memory[COUNT_OF(memory) - 1]; i++)
        memory[i] = i * i * i * 0x0101010101U;
    ig_dtype dtype = take_argument(self, 'd').dtype;
    ig_dims shape = {.rank = (int)take(self) % 4}, strides = shape;
    for (int dim = 0; dim < shape.rank; dim++) {
        shape.values[dim] = take(self) % 12;
        strides.values[dim] = (int)take(self) % 64 - 16;
    }
    twins made = {0};
    for (int side = 0; side < SIDES; side++)
        made.sides[side] =
            ig_wrap(self->devices[side], dtype, shape, strides, memory + MOST_ELEMENTS, NULL, NULL);
    keep(self, made);
}

static void read_both(session *self) {
    const twins *slot = take_slot(self);
    if (slot->is_heavy) return;
    const void *data[SIDES];
    size_t size = 0;
    for (int side = 0; side < SIDES; side++) {
        data[side] = ig_data(slot->sides[side], ig_dtype_of(slot->sides[side]), &size);
        require(!slot->sides[side] || ig_device_of(slot->sides[side]),
                "a retained tensor is stale");
        require(data[side] || ig_error_status() != IG_OK, "a read failed with no error");
    }
    if (data[CPU] && data[REFERENCE] && !slot->is_inexact)
        require(memcmp(data[CPU], data[REFERENCE], size) == 0, "the devices differ");
}

/* Strides are small, so that a light tensor stays within the memory. */
static void read_both_into(session *self) {
    enum { MOST_STRIDE = 16, REACH = MOST_STRIDE * MOST_ELEMENTS };
    static uint64_t memory[SIDES][2 * REACH];
    const twins *slot = take_slot(self);
    ig_dims strides = {.rank = (int)take(self) % 4};
    for (int dim = 0; dim < strides.rank; dim++)
        strides.values[dim] = (int)take(self) % (2 * MOST_STRIDE) - MOST_STRIDE;
    bool is_called = take(self) % 2, agree = !slot->is_inexact;
    if (slot->is_heavy) return;
    memset(memory, 0, sizeof memory);
    for (int side = 0; side < SIDES; side++) {
        ig_tensor *x = slot->sides[side];
        ig_destination to = {ig_dtype_of(x), memory[side] + REACH, strides};
        ig_status status = is_called ? ig_call_into(ig_capture(NULL, 0, &x, 1), NULL, 0, &to, 1)
                                     : ig_read_into(x, to.dtype, to.data, strides);
        agree &= status == IG_OK;
    }
    require(!agree || !memcmp(memory[CPU], memory[REFERENCE], sizeof *memory),
            "the devices differ");
}

static void read_later(session *self) {
    const twins *slot = take_slot(self);
    ig_tensor *tensor = slot->is_heavy ? NULL : slot->sides[take(self) % SIDES];
    if (self->future) ig_future_wait(self->future);
    self->future =
        ig_read_async(tensor, ig_dtype_of(tensor), self->future_data, ig_byte_count(tensor));
}

static void evaluate_or_inspect(session *self) {
    static FILE *nowhere;
    if (!nowhere) nowhere = fopen("/dev/null", "we");
    ig_tensor *tensors[2 * MOST_PARTS];
    twins all = {0};
    size_t count = take(self) % (MOST_PARTS + 1);
    for (size_t i = 0; i < count; i++) take_operand(self, &all, &tensors[i], &tensors[count + i]);
    unsigned way = take(self);
    if (way & 4) count *= 2;
    ig_status status;
    if (way % 4 == 0 && !all.is_heavy)
        status = ig_eval(tensors, count);
    else if (way % 4 < 2)
        status = ig_write_kernels(tensors, count, nowhere);
    else
        status = ig_write_dot(tensors, count, way % 2 ? IG_DOT_FUSED : IG_DOT_GRAPH, nowhere);
    require(!all.is_stale || status == IG_BAD_ARGUMENT, "a stale tensor was taken");
}

static void change_ownership(session *self) {
    ig_scope *scope = &self->scopes[take(self) % MOST_SCOPES];
    twins *slot = take_slot(self);
    switch (take(self) % 4) {
    case 0: *scope = ig_scope_begin(self->context); break;
    case 1: ig_scope_end(*scope); break;
    case 2: ig_scope_return(*scope, slot->sides[CPU]); break;
    default: clear(slot);
    }
}

/* Makes handles that are then stale. Their nodes may live on, beneath a slot. */
static void end_too_soon(session *self) {
    twins *stale = &self->stale[take(self) % SLOTS], made = *take_slot(self);
    unsigned way = take(self);
    ig_scope scope = ig_scope_begin(self->context);
    for (int side = 0; side < SIDES; side++) {
        stale->sides[side] = ig_flip(made.sides[side], IG_NO_DIMS);
        made.sides[side] = ig_flip(stale->sides[side], IG_NO_DIMS);
        if (way & 1) ig_retain(stale->sides[side]);
    }
    if (way & 2) keep(self, made);
    ig_scope_end(scope);
    for (int side = 0; side < SIDES && way & 1; side++) ig_release(stale->sides[side]);
}

/* The calls that take_operand does not reach. None may disturb a slot. */
static void use_stale(session *self) {
    ig_tensor *stale = self->stale[take(self) % SLOTS].sides[CPU], *variable = stale;
    twins *slot = take_slot(self);
    if (!stale) return;
    ig_release(stale);
    require(!ig_retain(stale) && !ig_name(stale, "stale") && !ig_device_of(stale) &&
                !ig_data(stale, ig_dtype_of(slot->sides[CPU]), NULL) &&
                !ig_scope_return(ig_scope_begin(self->context), stale) &&
                ig_assign(&variable, slot->sides[CPU]) == IG_BAD_ARGUMENT &&
                ig_assign(&slot->sides[CPU], stale) == IG_BAD_ARGUMENT,
            "a stale tensor was taken");
    require(strstr(ig_error_message(), "is stale"), "the cause is not named");
}

static void move_or_name(session *self) {
    twins slot = *take_slot(self);
    char label[4] = {0};
    for (int i = 0; i < 3; i++) label[i] = (char)take(self);
    ig_name(slot.sides[CPU], label);
    ig_name_scope(self->scopes[take(self) % MOST_SCOPES], label);
    if (take(self) % 2) return;
    ig_tensor *from_cpu = ig_to_device(slot.sides[CPU], self->devices[REFERENCE]);
    slot.sides[CPU] = ig_to_device(slot.sides[REFERENCE], self->devices[CPU]);
    slot.sides[REFERENCE] = from_cpu;
    keep(self, slot);
}

static void capture_and_call(session *self) {
    twins result = {0}, operands[3];
    for (int k = 0; k < 3; k++)
        take_operand(self, &result, &operands[k].sides[CPU], &operands[k].sides[REFERENCE]);
    unsigned way = take(self) % 3;
    for (int side = 0; side < SIDES && !result.is_heavy; side++) {
        ig_tensor *input = operands[0].sides[side], *output = operands[1].sides[side];
        if (way == 0) {
            result.is_stale = false; /* only the first operand's shape is used */
            result.sides[side] =
                ig_placeholder(self->devices[side], ig_dtype_of(input), ig_shape(input));
            continue;
        }
        ig_function *function = ig_capture(&input, 1, &output, 1);
        result.sides[side] = ig_call(function, &operands[2].sides[side], 1);
        if (way == 1) ig_function_free(function);
    }
    if (!result.is_heavy) keep(self, result);
}

static void change_settings(session *self) {
    unsigned value = take(self);
    switch (take(self) % 4) {
    case 0: ig_set_threads(self->context, 1 + (int)value % 3); break;
    case 1: ig_set_isa(self->context, (ig_isa)(value % 7)); break;
    case 2: ig_set_memory_limit(self->devices[CPU], 64 * (uint64_t)value); break;
    default: ig_device_trim(self->devices[value % SIDES]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    static void (*const calls[])(session *) = {
        record_op,       record_op,           record_op,        record_op,        record_op,
        record_op,       record_op,           record_op,        wrap_memory,      read_both,
        read_later,      evaluate_or_inspect, change_ownership, capture_and_call, move_or_name,
        change_settings, end_too_soon,        use_stale,        read_both_into};
    session self = {.input = input, .end = input + size};
    self.devices[CPU] = open_device("cpu", &self.context);
    self.devices[REFERENCE] = ig_device_get(self.context, "reference");
    ig_set_jit(self.context, IG_JIT_OFF);
    ig_set_threads(self.context, 1);
    ig_scope outermost = ig_scope_begin(self.context);
    wrap_memory(&self);
    for (int count = 0; count < MOST_CALLS && self.input < self.end; count++) {
        ig_error_clear();
        calls[take(&self) % COUNT_OF(calls)](&self);
    }
    ig_scope_end(outermost);
    self.input = self.end;
    for (int slot = 0; slot < SLOTS; slot++, self.newest--) read_both(&self);
    ig_context_free(self.context);
    return 0;
}
