#include "fuse/schedule/cost.h"

#include <math.h>

enum { LINE_BYTES = 64 };

const ig_target ig_nominal_cpu = {
    .threads = 8, .vector_bytes = 64, .caches = {32 << 10, 1 << 20, 32 << 20}};

int ig_op_cost(ig_op op, ig_dtype dtype, bool by_constant) {
    if (ig_op_has(op, IG_DIVIDES) && by_constant && !ig_is_float(dtype)) return IG_SLOW_COST / 2;
    switch (op) {
    case IG_OP_CONSTANT:
    case IG_OP_REINTERPRET:
    case IG_OP_VIEW:
    case IG_OP_PAD: return 0;
    case IG_OP_CHECK: return 1;
    case IG_OP_POW: return 8 * IG_SLOW_COST; /* a logarithm and an exp, to twice the digits */
    case IG_OP_MUL_ADD: return 2;
    case IG_OP_MUL_HIGH: return ig_width(dtype) == 2 ? 1 : IG_SEQUENCE_COST;
    case IG_OP_POPCOUNT:
    case IG_OP_LEADING_ZEROS:
    case IG_OP_DIV_IN_F64:
    case IG_OP_GATHER:
    case IG_OP_SCATTER: return IG_SEQUENCE_COST;
    case IG_OP_PROBE:
    case IG_OP_PHILOX:
    case IG_OP_PHILOX_UPPER: return IG_PHILOX_COST;
    default: return ig_op_has(op, IG_SLOW) ? IG_SLOW_COST : ig_op_has(op, IG_ELEMENTWISE) ? 1 : 2;
    }
}

/* An addition takes a cycle for each vector. Loads and stores go by cache lines, however wide the
 * vectors are, and gathers and scatters take a cycle for each element. */
static double cycles_per_point(const ig_kernel *kernel, const ig_instruction *instruction,
                               int vector_bytes) {
    ig_op op = instruction->op;
    if (op == IG_OP_GATHER || op == IG_OP_SCATTER) return 1;
    if (op == IG_OP_PROBE) return IG_PROBE_CYCLES;
    ig_dtype dtype = op == IG_OP_ARG_REDUCE || ig_op_has(op, IG_GIVES_BOOL)
                         ? kernel->instructions[instruction->operands[0]].dtype
                         : instruction->dtype;
    int bytes = op == IG_OP_LOAD || op == IG_OP_STORE ? LINE_BYTES : vector_bytes;
    return (double)(ig_op_cost(op, dtype, false) * ig_width(dtype)) / bytes;
}

double ig_kernel_cycles(const ig_kernel *kernel, int vector_bytes) {
    double per_point = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if (kernel->kind != IG_KERNEL_REDUCE || instruction->varies & kernel->row_axes ||
            ig_is_reduction(instruction->op))
            per_point += cycles_per_point(kernel, instruction, vector_bytes);
    }
    return per_point * (double)ig_kernel_points(kernel, ~0U);
}

/* Of reading a matrix: by vectors if it has dense lines, and otherwise an element at a time. */
static double reading_cycles(const ig_matrix *matrix, int64_t rows, int64_t columns,
                             int vector_bytes) {
    bool has_lines = (matrix->column_stride == 1 && columns >= IG_FEW_LANES) ||
                     (matrix->row_stride == 1 && rows >= IG_FEW_LANES);
    int bytes = ig_op_cost(IG_OP_LOAD, matrix->dtype, false) * ig_width(matrix->dtype);
    return (double)rows * (double)columns * (has_lines ? (double)bytes / vector_bytes : 1);
}

/* Two vectors are multiplied in a cycle. Tiny matrices go a row of products at a time. */
double ig_matmul_cycles(const ig_matmul_step *step, int factor_bytes, int vector_bytes) {
    double count = 1, rows = (double)step->rows, depth = (double)ig_matmul_terms(step),
           columns = (double)step->columns;
    for (int dim = 0; dim < step->batch_rank; dim++) count *= (double)step->batch_sizes[dim];
    double bytes = rows * columns * (depth * factor_bytes / 2 + 2 * ig_width(step->dtype));
    if (step->taps) return count * bytes / vector_bytes;
    double blocked = (double)IG_MATMUL_CALL_CYCLES + bytes / vector_bytes +
                     reading_cycles(&step->left, step->rows, step->depth, vector_bytes) +
                     reading_cycles(&step->right, step->depth, step->columns, vector_bytes);
    return count * fmin(blocked, 4 + rows * depth * (1 + columns / 4));
}

bool ig_depends_on_order(const ig_kernel *kernel) {
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        if ((instruction->op == IG_OP_REDUCE || instruction->op == IG_OP_SCAN ||
             instruction->op == IG_OP_SCATTER) &&
            ig_is_float(instruction->dtype) &&
            (instruction->combine == IG_OP_ADD || instruction->combine == IG_OP_MUL))
            return true;
    }
    return false;
}

ig_caches ig_caches_for_fusion(const ig_plan *plan) {
    for (int number = 0; number < plan->trace.entry_count; number++) {
        const ig_entry *entry = &plan->trace.entries[number];
        if (ig_is_float(entry->dtype) &&
            (ig_accumulates(entry->op) || entry->op == IG_OP_SCATTER || entry->op == IG_OP_MATMUL))
            return ig_nominal_cpu.caches;
    }
    return plan->target.caches.l1 ? plan->target.caches : ig_nominal_cpu.caches;
}
