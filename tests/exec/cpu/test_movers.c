/* Loads and stores of tiles of any strides: they move the right elements, write nothing else, and
 * read nothing outside the span, which lies beside a guard page. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "exec/cpu/interpreter/loops.h"
#include "graph/core/sizes.h"
#include "tests/support/noise.h"

enum { TRIALS = 6000, MOST_LANES = 1024, ROOM = 256 << 10, MARGIN = 64 };

static int64_t draw(int64_t low, int64_t high) {
    static uint64_t draws;
    return low + (int64_t)(noise_at(3, draws++) % (uint64_t)(high - low + 1));
}

static int64_t draw_count(int64_t most) { return draw(1, ig_lesser(most, 2 << draw(0, 8))); }
static int64_t draw_sign(void) { return draw(0, 3) ? 1 : -1; }

static void scramble(char *bytes, int64_t count) {
    for (int64_t at = 0; at < count; at++) bytes[at] = (char)draw(0, 255);
}

/* The elements of a store are all apart; those of a load need not be. */
static ig_strided draw_strides(const ig_tile_block *block, bool stores) {
    int64_t near = draw(0, 1) ? 1 : draw(stores, 17), gap = draw(0, 1) * draw(0, 9);
    if (!stores && !draw(0, 3)) return (ig_strided){NULL, draw(-4, 4), draw(-4, 4)};
    if (draw(0, 2))
        return (ig_strided){NULL, (near * block->width + gap) * draw_sign(), near * draw_sign()};
    return (ig_strided){NULL, near * draw_sign(), (near * block->rows + gap) * draw_sign()};
}

static void check_move(const ig_copy_loops *copy_loops, char *room, bool stores) {
    static _Alignas(8) char tile[2 * MOST_LANES * 8 + MARGIN], expected[ROOM];
    int64_t size = draw(0, IG_SIZE_CLASSES - 1), element = 1 << size;
    ig_tile_block block = {.width = draw_count(MOST_LANES)};
    block.rows = draw_count(MOST_LANES / block.width);
    block.pitch = block.width + draw(0, 1) * draw(0, block.width / 2);
    ig_strided memory = draw_strides(&block, stores);
    int64_t down = (block.rows - 1) * memory.row, across = (block.width - 1) * memory.column;
    int64_t span = (llabs(down) + llabs(across) + 1) * element;
    int64_t tile_bytes = block.rows * block.pitch * element + MARGIN;
    char *lowest = draw(0, 1) ? room : room + ROOM - span;
    int64_t first = -(ig_lesser(down, 0) + ig_lesser(across, 0)) * element;
    memory.start = lowest + first;
    scramble(lowest, span);
    scramble(tile, tile_bytes);

    char *written = stores ? lowest : tile;
    size_t bytes = (size_t)(stores ? span : tile_bytes);
    memcpy(expected, written, bytes);
    for (int64_t r = 0; r < block.rows; r++)
        for (int64_t c = 0; c < block.width; c++) {
            int64_t in_tile = (r * block.pitch + c) * element;
            int64_t in_span = first + (r * memory.row + c * memory.column) * element;
            memcpy(expected + (stores ? in_span : in_tile),
                   stores ? tile + in_tile : lowest + in_span, (size_t)element);
        }
    ig_strided own = {tile, block.pitch, 1};
    copy_loops->copy[size](stores ? &memory : &own, stores ? &own : &memory, block.rows,
                           block.width);
    assert_memory_equal(written, expected, bytes);
}

static void tiles_move_exactly(void **state) {
    (void)state;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, ROOM + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + page, ROOM, PROT_READ | PROT_WRITE), 0);
    /* Arm's sets have the baseline's loops. */
    for (ig_isa isa = IG_ISA_BASELINE; ig_has_isa(isa); isa++)
        for (int trial = 0; trial < TRIALS; trial++)
            check_move(IG_FOR_ISA(ig_copy_loops, isa), pages + page, trial % 2);
    munmap(pages, ROOM + 2 * page);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tiles_move_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
