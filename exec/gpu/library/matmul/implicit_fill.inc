/* Fills a stage in shared memory with IG_STEP terms of a tile's rows, and then of its columns. An
 * operand has a line there for each row or column, or else for each term. A thread copies pieces
 * of lines: aligned runs of memory where there are such, and otherwise words of terms that it
 * gathers. */

/* From `is_left` on, the fields are constants. */
typedef struct {
    const IG_GLOBAL u8 *base;
    u64 fill;        /* the element outside the borders, repeated */
    ix corner, room; /* the outer index of the tile's first row or column, and how many are left */
    bool is_left, has_fill;
    int width, piece; /* in bytes */
    bool gathers;
    bool along_terms; /* its lines are rows or columns */
    bool across;      /* neighbouring threads take neighbouring lines, since memory runs that way */
} ig_operand;

/* A piece that a thread copies in every step. */
typedef struct {
    ig_place outer;
    ix term; /* from the step's first */
    u32 to;  /* from the stage's start */
} ig_piece;

IG_FUNCTION void ig_put_piece(IG_LOCAL u8 *to, int bytes, u64 value) {
    const u32x2 two = {(u32)value, (u32)(value >> 32)};
    const u32x4 four = {two.x, two.y, two.x, two.y};
    if (bytes == 16) *(IG_LOCAL u32x4 *)to = four;
    if (bytes == 8) *(IG_LOCAL u32x2 *)to = two;
    if (bytes == 4) *(IG_LOCAL u32x1 *)to = (u32)value;
}

#if IG_COPIES_AHEAD
#define IG_COPY(cache, bytes)                                                                      \
    asm volatile("cp.async." cache ".shared.global [%0], [%1], " bytes                             \
                 ", %2;" ::"r"((u32)__cvta_generic_to_shared(to)),                                 \
                 "l"(from), "r"(reads ? own.piece : 0))

/* Writes zeros unless it `reads`. Windows overlap, so the left goes through the first cache. */
IG_FUNCTION void ig_copy_piece(u8 *to, const u8 *from, bool reads, ig_operand own) {
    if (own.piece == 16 && !(own.is_left && IG_HAS_TAPS))
        IG_COPY("cg", "16");
    else if (own.piece == 16)
        IG_COPY("ca", "16");
    else if (own.piece == 8)
        IG_COPY("ca", "8");
    else
        IG_COPY("ca", "4");
}
#define IG_END_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define IG_AWAIT_COPIES(later) asm volatile("cp.async.wait_group %0;" ::"n"(later) : "memory")
#else
IG_FUNCTION void ig_copy_piece(IG_LOCAL u8 *to, const IG_GLOBAL u8 *from, bool reads,
                               ig_operand own) {
    if (!reads)
        ig_put_piece(to, own.piece, 0);
    else if (own.piece == 16)
        *(IG_LOCAL u32x4 *)to = *(const IG_GLOBAL u32x4 *)from;
    else if (own.piece == 8)
        *(IG_LOCAL u32x2 *)to = *(const IG_GLOBAL u32x2 *)from;
    else
        *(IG_LOCAL u32x1 *)to = *(const IG_GLOBAL u32x1 *)from;
}
#define IG_END_COPIES()
#define IG_AWAIT_COPIES(later)
#endif

/* Gives an element's position, and whether it is to be read. */
IG_FUNCTION bool ig_locate(ix *at, ig_operand own, ig_place outer, ix term, ix end,
                           IG_KERNEL_PARAMETERS) {
    const ig_place part = own.is_left ? ig_left_term(term, IG_KERNEL_ARGUMENTS)
                                      : ig_right_term(term, IG_KERNEL_ARGUMENTS);
    *at = outer.at + part.at;
    return (term < end) & (!own.is_left || ig_is_inside(outer, part, IG_KERNEL_ARGUMENTS));
}

/* Terms from `end` on are zeros. */
IG_FUNCTION void ig_fill_piece(IG_LOCAL u8 *to, ig_operand own, ig_place outer, ix term, ix end,
                               IG_KERNEL_PARAMETERS) {
    ix at;
    if (!own.gathers) {
        const bool reads = ig_locate(&at, own, outer, term, end, IG_KERNEL_ARGUMENTS);
        if (own.has_fill && !reads && term < end)
            ig_put_piece(to, own.piece, own.fill);
        else
            ig_copy_piece(to, own.base + (i64)at * own.width, reads, own);
        return;
    }
    u32 word = 0;
    IG_UNROLL
    for (int i = 0; i < 4 / own.width; i++) {
        const bool reads = ig_locate(&at, own, outer, term + i, end, IG_KERNEL_ARGUMENTS);
        const ux safe = reads ? at : 0; /* a branch would wait for each load */
        const u32 element =
            own.width == 1 ? own.base[safe] : ((const IG_GLOBAL u16 *)own.base)[safe];
        const u32 fill = term + i < end ? (own.width == 1 ? (u8)own.fill : (u16)own.fill) : 0;
        word |= (reads ? element : fill) << 8 * own.width * i;
    }
    *(IG_LOCAL u32x1 *)to = word;
}

IG_FUNCTION u32 ig_count_pieces(ig_operand own) {
    return (own.is_left ? IG_TILE_ROWS : IG_TILE_COLUMNS) * IG_STEP * own.width / own.piece;
}

/* Rows and columns beyond the result's repeat the tile's first. */
IG_FUNCTION void ig_list_pieces(ig_piece *pieces, ig_operand own, u32 thread,
                                IG_KERNEL_PARAMETERS) {
    const u32 lines = own.is_left ? IG_TILE_ROWS : own.along_terms ? IG_TILE_COLUMNS : IG_STEP;
    const u32 side_by_side = own.across ? lines : ig_count_pieces(own) / lines;
    IG_UNROLL
    for (u32 turn = 0; turn * IG_THREADS < ig_count_pieces(own); turn++) {
        const u32 fast = thread % side_by_side;
        const u32 slow = thread / side_by_side + turn * (IG_THREADS / side_by_side);
        const u32 line = own.across ? fast : slow, byte = (own.across ? slow : fast) * own.piece;
        const u32 held = own.is_left ? line : ig_held_by_line(line), element = byte / own.width;
        const ix outer = own.along_terms ? held : element;
        const ix index = own.corner + (outer < own.room ? outer : 0);
        pieces[turn].outer = own.is_left ? ig_left_outer(index, IG_KERNEL_ARGUMENTS)
                                         : ig_right_outer(index, IG_KERNEL_ARGUMENTS);
        pieces[turn].term = own.along_terms ? element : held;
        pieces[turn].to =
            byte + (own.is_left ? line * IG_LEFT_PITCH
                                : IG_TILE_ROWS * IG_LEFT_PITCH + line * IG_RIGHT_PITCH);
    }
}

IG_FUNCTION void ig_fill_operand(IG_LOCAL u8 *stage, ig_operand own, const ig_piece *pieces,
                                 ix first, ix end, IG_KERNEL_PARAMETERS) {
    if (ig_count_pieces(own) < IG_THREADS && IG_THREAD >= ig_count_pieces(own)) return;
    IG_UNROLL
    for (u32 turn = 0; turn * IG_THREADS < ig_count_pieces(own); turn++)
        ig_fill_piece(stage + pieces[turn].to, own, pieces[turn].outer, first + pieces[turn].term,
                      end, IG_KERNEL_ARGUMENTS);
}
