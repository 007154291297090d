/* Steps of programs on genomes. A base is a byte from 0 to 3, and its complement is 3 less it. */
#include "tests/bench/applications/application.h"

enum { KMER = 7, KMERS = 1 << 2 * KMER };

/* How often each k-mer occurs, counted as the lesser of itself and its reverse complement. */
static ig_tensor *kmer_spectrum(ig_tensor *const *in) {
    ig_tensor *windows = ig_unfold(ig_cast(in[0], IG_I32), 0, KMER, 1);
    ig_tensor *shifts = ig_arange(ig_device_of(in[0]), IG_I32, 0, 2 * KMER, 2);
    ig_tensor *forward = ig_bitwise_left_shift(windows, ig_flip(shifts, IG_DIMS(0)));
    ig_tensor *reverse = ig_bitwise_left_shift(ig_scalar_sub(3, windows), shifts);
    return ig_bincount(ig_minimum(ig_sum_dim(forward, 1, IG_I32), ig_sum_dim(reverse, 1, IG_I32)),
                       KMERS);
}

static size_t kmer_spectrum_loop(const loop_operands *on) {
    enum { BLOCK = 2048 };
    i64 windows = EXTENT(0, 0) - (KMER - 1);
    u32 counts[KMERS] = {0};
    SHARE(reduction(+ : counts))
    for (i64 start = 0; start < windows; start += BLOCK) {
        const u8 *bases = (const u8 *)on->in[0] + start;
        i64 count = LESSER(BLOCK, windows - start);
        u16 codes[BLOCK];
        SIMD()
        for (i64 i = 0; i < count; i++) {
            u16 forward = 0, reverse = 0;
            UNROLL
            for (int k = 0; k < KMER; k++) {
                forward = forward << 2 | bases[i + k];
                reverse = reverse << 2 | (3 ^ bases[i + KMER - 1 - k]);
            }
            codes[i] = LESSER(forward, reverse);
        }
        for (i64 i = 0; i < count; i++) counts[codes[i]]++;
    }
    for (int k = 0; k < KMERS; k++) ((i64 *)on->out)[k] = counts[k];
    return KMERS * sizeof(i64);
}

enum { READ = 150, SPAN = 4, LEAST_QUALITY = 20 };

/* Phred scores that fall along a read. */
static void make_qualities(ig_tensor **in) {
    ig_tensor *fall = ig_div_scalar(ig_arange(ig_device_of(in[0]), IG_U8, 0, READ, 1), 10);
    in[0] = ig_sub(ig_add_scalar(in[0], 22), fall);
}

/* The length that each read keeps: up to the first window whose mean quality is too low. */
static ig_tensor *trim_reads(ig_tensor *const *in) {
    ig_tensor *sums = ig_sum_dim(ig_unfold(in[0], 1, SPAN, 1), 2, IG_I32);
    ig_tensor *low = ig_lower_scalar(ig_squeeze(sums, 2), SPAN * LEAST_QUALITY);
    ig_tensor *first = ig_cast(ig_argmax(low, 1), IG_I32);
    return ig_mask_fill(first, ig_bitwise_not(ig_any_dim(low, 1)), READ);
}

static size_t trim_reads_loop(const loop_operands *on) {
    i64 reads = EXTENT(0, 0);
    SHARE()
    for (i64 r = 0; r < reads; r++) {
        const u8 *p = (const u8 *)on->in[0] + r * READ;
        i16 first = READ;
        for (int i = 0; i <= READ - SPAN; i++) {
            i16 sum = p[i] + p[i + 1] + p[i + 2] + p[i + 3];
            i16 place = sum < SPAN * LEAST_QUALITY ? i : READ;
            first = LESSER(first, place);
        }
        ((i32 *)on->out)[r] = first;
    }
    return reads * sizeof(i32);
}

enum { MOTIF = 14 };

/* The score of a position weight matrix at each place. */
static ig_tensor *motif_scores(ig_tensor *const *in) {
    ig_tensor *score = ig_zeros(ig_device_of(in[0]), IG_I16, IG_NO_DIMS);
    for (int k = 0; k < MOTIF; k++) {
        ig_tensor *weights = ig_squeeze(at(in[1], 0, k), 0);
        score = ig_add(score, ig_select(weights, 0, trim(in[0], 0, k, MOTIF - 1 - k)));
    }
    return score;
}

/* By comparisons, which the compiler vectorises, where it would not a table. */
static size_t motif_scores_loop(const loop_operands *on) {
    const u8 *bases = on->in[0];
    i16 weights[MOTIF][4], *o = on->out;
    i64 count = EXTENT(0, 0) - (MOTIF - 1);
    memcpy(weights, on->in[1], sizeof weights);
    SHARE_SIMD(firstprivate(weights))
    for (i64 i = 0; i < count; i++) {
        i16 score = 0;
        UNROLL
        for (int k = 0; k < MOTIF; k++) {
            i16 a = weights[k][0], c = weights[k][1], g = weights[k][2], t = weights[k][3];
            i16 base = bases[i + k], low = base == 0 ? a : c, high = base == 2 ? g : t;
            score += base < 2 ? low : high;
        }
        o[i] = score;
    }
    return count * sizeof *o;
}

enum { BARCODE = 24, MATCH = 2, MISMATCH = -3, GAP = 2 };

/* Smith and Waterman's best local score of a barcode in each read, a row of the table at a time. A
 * running maximum carries gaps along the row. */
