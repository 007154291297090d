/* Quicksort on one thread, down to pieces that a network sorts.
 *
 * A network costs as much as the next power of two, so a cut aims not at the median but at pieces
 * that nearly fill one. Every piece knows bounds on its ranks. A large piece takes its pivot from a
 * sample; a small one, where most data is close to uniform, interpolates between its bounds, which
 * is free and more exact. If that misses, its parts go back to samples. If a sample misses, the
 * bounds are tightened, which finishes a piece of equal words, and the next cut halves them. So two
 * cuts shrink either the count or the range by a fixed share, and no input takes quadratic time.
 *
 * For top-k the cut aims just past the words that are kept, and the rest is never looked at
 * again. */
#include "exec/cpu/library/sort/quicksort.h"

#include <string.h>

/* The time of 2^18 random words is within 5% for 8 to 32 networks, 64 to 1,024 words a sample, and
 * shares of 12 to 40. */
enum {
    SAMPLED_NETWORKS = 8, /* the size, in full networks, above which a piece is sampled */
    MOST_SAMPLES = 256,
    WORDS_PER_SAMPLE = 128,
    SLACK_SHARE = 24 /* a cut aims one part in this many short of filling a network */
};

static int64_t power_of_two_below(int64_t count) {
    return ((int64_t)1 << ig_bit_length((uint64_t)(count - 1))) / 2;
}

static ig_keys words_of(const ig_word_array *array, const void *words) {
    return (ig_keys){words, array->packing.kernels->width, array->flip};
}

void ig_tighten(const ig_word_array *array, ig_piece *piece) {
    piece->bounds =
        ig_rank_range(words_of(array, ig_word_address(array, piece->start)), piece->count);
}

const void *ig_fetch_words(const ig_word_array *array, int64_t start, int64_t count, void *buffer) {
    if (!array->source) return ig_word_address(array, start);
    if (ig_is_plain(&array->packing, array->source->width))
        return ig_keys_from(*array->source, start).data;
    ig_pack(&array->packing, *array->source, start, count, ig_index_mask(&array->packing), buffer);
    return buffer;
}

bool ig_needs_split(const ig_word_array *array, const ig_piece *piece) {
    const ig_word_kernels *kernels = array->packing.kernels;
    if (ig_is_settled(array, piece) || piece->count <= 2 * ig_smallest_network(kernels))
        return false;
    int64_t wanted = ig_lesser(piece->count, array->kept - piece->start);
    return piece->count > ig_largest_network(kernels) ||
           wanted < power_of_two_below(piece->count) * 11 / 8;
}

bool ig_prepare_split(const ig_word_array *array, ig_piece *piece, ig_team team) {
    ig_spread_ties(array, piece, team);
    return ig_needs_split(array, piece);
}

static int64_t aim_for(const ig_word_array *array, const ig_piece *piece) {
    int64_t wanted = array->kept - piece->start, count = piece->count;
    if (wanted < count / 2) return wanted + wanted / 8 + count / 16;
    int64_t network =
        ig_lesser(power_of_two_below(count), ig_largest_network(array->packing.kernels));
    int64_t filled = network - network / SLACK_SHARE;
    return ig_larger((count + filled) / (2 * filled), 1) * filled;
}

/* A pivot cannot be interpolated before the keys are packed, as there are no bounds, nor for top-k,
 * as the tail of a distribution is seldom uniform. */
static bool is_sampled(const ig_word_array *array, const ig_piece *piece) {
    return array->source || piece->rule == IG_PIVOT_SAMPLED ||
           array->kept - piece->start < piece->count / 2 ||
           piece->count > SAMPLED_NETWORKS * ig_largest_network(array->packing.kernels);
}

/* One word from each stretch, at a scrambled offset so that no period in the data lines up. */
static uint64_t sample_pivot(const ig_word_array *array, const ig_piece *piece, int64_t aim) {
    const ig_word_kernels *wide = &IG_PER_ISA(ig_words64);
    int64_t most = ig_lesser(MOST_SAMPLES, ig_largest_network(wide));
    int64_t count = ig_lesser(piece->count / WORDS_PER_SAMPLE + 2 * wide->lanes + 7, most);
    int64_t stretch = piece->count / count;
    uint64_t ranks[MOST_SAMPLES], state = (uint64_t)(piece->start + piece->count);
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        int64_t offset = (int64_t)((state >> 48) * (uint64_t)stretch >> 16);
        union {
            uint32_t narrow;
            uint64_t wide;
        } buffer;
        const void *word = ig_fetch_words(array, piece->start + i * stretch + offset, 1, &buffer);
        ranks[i] = ig_rank_at(words_of(array, word), 0);
    }
    wide->sort(ranks, ranks, count, 0);
    return ranks[aim * count / piece->count];
}

