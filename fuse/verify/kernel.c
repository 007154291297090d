/* The rules of kernel.h on axes, instructions and stages. */
#include "fuse/verify/verifier.h"

static bool maps_merge(const ig_map *map, int inner, int64_t inner_size) {
    return map->strides[inner - 1] == map->strides[inner] * inner_size;
}

static bool could_merge(const ig_kernel *kernel, int inner) {
    if (ig_is_row_axis(kernel, inner - 1) != ig_is_row_axis(kernel, inner)) return false;
    for (int number = 0; number < kernel->access_count; number++) {
        const ig_access *access = &kernel->accesses[number];
        if (!maps_merge(&access->map, inner, kernel->sizes[inner])) return false;
        /* Merging would cost a border a division, so the planner may leave its axes apart. */
        for (int border = 0; border < access->border_count; border++)
            if (ig_map_axes(&access->borders[border].coordinate) >> (inner - 1) & 3) return false;
    }
    return true;
}

static void verify_axes(ig_verifier *verifier, const ig_kernel *kernel) {
    ig_require(verifier, ig_is_below(kernel->rank - 1, IG_MAX_AXES), "the rank is out of range");
    ig_require(verifier, kernel->row_axes >> kernel->rank == 0, "a row axis is beyond the rank");
    ig_require(verifier, (kernel->kind == IG_KERNEL_MAP) == !kernel->row_axes,
               "a map has no row axes, and every other kind has some");
    for (int axis = 0; axis < kernel->rank; axis++)
        ig_require(verifier, kernel->sizes[axis] > 0, "an axis is empty");
}

/* IG_NONE for an op that no kernel has. */
static int arity_of(ig_op op) {
    if (!ig_is_below(op, IG_OP_COUNT)) return IG_NONE;
    if (ig_ops[op].arity) return ig_ops[op].arity;
    switch (op) {
    case IG_OP_CONSTANT:
    case IG_OP_IOTA:
    case IG_OP_LOAD: return 0;
    case IG_OP_CAST:
    case IG_OP_SATURATE:
    case IG_OP_REINTERPRET:
    case IG_OP_GATHER:
    case IG_OP_PROBE:
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE:
    case IG_OP_SCAN:
    case IG_OP_STORE: return 1;
    case IG_OP_MUL_ADD:
    case IG_OP_SCATTER:
    case IG_OP_CHECK: return 2;
    case IG_OP_FMA:
    case IG_OP_WHERE: return 3;
    default: return IG_NONE;
    }
}

static void verify_operands(ig_verifier *verifier, const ig_kernel *kernel, int number) {
    const ig_instruction *instruction = &kernel->instructions[number];
    int arity = arity_of(instruction->op);
    ig_require(verifier, arity != IG_NONE, "the op is no instruction");
    arity += instruction->op == IG_OP_MUL_ADD && instruction->operands[2] != IG_NONE;
    for (int k = 0; k < 3; k++) {
        int operand = instruction->operands[k];
        ig_require(verifier, (operand != IG_NONE) == (k < arity), "a wrong number of operands");
        if (operand == IG_NONE) continue;
        ig_require(verifier, ig_is_below(operand, number), "an operand is not defined before it");
        ig_require(verifier, !ig_is_sink(kernel->instructions[operand].op),
                   "an operand has no value");
    }
}

static bool is_unsigned(ig_dtype dtype) { return ig_is_integer(dtype) && !ig_is_signed(dtype); }

static bool is_factor(const ig_kernel *kernel, const ig_instruction *mul_add, int k) {
    const ig_instruction *factor = ig_operand_of(kernel, mul_add, k);
    return ig_width(factor->dtype) <= 2 && ig_width(factor->dtype) <= ig_width(mul_add->dtype) &&
           ig_interval_fits(factor->range, IG_I16);
}