static ig_tensor *local_alignment(ig_tensor *const *in) {
    ig_device *device = ig_device_of(in[0]);
    ig_tensor *ramp = ig_arange(device, IG_I16, 0, GAP * READ, GAP);
    ig_tensor *row = ig_zeros(device, IG_I16, ig_shape(in[0])), *best = row;
    ig_tensor *mismatch = ig_full(device, IG_I16, IG_NO_DIMS, MISMATCH);
    for (int k = 0; k < BARCODE; k++) {
        ig_tensor *score = ig_mask_fill(mismatch, ig_equal(in[0], at(in[1], 0, k)), MATCH);
        ig_tensor *diagonal = ig_pad(trim(row, 1, 0, 1), IG_DIMS(0, 1), IG_DIMS(0, 0), 0);
        row = ig_clamp_min(ig_maximum(ig_add(diagonal, score), ig_sub_scalar(row, GAP)), 0);
        row = ig_sub(ig_cummax(ig_add(row, ramp), 1), ramp);
        best = ig_maximum(best, row);
    }
    return ig_max_dim(best, 1);
}

enum { LANES = 32 };

static inline void align_lanes(i16 bases[READ][LANES], const u8 *barcode, i16 *restrict best) {
    i16 cells[BARCODE + 1][LANES] = {{0}};
    for (int i = 0; i < READ; i++) {
        SIMD()
        for (int lane = 0; lane < LANES; lane++) {
            i16 diagonal = 0, above = 0, most = best[lane];
            UNROLL
            for (int k = 0; k < BARCODE; k++) {
                i16 left = cells[k][lane], gapped = GREATER(left, above) - GAP;
                i16 paired = diagonal + (bases[i][lane] == barcode[k] ? MATCH : MISMATCH);
                paired = GREATER(paired, 0);
                cells[k][lane] = above = GREATER(paired, gapped);
                diagonal = left, most = GREATER(most, above);
            }
            best[lane] = most;
        }
    }
}

/* A read to each lane of a vector, as aligners have it. */
static size_t local_alignment_loop(const loop_operands *on) {
    i64 reads = EXTENT(0, 0);
    SHARE()
    for (i64 start = 0; start < reads; start += LANES) {
        i16 bases[READ][LANES], best[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++) {
            const u8 *read = (const u8 *)on->in[0] + LESSER(start + lane, reads - 1) * READ;
            for (int i = 0; i < READ; i++) bases[i][lane] = read[i];
        }
        align_lanes(bases, on->in[1], best);
        memcpy((i16 *)on->out + start, best, LESSER(LANES, reads - start) * sizeof *best);
    }
    return reads * sizeof(i16);
}

enum { BASES_PER_READ = 5 }; /* of the genome, for a depth of about 25 */

static i64 genome_of(i64 reads) { return reads * BASES_PER_READ + READ + 1; }

/* Reads of 100 to 150 bases, in the order of their starts, as a BAM file has them. */
static void make_alignments(ig_tensor **in) {
    ig_tensor *starts = ig_remainder_scalar(in[0], extent_of(in[0], 0) * BASES_PER_READ);
    in[0] = ig_sort(starts, 0, IG_ASCENDING), in[1] = ig_add_scalar(in[1], 100);
}

/* How many reads cover each base. */
static ig_tensor *coverage(ig_tensor *const *in) {
    ig_device *device = ig_device_of(in[0]);
    ig_tensor *steps = ig_zeros(device, IG_I32, IG_DIMS(genome_of(extent_of(in[0], 0))));
    steps = ig_scatter_add(steps, 0, in[0], ig_ones(device, IG_I32, IG_NO_DIMS));
    steps = ig_scatter_add(steps, 0, ig_add(in[0], in[1]), ig_full(device, IG_I32, IG_NO_DIMS, -1));
    return ig_cumsum(steps, 0, IG_I32);
}

/* Each thread takes a part of the genome and the reads that touch it, and needs no order of them.
 */
static size_t coverage_loop(const loop_operands *on) {
    const i32 *starts = on->in[0], *lengths = on->in[1];
    i64 reads = EXTENT(0, 0), genome = genome_of(reads);
    int shares = THREADS;
    SHARE()
    for (int share = 0; share < shares; share++) {
        i64 first = genome * share / shares, end = genome * (share + 1) / shares;
        i32 *o = on->out, depth = 0;
        memset(o + first, 0, (end - first) * sizeof *o);
        for (i64 r = 0; r < reads; r++) {
            i64 start = starts[r], stop = start + lengths[r];
            if (start >= end || stop <= first) continue;
            o[GREATER(start, first)]++;
            if (stop < end) o[stop]--;
        }
        for (i64 i = first; i < end; i++) o[i] = depth += o[i];
    }
    return genome * sizeof(i32);
}

static ig_dims reads(int size) { return IG_DIMS(length(size) / READ, READ); }
static ig_dims fewer_reads(int size) { return IG_DIMS(length(size) / READ / 4, READ); }
static ig_dims motif(int size UNUSED) { return IG_DIMS(MOTIF, 4); }
static ig_dims barcode(int size UNUSED) { return IG_DIMS(BARCODE); }
static ig_dims alignments(int size) { return IG_DIMS(length(size) / BASES_PER_READ); }

const workload genomics[] = {
    {"kmer_spectrum", kmer_spectrum, {{IG_U8, column, 4}}, .loop = kmer_spectrum_loop},
    {"trim_reads", trim_reads, {{IG_U8, reads, 20}}, make_qualities, trim_reads_loop},
    {"motif_scores",
     motif_scores,
     {{IG_U8, column, 4}, {IG_I16, motif, 2000}},
     .loop = motif_scores_loop},
    {"local_alignment",
     local_alignment,
     {{IG_U8, fewer_reads, 4}, {IG_U8, barcode, 4}},
     .loop = local_alignment_loop},
    {"coverage",
     coverage,
     {{IG_I32, alignments, 0}, {IG_I32, alignments, 51}},
     make_alignments,
     coverage_loop},
    {0},
};
