/* Fills stages from compute capability 8.0: each thread copies a piece of every sixteenth line. */
#define IG_FILLERS 128

IG_FUNCTION bool ig_start_filling(ig_cursor ring, ig_operand left, ig_operand right) {
    return true;
}

IG_FUNCTION void ig_copy(u32 to, ig_operand from, i64 matrix, i64 outer, i64 depth, u32 full) {
    const int own_line = IG_THREAD % 128 / 8, own_byte = IG_THREAD % 8 * 16;
    const i64 line = (from.along_depth ? outer : depth) + own_line;
    const i64 byte = (from.along_depth ? depth : outer) * IG_WIDTH + own_byte;
    const int lines = (int)min(ig_line_count(from) - line, 256LL);
    const int bytes = (int)min(ig_line_bytes(from) - byte, 4096LL);
    const u8 *first = from.base + matrix * IG_WIDTH + line * ig_line_pitch(from) + byte;
    to += own_line * 128 + (own_byte ^ own_line % 8 * 16);
    IG_UNROLL
    for (int at = 0; at < from.side; at += 16) {
        const int down = from.along_depth ? at : at % IG_STEP;
        const int across = from.along_depth ? 0 : at / IG_STEP * 128;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to + at * 128),
                     "l"(first + down * ig_line_pitch(from) + across),
                     "r"(down < lines ? max(min(bytes - across, 16), 0) : 0)
                     : "memory");
    }
}

IG_FUNCTION void ig_announce_copies(u32 full) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full) : "memory");
}