static bool has_right_dtypes(const ig_kernel *kernel, const ig_instruction *instruction) {
    ig_dtype dtype = instruction->dtype, of[3];
    for (int k = 0; k < 3; k++) {
        int operand = instruction->operands[k];
        of[k] = operand != IG_NONE ? kernel->instructions[operand].dtype : k ? of[0] : dtype;
    }
    ig_op op = instruction->op;
    switch (op) {
    case IG_OP_CAST:
    case IG_OP_LOAD: return true;
    case IG_OP_CONSTANT:
        return instruction->immediate == ig_wrap_bits(dtype, instruction->immediate);
    case IG_OP_IOTA: return ig_is_integer(dtype);
    case IG_OP_REINTERPRET:
        return ig_width(dtype) == ig_width(of[0]) && ig_is_float(dtype) != ig_is_float(of[0]);
    case IG_OP_SATURATE:
        return (of[0] == IG_I16 || of[0] == IG_I32) && ig_is_integer(dtype) &&
               ig_width(dtype) < ig_width(of[0]);
    case IG_OP_MUL_ADD:
        return ig_is_integer(dtype) && ig_width(dtype) <= 4 && is_factor(kernel, instruction, 0) &&
               is_factor(kernel, instruction, 1) &&
               (instruction->operands[2] == IG_NONE || of[2] == dtype);
    case IG_OP_FMA: return ig_is_float(dtype) && of[0] == dtype && of[1] == dtype && of[2] == dtype;
    case IG_OP_WHERE: return of[0] == IG_U8 && of[1] == dtype && of[2] == dtype;
    case IG_OP_GATHER: return is_unsigned(of[0]);
    case IG_OP_PROBE: return dtype == IG_I64 && of[0] == IG_I64;
    case IG_OP_REDUCE:
        return dtype == of[0] ||
               (instruction->combine == IG_OP_ADD && ig_width(dtype) >= ig_width(of[0]));
    case IG_OP_ARG_REDUCE: return dtype == IG_I64 && ig_is_integer(of[0]);
    case IG_OP_SCAN:
    case IG_OP_STORE: return dtype == of[0];
    case IG_OP_SCATTER: return is_unsigned(of[0]) && of[1] == dtype;
    case IG_OP_CHECK: return is_unsigned(dtype) && of[0] == dtype && of[1] == dtype;
    default:
        return ig_op_has(op, ig_is_float(of[0]) ? IG_ON_FLOATS : IG_ON_INTEGERS) &&
               of[1] == of[0] && dtype == (ig_op_has(op, IG_GIVES_BOOL) ? IG_U8 : of[0]);
    }
}

static bool has_right_range(const ig_instruction *instruction) {
    ig_interval range = instruction->range;
    if (ig_is_float(instruction->dtype)) return true;
    if (instruction->op == IG_OP_CONSTANT)
        return range.low == range.high && (ig_bits)range.low == instruction->immediate;
    return range.low <= range.high && ig_interval_fits(range, instruction->dtype);
}

static void verify_accumulation(ig_verifier *verifier, const ig_kernel *kernel,
                                const ig_instruction *instruction) {
    ig_op op = instruction->op, combine = instruction->combine;
    bool selects = combine == IG_OP_MINIMUM || combine == IG_OP_MAXIMUM;
    bool overwrites = op == IG_OP_SCATTER && combine == IG_OP_STORE;
    bool computes = op != IG_OP_ARG_REDUCE && (combine == IG_OP_ADD || combine == IG_OP_MUL);
    ig_require(verifier, selects || overwrites || computes, "it cannot combine by that op");
    ig_kernel_kind kind = op == IG_OP_SCAN ? IG_KERNEL_SCAN : IG_KERNEL_SCATTER;
    ig_require(verifier, kernel->kind == (ig_is_reduction(op) ? IG_KERNEL_REDUCE : kind),
               "the kernel is of another kind");
    if (op == IG_OP_ARG_REDUCE || op == IG_OP_SCAN || overwrites)
        ig_require(verifier, __builtin_popcount(kernel->row_axes) == 1,
                   "it needs exactly one row axis");
}

