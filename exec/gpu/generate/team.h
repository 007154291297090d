/* Deals rows to teams: the threads of one block that work on a row together.
 *
 * Where the last axis runs along the rows, a team's members are neighbouring threads. Where it runs
 * across them, neighbouring threads are in different teams, and each team has a row for each lane.
 * Either way a warp's accesses coalesce. A long row may also be cut into parts, one for each
 * block. */
#ifndef INGOT_EXEC_GPU_GENERATE_TEAM_H
#define INGOT_EXEC_GPU_GENERATE_TEAM_H

#include "exec/gpu/generate/group.h"

/* Below this many points a reduction or a scan is bound by its launch, and gets one lane. */
enum { IG_LEAST_TEAM_POINTS = 2048 };

typedef struct ig_teams {
    int64_t rows;   /* groups of rows, where lanes are rows */
    int64_t length; /* the groups in a row */
    int size;       /* a power of two, up to IG_BLOCK */
    int64_t parts;
    bool looks_back; /* a part waits for those before it, so they must start in order */
} ig_teams;

/* Teams of one, on whole rows. */
ig_teams ig_teams_of(const ig_gpu_layout *layout);
/* Enlarges teams that cross rows, for as long as a block would have threads with no row, or the
 * device is short of threads and at least `least_width` teams stay side by side. */
void ig_grow_crossing_teams(const ig_gpu_layout *layout, ig_teams *teams, int64_t turns,
                            int least_width);

/* The blocks that one part of every row takes. */
static inline int64_t ig_row_blocks(const ig_teams *teams) {
    return ig_divide_up(teams->rows, IG_BLOCK / teams->size);
}

/* Declares the kept coordinates and `relay`, `team`, `near`, `far`, `member`, `rows`, `row`,
 * `part`, `length` and `active`. A team with no row is not active: it shadows the last row, since
 * every thread must reach the barriers. */
void ig_write_teams(const ig_gpu_layout *layout, const ig_teams *teams);

/* The function that exchanges values of a dtype between threads. */
static inline const char *ig_exchange_function(ig_dtype dtype) {
    if (ig_is_float(dtype)) return dtype == IG_F64 ? "ig_exchange_f64" : "ig_exchange_f32";
    return ig_width(dtype) == 8 ? "ig_exchange_64" : "ig_exchange_32";
}

static inline ig_phrase ig_combine_function(ig_op combine, ig_dtype dtype) {
    return ig_phrase_of("ig_%s_%s", ig_ops[combine].name, ig_dtype_name(dtype));
}

/* What a thread keeps a total in: a type, its identity, and its functions or casts. */
typedef struct ig_total_type {
    const char *name;
    ig_phrase identity, combine, exchange;
    ig_phrase widen;   /* makes a total of an element */
    const char *value; /* makes a number of a total */
} ig_total_type;

ig_total_type ig_plain_total(ig_op combine, ig_dtype dtype);
/* That of float products. It includes the type's source in the launch that is being written. */
ig_total_type ig_product_total(ig_builder *builder);

/* Defines IG_VALUE, IG_COMBINE and IG_IDENTITY. */
void ig_define_accumulator(ig_builder *builder, ig_total_type type);
/* Defines them, and ig_scan_team. */
void ig_include_team_scan(ig_builder *builder, ig_total_type type);

#endif
