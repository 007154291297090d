#include "fuse/picture/work.h"

#include <inttypes.h>
#include <stdio.h>

#include "fuse/schedule/cost.h"

/* Beyond what its width accounts for. A division of i64 took 4 times one of i32 with AVX-512, and 9
 * times with AVX2. */
enum { WIDE_DIVISION_FACTOR = 3 };

typedef struct operand_list {
    ig_operand *operands;
    int count;
} operand_list;

static void add_operand(operand_list *list, int buffer, int64_t touched, bool written) {
    if (buffer == IG_NONE) return;
    ig_operand *found = list->operands, *end = list->operands + list->count;
    while (found < end && (found->buffer != buffer || found->written != written)) found++;
    if (found == end) list->operands[list->count++] = (ig_operand){0, buffer, written};
    found->touched += touched;
}

static void list_accesses(operand_list *list, const ig_kernel *kernel) {
    for (int i = 0; i < kernel->instruction_count; i++) {
        ig_op op = kernel->instructions[i].op;
        if (kernel->instructions[i].access == IG_NONE) continue;
        const ig_access *access = &kernel->accesses[kernel->instructions[i].access];
        unsigned moving = access->limit ? ~0U : ig_map_axes(&access->map);
        add_operand(list, access->buffer, ig_kernel_points(kernel, moving),
                    op == IG_OP_STORE || op == IG_OP_SCATTER);
    }
}

int ig_list_operands(const ig_step *step, ig_operand operands[IG_MAX_ACCESSES]) {
    operand_list list = {operands, 0};
    if (step->kind == IG_STEP_SORT) {
        add_operand(&list, step->sort.input, IG_MAX_ELEMENTS, false);
        add_operand(&list, step->sort.values, IG_MAX_ELEMENTS, true);
        add_operand(&list, step->sort.indices, IG_MAX_ELEMENTS, true);
    } else if (step->kind == IG_STEP_BUILD) {
        add_operand(&list, step->build.table, IG_MAX_ELEMENTS, false);
        add_operand(&list, step->build.index, IG_MAX_ELEMENTS, true);
    } else if (step->kind == IG_STEP_MATMUL) {
        ig_access accesses[IG_MATMUL_ACCESSES];
        ig_space space = ig_matmul_accesses(&step->matmul, accesses);
        for (int k = 0; k < IG_MATMUL_ACCESSES; k++)
            add_operand(&list, accesses[k].buffer,
                        ig_space_points(&space, ig_map_axes(&accesses[k].map)),
                        k == IG_MATMUL_RESULT);
    } else {
        list_accesses(&list, &step->kernel);
    }
    return list.count;
}

const char *ig_reason_for(const ig_plan *plan, const ig_buffer *buffer) {
#define IG_REASON_TEXT(id, text) text,
    static const char *const reasons[] = {IG_REASONS(IG_REASON_TEXT)};
#undef IG_REASON_TEXT
    bool is_source = plan->trace.entries[buffer->entry].op == IG_OP_SOURCE;
    return is_source || buffer->reason == IG_BECAUSE_NONE ? NULL : reasons[buffer->reason];
}

static int64_t rows_of_all_batches(const ig_matmul_step *matmul) {
    int64_t rows = matmul->rows;
    for (int dim = 0; dim < matmul->batch_rank; dim++) rows *= matmul->batch_sizes[dim];
    return rows;
}

static double products_of(const ig_matmul_step *matmul) {
    return (double)rows_of_all_batches(matmul) * (double)ig_matmul_terms(matmul) *
           (double)matmul->columns;
}