static void verify_links(ig_verifier *verifier, const ig_kernel *kernel,
                         const ig_instruction *link) {
    uint64_t joined = link->immediate;
    ig_require(verifier,
               !joined || (ig_width(link->dtype) == 4 &&
                           joined <= (verifier->plan->target.dots_bytes ? 4 : 2)),
               "the target has no such dot product");
    for (; joined > 1; joined--) {
        ig_require(verifier, link->operands[2] != IG_NONE, "the chain is too short");
        link = ig_operand_of(kernel, link, 2);
        ig_require(verifier, link->op == IG_OP_MUL_ADD, "the chain is too short");
    }
}

static void verify_varies(ig_verifier *verifier, const ig_kernel *kernel,
                          const ig_instruction *instruction) {
    unsigned needed = 0;
    for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
        needed |= kernel->instructions[instruction->operands[k]].varies;
    if (instruction->op == IG_OP_SCAN) needed |= kernel->row_axes;
    if (instruction->access != IG_NONE) {
        const ig_access *access = &kernel->accesses[instruction->access];
        needed |= ig_map_axes(&access->map);
        for (int border = 0; border < access->border_count; border++)
            needed |= ig_map_axes(&access->borders[border].coordinate);
        if (instruction->op == IG_OP_STORE)
            ig_require(verifier, needed == ig_map_axes(&access->map),
                       "points with different values store to one place");
    }
    if (ig_is_reduction(instruction->op)) needed &= ~kernel->row_axes;
    ig_require(verifier, !(needed & ~instruction->varies), "`varies` lacks an axis");
    ig_require(verifier, instruction->varies >> kernel->rank == 0, "`varies` is beyond the rank");
    if (instruction->row_value || ig_is_reduction(instruction->op))
        ig_require(verifier, !(instruction->varies & kernel->row_axes),
                   "a row's value varies along the row");
}

static void verify_instructions(ig_verifier *verifier, const ig_kernel *kernel) {
    ig_require(verifier, kernel->access_count <= IG_MAX_ACCESSES, "too many accesses");
    bool is_taken[IG_MAX_ACCESSES] = {0};
    int access_count = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        ig_op op = instruction->op;
        verifier->inner = (ig_subject){"%", number};
        verify_operands(verifier, kernel, number);
        ig_require(verifier, ig_is_integer(instruction->dtype) || ig_is_float(instruction->dtype),
                   "no kernel has that dtype");
        ig_require(verifier, has_right_dtypes(kernel, instruction),
                   "the dtypes do not suit the op");
        ig_require(verifier, has_right_range(instruction), "the range does not suit the value");
        if (ig_accumulates(op) || op == IG_OP_SCATTER)
            verify_accumulation(verifier, kernel, instruction);
        if (op == IG_OP_MUL_ADD) verify_links(verifier, kernel, instruction);
        if (op == IG_OP_ROTATE)
            ig_require(verifier, ig_operand_of(kernel, instruction, 1)->op == IG_OP_CONSTANT,
                       "the count is not a constant");
        if (op == IG_OP_CHECK)
            ig_require(verifier, ig_operand_of(kernel, instruction, 1)->op == IG_OP_CONSTANT,
                       "a check's bound is not a constant");
        if (op == IG_OP_CHECK)
            ig_require(verifier, instruction->immediate < (uint64_t)verifier->plan->check_count,
                       "no such fault flag");
        if (op == IG_OP_IOTA || op == IG_OP_LOAD || op == IG_OP_STORE || op == IG_OP_PROBE ||
            ig_op_has(op, IG_INDEXES)) {
            int access = instruction->access;
            ig_require(verifier, ig_is_below(access, kernel->access_count) && !is_taken[access],
                       "it has no access of its own");
            is_taken[access] = true;
            access_count++;
            ig_verify_access(verifier, kernel, instruction);
        } else {
            ig_require(verifier, instruction->access == IG_NONE, "the op takes no access");
        }
        verify_varies(verifier, kernel, instruction);
    }
    verifier->inner.prefix = NULL;
    ig_require(verifier, access_count == kernel->access_count, "an access has no instruction");
}