ig_cut ig_choose_cut(const ig_word_array *array, const ig_piece *piece) {
    uint64_t lowest = piece->bounds.lowest, range = piece->bounds.highest - lowest;
    ig_cut cut = {.aim = piece->count / 2};
    uint64_t offset = range / 2;
    if (piece->rule != IG_PIVOT_MIDWAY) {
        cut.aim = aim_for(array, piece);
        cut.sampled = is_sampled(array, piece);
        offset = cut.sampled ? sample_pivot(array, piece, cut.aim) - lowest
                             : (uint64_t)((double)cut.aim / (double)piece->count * (double)range);
    }
    uint64_t ties = piece->packing.dropped ? ig_index_mask(&piece->packing) : 0;
    uint64_t last = (piece->bounds.highest & ~ties) - 1 - lowest;
    cut.pivot = (lowest + (offset < last ? offset : last)) | ties;
    return cut;
}

ig_piece ig_apply_cut(const ig_word_array *array, ig_piece *piece, ig_cut cut, int64_t lows) {
    int64_t highs = piece->count - lows;
    bool missed = lows < cut.aim / 2 || highs < (piece->count - cut.aim) / 2;
    if (piece->rule == IG_PIVOT_MIDWAY || (missed && !cut.sampled)) piece->rule = IG_PIVOT_SAMPLED;

    ig_piece high = {piece->start + lows,
                     highs,
                     {cut.pivot + 1, piece->bounds.highest},
                     piece->rule,
                     piece->packing};
    piece->count = lows;
    piece->bounds.highest = cut.pivot;
    ig_piece *larger = lows > cut.aim ? piece : &high;
    if (missed && cut.sampled && ig_needs_split(array, larger)) {
        ig_tighten(array, larger);
        larger->rule = IG_PIVOT_MIDWAY;
    }
    return high;
}

ig_piece ig_split_piece(const ig_word_array *array, ig_piece *piece) {
    ig_cut cut = ig_choose_cut(array, piece);
    char *words = ig_word_address(array, piece->start);
    int64_t lows = array->packing.kernels->partition(words, piece->count, array->flip, cut.pivot);
    return ig_apply_cut(array, piece, cut, lows);
}

static void finish_piece(const ig_word_array *array, const ig_piece *piece, const void *source) {
    char *words = ig_word_address(array, piece->start);
    int64_t wanted = ig_lesser(piece->count, array->kept - piece->start);
    if (!ig_is_settled(array, piece))
        array->packing.kernels->sort(source, words, piece->count, array->flip);
    if (!array->sink || wanted <= 0) return;
    if (piece->packing.dropped)
        ig_break_ties(&piece->packing, array->sink->keys, (void *)words, piece->count);
    ig_write_outputs(array->sink, &piece->packing, words, piece->start, wanted);
}

void ig_sort_piece(const ig_word_array *array, ig_piece piece) {
    ig_piece waiting[64]; /* each is at least as large as all the later ones together */
    waiting[0] = piece;
    for (int count = 1; count > 0;) {
        piece = waiting[--count];
        while (ig_prepare_split(array, &piece, IG_ALONE)) {
            ig_piece high = ig_split_piece(array, &piece);
            waiting[count++] = high.count < piece.count ? piece : high;
            if (high.count < piece.count) piece = high;
        }
        finish_piece(array, &piece, ig_word_address(array, piece.start));
    }
}

void ig_quicksort_alone(ig_word_array array) {
    ig_piece piece = ig_whole_piece(&array);
    const void *source = ig_fetch_words(&array, 0, array.count, array.words);
    if (array.count > 1 && !ig_needs_split(&array, &piece)) {
        finish_piece(&array, &piece, source);
        return;
    }
    if (source != array.words)
        memcpy(array.words, source, (size_t)(array.count * array.packing.kernels->width));
    array.source = NULL;
    if (!is_sampled(&array, &piece)) ig_tighten(&array, &piece);
    ig_sort_piece(&array, piece);
}