ig_work ig_work_of(const ig_plan *plan, const ig_step *first, const ig_step *end) {
    ig_work work = {0};
    for (const ig_step *step = first; step < end; step++) {
        ig_operand operands[IG_MAX_ACCESSES];
        for (int k = ig_list_operands(step, operands); k-- > 0;) {
            const ig_buffer *buffer = &plan->buffers[operands[k].buffer];
            if (!buffer->window)
                work.bytes +=
                    ig_lesser(operands[k].touched, buffer->count) * ig_width(buffer->dtype);
        }
        if (step->kind == IG_STEP_KERNEL)
            work.cycles += ig_kernel_cycles(&step->kernel, ig_nominal_cpu.vector_bytes);
        if (step->kind != IG_STEP_MATMUL) continue;
        work.products += products_of(&step->matmul);
        work.left = step->matmul.left.dtype;
        work.right = step->matmul.right.dtype;
        work.sums = step->matmul.dtype;
    }
    return work;
}

/* In additions of one byte, of which a vector does as many as a gather moves one element. */
double ig_entry_weight(const ig_plan *plan, const ig_step *step, int entry) {
    const ig_entry *own = &plan->trace.entries[entry];
    if (own->op == IG_OP_SOURCE) return 0;
    if (step->kind == IG_STEP_MATMUL) return products_of(&step->matmul);
    if (step->kind != IG_STEP_KERNEL) return 1;
    int64_t points = ig_kernel_points(&step->kernel, ~0U);
    bool is_per_element = ig_op_has(own->op, IG_ELEMENTWISE) || own->op == IG_OP_GATHER;
    bool is_free = own->input_count == 0 || own->op == IG_OP_VIEW || own->op == IG_OP_CAT;
    bool by_constant = own->input_count == 2 && own->inputs[1] == IG_SCALAR_INPUT;
    int cost = ig_op_has(own->op, IG_INDEXES)
                   ? ig_nominal_cpu.vector_bytes
                   : ig_op_cost(own->op, own->dtype, by_constant) * ig_width(own->dtype);
    if (ig_op_has(own->op, IG_DIVIDES) && !by_constant && !ig_is_float(own->dtype) &&
        ig_width(own->dtype) == 8)
        cost *= WIDE_DIVISION_FACTOR;
    return 1 + (double)(is_per_element ? ig_lesser(own->count, points) : points) * !is_free * cost;
}

/* Whether a kernel may be known by this entry. A division by a constant is only a product. */
static bool is_heavy(const ig_entry *entry) {
    if (ig_op_has(entry->op, IG_DIVIDES)) return entry->inputs[1] != IG_SCALAR_INPUT;
    if (ig_op_has(entry->op, IG_ELEMENTWISE)) return ig_op_has(entry->op, IG_SLOW);
    return entry->input_count && entry->op != IG_OP_VIEW && entry->op != IG_OP_CAT &&
           entry->op != IG_OP_ASSIGN && entry->op != IG_OP_STORE;
}

typedef struct principal {
    const ig_step *step; /* of the heaviest entry, or else the last */
    const char *kind;
    int matmul; /* an entry, or IG_NONE */
} principal;

/* Cheap ops name the kind only if nothing is heavy, and moves only if nothing is computed. */
static principal find_principal(ig_steps steps) {
    principal found = {steps.end - 1, NULL, IG_NONE};
    const char *cheap = NULL, *moving = "copy";
    double most = 0;
    for (const ig_step *step = steps.first; step < steps.end; step++)
        for (const int *entry = step->entries; entry < step->entries + step->entry_count; entry++) {
            const ig_entry *own = &steps.plan->trace.entries[*entry];
            const char *name = steps.notes[*entry].name;
            double weight = ig_entry_weight(steps.plan, step, *entry);
            if (own->op == IG_OP_MATMUL) found.matmul = *entry;
            if (is_heavy(own) && weight > most) {
                found = (principal){step, name, found.matmul};
                most = weight;
            } else if (ig_op_has(own->op, IG_ELEMENTWISE)) {
                cheap = !cheap || strcmp(cheap, name) == 0 ? name : "elementwise";
            } else if (own->op != IG_OP_SOURCE && own->op != IG_OP_STORE) {
                moving = name;
            }
        }
    if (!found.kind) found.kind = cheap ? cheap : moving;
    return found;
}

const char *ig_steps_kind(ig_steps steps) {
    return steps.first == steps.end ? "unfused" : find_principal(steps).kind;
}