/* `latest` has, for each instruction, the last stage so far that lists it, counting from 1. */
static void verify_stage(ig_verifier *verifier, const ig_kernel *kernel, int current, int *latest) {
    const ig_stage *stage = &kernel->stages[current - 1];
    for (int place = 0; place < stage->count; place++) {
        int number = stage->instructions[place];
        verifier->inner = (ig_subject){"%", number};
        ig_require(verifier, ig_is_below(number, kernel->instruction_count), "no such instruction");
        const ig_instruction *instruction = &kernel->instructions[number];
        bool has_effect = ig_is_sink(instruction->op) || ig_accumulates(instruction->op);
        ig_require(verifier, has_effect ? !latest[number] : latest[number] != current,
                   "it is listed twice");
        ig_require(verifier,
                   stage->per_point || !(ig_accumulates(instruction->op) ||
                                         (instruction->varies & kernel->row_axes)),
                   "it needs each point, and its stage runs once a row");
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++) {
            const ig_instruction *operand = &kernel->instructions[instruction->operands[k]];
            int listed = latest[instruction->operands[k]];
            ig_require(verifier,
                       listed == current ? !ig_is_reduction(operand->op)
                                         : listed && operand->row_value,
                       "an operand has no value in this stage");
        }
        latest[number] = current;
    }
    verifier->inner.prefix = NULL;
}

static void verify_stages(ig_verifier *verifier, const ig_kernel *kernel) {
    int most = kernel->kind == IG_KERNEL_REDUCE ? IG_MAX_STAGES : 1;
    ig_require(verifier, ig_is_below(kernel->stage_count - 1, most), "a wrong number of stages");
    int *latest = ig_verifier_allocate(verifier, kernel->instruction_count, sizeof *latest);
    for (int stage = 1; stage <= kernel->stage_count; stage++)
        verify_stage(verifier, kernel, stage, latest);
    for (int number = 0; number < kernel->instruction_count; number++)
        ig_require(verifier, latest[number], "an instruction is in no stage");
}

static int count_of(const ig_kernel *kernel, ig_op op) {
    int count = 0;
    for (int number = 0; number < kernel->instruction_count; number++)
        count += kernel->instructions[number].op == op;
    return count;
}

static bool scatters_are_alike(const ig_kernel *kernel) {
    const ig_instruction *first = ig_find_instruction(kernel, IG_OP_SCATTER);
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *sink = &kernel->instructions[i];
        if (sink->op == IG_OP_SCATTER &&
            (sink->dtype != first->dtype || sink->combine != first->combine))
            return false;
    }
    return true;
}

/* A GPU's region splits the axes that its tiles cut. */
static bool is_tiled(const ig_plan *plan, const ig_kernel *kernel) {
    for (int access = 0; access < kernel->access_count && !plan->target.threads; access++) {
        int buffer = kernel->accesses[access].buffer;
        if (buffer != IG_NONE && plan->buffers[buffer].window &&
            plan->buffers[buffer].reason != IG_BECAUSE_LIBRARY_OUTPUT)
            return true;
    }
    return false;
}

void ig_verify_kernel(ig_verifier *verifier, const ig_kernel *kernel) {
    verify_axes(verifier, kernel);
    verify_instructions(verifier, kernel);
    verify_stages(verifier, kernel);
    for (int axis = 1; axis < kernel->rank && !is_tiled(verifier->plan, kernel); axis++)
        ig_require(verifier, !could_merge(kernel, axis), "two axes could be merged");
    if (kernel->kind == IG_KERNEL_SCAN)
        ig_require(verifier, count_of(kernel, IG_OP_SCAN) == 1, "a scan has one SCAN");
    if (kernel->kind != IG_KERNEL_SCATTER) return;
    ig_require(verifier, !ig_kernel_has(kernel, IG_OP_STORE), "a scatter has no STORE");
    ig_require(verifier, ig_kernel_has(kernel, IG_OP_SCATTER), "a scatter has a SCATTER");
    ig_require(verifier, !verifier->plan->target.gpu.compute_units || scatters_are_alike(kernel),
               "a GPU's SCATTERs differ in their dtype or in how they combine");
}
