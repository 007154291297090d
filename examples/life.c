/* Conway's Game of Life on a torus. A scope for each turn and ig_assign keep a long loop's memory
 * flat, though it seldom reads. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <ingot.h>

enum { SIDE = 64, GENERATIONS = 10000, REPORTS = 5 };

static ig_tensor *with_both_neighbours(ig_tensor *x, int dim) {
    return ig_add(x, ig_add(ig_roll(x, dim, 1), ig_roll(x, dim, -1)));
}

static ig_tensor *step(ig_tensor *board) {
    ig_tensor *neighbours = ig_sub(with_both_neighbours(with_both_neighbours(board, 0), 1), board);
    /* Three neighbours, or two and alive. */
    return ig_cast(ig_equal_scalar(ig_bitwise_or(neighbours, board), 3), IG_U8);
}

static void plain_step(uint8_t board[SIDE][SIDE]) {
    uint8_t old[SIDE][SIDE];
    memcpy(old, board, sizeof old);
    for (unsigned y = 0; y < SIDE; y++)
        for (unsigned x = 0; x < SIDE; x++) {
            int count = -old[y][x];
            for (unsigned k = 0; k < 9; k++)
                count += old[(y + SIDE - 1 + k / 3) % SIDE][(x + SIDE - 1 + k % 3) % SIDE];
            board[y][x] = count == 3 || (count == 2 && old[y][x]);
        }
}

int main(void) {
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);

    uint8_t found[SIDE][SIDE], expected[SIDE][SIDE];
    ig_tensor *board = ig_random_bernoulli(device, IG_U8, IG_DIMS(SIDE, SIDE), 0.35, 7);
    ig_status status = ig_read(board, IG_U8, expected, sizeof expected);
    bool equal = true;
    for (int generation = 1; generation <= GENERATIONS && status == IG_OK; generation++) {
        ig_scope scope = ig_scope_begin(context);
        status = ig_assign(&board, step(board));
        ig_scope_end(scope);

        plain_step(expected);
        if (status != IG_OK || generation % (GENERATIONS / REPORTS) != 0) continue;
        status = ig_read(board, IG_U8, found, sizeof found);
        equal = equal && status == IG_OK && memcmp(found, expected, sizeof found) == 0;
        printf("generation %d: %" PRIu64 " bytes at the peak\n", generation,
               ig_context_stats(context).bytes_peak);
    }

    if (status != IG_OK)
        fprintf(stderr, "%s\n", ig_error_message());
    else
        puts(equal ? "equal to the plain loop" : "differs from the plain loop");
    ig_context_free(context);
    return status != IG_OK || !equal;
}