#define SHOW(shown, ...) ((void)snprintf((shown).text, sizeof(shown).text, __VA_ARGS__))

static ig_shown show_recorded_matmul(ig_steps steps, int entry) {
    const ig_entry *entries = steps.plan->trace.entries;
    int64_t left = entries[entry].inputs[0], right = entries[entry].inputs[1];
    ig_shown shown;
    SHOW(shown, "matmul %s %.72s x %s %.72s to %s", ig_dtype_name(steps.notes[left].dtype),
         ig_show_sizes(entries[left].rank, entries[left].shape).text,
         ig_dtype_name(steps.notes[right].dtype),
         ig_show_sizes(entries[right].rank, entries[right].shape).text,
         ig_dtype_name(steps.notes[entry].dtype));
    return shown;
}

/* A convolution is shown as the product of its windows, a row each, and its weights. */
static ig_shown show_matmul_step(const ig_matmul_step *matmul) {
    int64_t terms = ig_matmul_terms(matmul);
    ig_shown shown;
    SHOW(shown, "%s %s [%" PRId64 ", %" PRId64 "] x %s [%" PRId64 ", %" PRId64 "] to %s",
         matmul->taps ? "convolution" : "matmul", ig_dtype_name(matmul->left.dtype),
         rows_of_all_batches(matmul), terms, ig_dtype_name(matmul->right.dtype), terms,
         matmul->columns, ig_dtype_name(matmul->dtype));
    return shown;
}

/* A kernel's own axes are merged and reordered, so the shape is that of the latest tensor with an
 * element for each point, if there is one. */
static ig_shown show_kernel(const ig_plan *plan, const ig_step *step) {
    static const char *const kinds[] = {[IG_KERNEL_MAP] = "elementwise",
                                        [IG_KERNEL_REDUCE] = "reduction",
                                        [IG_KERNEL_SCAN] = "scan",
                                        [IG_KERNEL_SCATTER] = "scatter"};
    const ig_kernel *kernel = &step->kernel;
    int64_t points = ig_kernel_points(kernel, ~0U);
    const ig_entry *latest = NULL;
    for (int k = 0; k < step->entry_count; k++) {
        const ig_entry *entry = &plan->trace.entries[step->entries[k]];
        if (entry->count == points && (!latest || entry > latest)) latest = entry;
    }
    ig_shown shown;
    SHOW(shown, "%s over %.160s", kinds[kernel->kind],
         latest ? ig_show_sizes(latest->rank, latest->shape).text
                : ig_show_sizes(kernel->rank, kernel->sizes).text);
    return shown;
}

static ig_shown show_sort(const ig_sort_step *sort) {
    ig_shown kept = {""}, shown;
    if (sort->kept < sort->length) SHOW(kept, ", keeping %" PRId64, sort->kept);
    SHOW(shown, "%s of %s %.60s%.40s", sort->indices == IG_NONE ? "sort" : "argsort",
         ig_dtype_name(sort->dtype),
         ig_show_sizes(1 + (sort->rows > 1),
                       (int64_t[]){sort->rows, sort->length} + (sort->rows == 1))
             .text,
         kept.text);
    return shown;
}

ig_shown ig_steps_title(ig_steps steps) {
    if (steps.first == steps.end) return (ig_shown){"every op on its own"};
    principal found = find_principal(steps);
    const ig_step *step = found.step;
    if (step->kind == IG_STEP_MATMUL && step->matmul.taps) return show_matmul_step(&step->matmul);
    if (found.matmul != IG_NONE) return show_recorded_matmul(steps, found.matmul);
    if (step->kind == IG_STEP_MATMUL) return show_matmul_step(&step->matmul);
    if (step->kind == IG_STEP_SORT) return show_sort(&step->sort);
    if (step->kind == IG_STEP_KERNEL) return show_kernel(steps.plan, step);
    ig_shown shown;
    SHOW(shown, "search index of %" PRId64 " keys", step->build.length);
    return shown;
}
