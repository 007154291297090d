/* The inner loops of matmul. They see only the elements and lanes of one kind of product. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_KERNELS_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_KERNELS_H

#include "exec/cpu/library/matmul/product.h"
#include "exec/cpu/library/matmul/view.h"

#define ig_pack_panels IG_PER_ISA(ig_pack_panels)
#define ig_multiply_panels IG_PER_ISA(ig_multiply_panels)
#define ig_supply_excess IG_PER_ISA(ig_supply_excess)
#define ig_multiply_rows IG_PER_ISA(ig_multiply_rows)
#define ig_multiply_columns IG_PER_ISA(ig_multiply_columns)

/* `length` elements of each left row, `offset` bytes from its start, and their level in the depth.
 */
typedef struct run {
    int64_t offset, level, length;
} run;

/* sums[rows, columns] = left[rows, depth] x right[depth, columns]. Pitches are in bytes. */
typedef struct block {
    product_kind product;
    bool flips; /* see `flipped` */
    bool adds;  /* to the sums that are there */
    int64_t rows, depth, columns;
    const char *left; /* dense rows, padded with zeros to whole groups */
    int64_t left_pitch;
    const uint32_t *excess; /* to take from each row's sums, or NULL */
    bool finds_excess;      /* instead; for one packed vector of columns */
    const char *right;      /* laid out as each kernel says */
    int64_t right_pitch;
    char *sums; /* dense rows of lanes */
    int64_t sums_pitch;

    /* These are for panels. */
    const run *runs; /* NULL, or the only parts of the depth to sum, in one chain: whole groups */
    int run_count;
    int64_t ahead; /* the bytes after which the next panels lie, to be prefetched */
    int64_t tile;  /* counts those that have read these panels: each prefetches a part */
} block;

enum { TILE_ROWS = 6, DOT_COLUMNS = 4 };

/* The bytes in one packed panel: for each group of rows, a group for each column. */
static inline int64_t packed_panel_bytes(product_kind product, int64_t depth) {
    return ig_align_up(depth, group_size(product)) * element_bytes(product) *
           panel_columns(product);
}

/* Converts and flips a part of the right operand, and lays it out as panels, one after another. */
void ig_pack_panels(char *to, product_kind product, bool flips, const input_view *from,
                    int64_t depth, int64_t columns);

/* `right` is what ig_pack_panels wrote, and `right_pitch` goes from one panel to the next. */
void ig_multiply_panels(const block *work);

/* `right` is dense rows, in whole panels and whole groups. As many rows again, below them, are
 * prefetched. */
void ig_multiply_rows(const block *work);

/* `right` is dense columns. */
void ig_multiply_columns(const block *work);

/* For a product that flips: finds the excess of each row, or has the kernel find it. The block has
 * a `right_pitch` so far only if it is of panels. */
void ig_supply_excess(block *work, uint32_t *excess);

#endif
