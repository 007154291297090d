/* Steps of programs that read, search and classify text. */
#include <math.h>

#include "tests/bench/applications/application.h"

/* The loops whose results vary in length cut their text into parts, and count before they write. */
enum { PARTS = 32 };

static ig_tensor *range_for(ig_tensor *x, ig_dtype dtype, i64 start, i64 end) {
    return ig_arange(ig_device_of(x), dtype, start, end, 1);
}

static ig_tensor *row_for(ig_tensor *x, const i32 *values, i64 count) {
    return ig_from_data(ig_device_of(x), IG_I32, IG_DIMS(count), values, count * sizeof *values);
}

/* Valid UTF-8. Of 100 characters, 85 take one byte, 10 two, 4 three and 1 four. */
static void make_utf8(ig_tensor **in) {
    static const i32 shares[] = {85, 95, 99}, bases[] = {0x20, 0x3C0, 0x4E00, 0x1F600};
    static const i32 marks[] = {0, 0xC0, 0xE0, 0xF0};
    ig_tensor *noise = ig_unsqueeze(in[0], 1), *place = range_for(noise, IG_I32, 0, 4);
    ig_tensor *more =
        ig_searchsorted(row_for(noise, shares, 3), ig_remainder_scalar(noise, 100), IG_RIGHT);
    ig_tensor *code =
        ig_add(ig_select(row_for(noise, bases, 4), 0, more), ig_div_scalar(noise, 100));
    ig_tensor *left = ig_sub(ig_cast(more, IG_I32), place);
    ig_tensor *bits = ig_bitwise_right_shift(code, ig_mul_scalar(left, 6));
    ig_tensor *bytes = ig_mask_where(
        ig_bitwise_or_scalar(ig_bitwise_and_scalar(bits, 63), 0x80), ig_equal_scalar(place, 0),
        ig_bitwise_or(bits, ig_select(row_for(noise, marks, 4), 0, more)));
    in[0] = ig_mask_select(ig_cast(bytes, IG_U8), ig_greater_equal_scalar(left, 0));
}

/* The code points of valid UTF-8. */
static ig_tensor *utf8_decode(ig_tensor *const *in) {
    ig_tensor *bytes = ig_cast(ig_pad(in[0], IG_DIMS(0), IG_DIMS(3), 0), IG_U32);
    ig_tensor *lead = trim(bytes, 0, 0, 3), *code = lead, *tail = NULL;
    for (int more = 1; more <= 3; more++) {
        ig_tensor *next = ig_bitwise_and_scalar(trim(bytes, 0, more, 3 - more), 63);
        tail = more == 1 ? next : ig_bitwise_or(ig_bitwise_left_shift_scalar(tail, 6), next);
        ig_tensor *head =
            ig_bitwise_left_shift_scalar(ig_bitwise_and_scalar(lead, 63 >> more), 6 * more);
        code = ig_mask_where(code, ig_greater_equal_scalar(lead, 256 - (128 >> more)),
                             ig_bitwise_or(head, tail));
    }
    return ig_mask_select(code, ig_not_equal_scalar(ig_bitwise_and_scalar(lead, 0xC0), 0x80));
}

enum { BLOCK = 512 };

/* Decodes at every byte of a block, and then keeps the leads with no branch. */
static inline u32 *decode_block(u32 *o, const u8 *p, i64 count) {
    u32 codes[BLOCK], kept[BLOCK];
    for (i64 i = 0; i < count; i++) {
        u32 lead = p[i], tail = (p[i + 1] & 63) << 12 | (p[i + 2] & 63) << 6 | (p[i + 3] & 63);
        u32 code = lead >= 0xC0 ? (lead & 31) << 6 | tail >> 12 : lead;
        code = lead >= 0xE0 ? (lead & 15) << 12 | tail >> 6 : code;
        codes[i] = lead >= 0xF0 ? (lead & 7) << 18 | tail : code;
    }
    i64 found = 0;
    for (i64 i = 0; i < count; i++) kept[found] = codes[i], found += (p[i] & 0xC0) != 0x80;
    memcpy(o, kept, found * sizeof *o);
    return o + found;
}

static size_t utf8_decode_loop(const loop_operands *on) {
    const u8 *p = on->in[0];
    i64 body = EXTENT(0, 0) - 3, firsts[PARTS + 1] = {0};
    SHARE()
    for (i64 part = 0; part < PARTS; part++) {
        i32 leads = 0;
        for (i64 i = body * part / PARTS; i < body * (part + 1) / PARTS; i++)
            leads += (p[i] & 0xC0) != 0x80;
        firsts[part + 1] = leads;
    }
    for (int part = 0; part < PARTS; part++) firsts[part + 1] += firsts[part];
    SHARE()
    for (i64 part = 0; part < PARTS; part++) {
        u32 *o = (u32 *)on->out + firsts[part];
        for (i64 i = body * part / PARTS, end = body * (part + 1) / PARTS; i < end; i += BLOCK)
            o = decode_block(o, p + i, LESSER(BLOCK, end - i));
    }
    u8 last[6] = {p[body], p[body + 1], p[body + 2]};
    return (u8 *)decode_block((u32 *)on->out + firsts[PARTS], last, 3) - (u8 *)on->out;
}

enum { DIGITS = 9 };

static const i32 powers_of_ten[DIGITS] = {1,      10,      100,      1000,     10000,
                                          100000, 1000000, 10000000, 100000000};

/* Lines of one to nine digits. */
static void make_lines(ig_tensor **in) {
    ig_tensor *skipped = ig_remainder_scalar(at(in[0], 1, DIGITS), DIGITS);
    ig_tensor *place = range_for(in[0], IG_U8, 0, DIGITS + 1);
    ig_tensor *digits = ig_add_scalar(ig_remainder_scalar(in[0], 10), '0');
    in[0] = ig_mask_select(ig_mask_fill(digits, ig_equal_scalar(place, DIGITS), '\n'),
                           ig_greater_equal(place, skipped));
}

/* The decimal number on each line. */
static ig_tensor *parse_numbers(ig_tensor *const *in) {
    ig_tensor *ends = ig_nonzero(ig_equal_scalar(in[0], '\n'));
    ig_tensor *before = ig_pad(trim(ends, 0, 0, 1), IG_DIMS(1, 0), IG_DIMS(0, 0), -1);
    ig_tensor *places = ig_sub(ends, range_for(ends, IG_I64, 1, DIGITS + 1));
    ig_tensor *digits = ig_sub_scalar(ig_select(in[0], 0, ig_clamp_min(places, 0)), '0');
    digits = ig_cast(ig_mask_fill(digits, ig_lower_equal(places, before), 0), IG_I32);
    return ig_sum_dim(ig_mul(digits, row_for(ends, powers_of_ten, DIGITS)), 1, IG_I32);
}

/* The parts start on lines. Each digit stores the number so far, so that no branch is needed. */
static size_t parse_numbers_loop(const loop_operands *on) {
    const u8 *p = on->in[0];
    i64 count = EXTENT(0, 0), starts[PARTS + 1] = {0}, firsts[PARTS + 1] = {0};
    for (i64 part = 1; part <= PARTS; part++) {
        starts[part] = count * part / PARTS;
        while (p[starts[part] - 1] != '\n') starts[part]++;
    }
    SHARE()
    for (i64 part = 0; part < PARTS; part++) {
        i32 lines = 0;
        for (i64 i = starts[part]; i < starts[part + 1]; i++) lines += p[i] == '\n';
        firsts[part + 1] = lines;
    }
    for (int part = 0; part < PARTS; part++) firsts[part + 1] += firsts[part];
    SHARE()
    for (i64 part = 0; part < PARTS; part++) {
        u32 *o = (u32 *)on->out + firsts[part], number = 0;
        for (i64 i = starts[part], end = starts[part + 1]; i < end; i++) {
            u32 byte = p[i], ended = byte == '\n';
            *o = number, o += ended;
            number = (number * 10 + byte - '0') & (ended - 1);
        }
    }
    return firsts[PARTS] * sizeof(u32);
}

enum { LETTERS = 16, TYPED = 8, WORDS_AT_ONCE = 64 };

/* Words of 3 to 16 letters, padded with zeros, and one that was typed. */
static void make_words(ig_tensor **in) {
    ig_tensor *sizes = ig_random_uniform(ig_device_of(in[0]), IG_U8,
                                         IG_DIMS(extent_of(in[0], 0), 1), 3, LETTERS + 1, 1);
    ig_tensor *past = ig_greater_equal(range_for(sizes, IG_U8, 0, LETTERS), sizes);
    in[0] = ig_mask_fill(ig_add_scalar(in[0], 'a'), past, 0);
    in[1] = ig_add_scalar(in[1], 'a');
}

/* Levenshtein's distance from a typed word to each word of a dictionary. A running minimum makes
 * the insertions along each row of the table. */
static ig_tensor *spelling(ig_tensor *const *in) {
    ig_tensor *places = range_for(in[0], IG_I8, 0, LETTERS + 1);
    ig_tensor *row = ig_expand(places, IG_DIMS(extent_of(in[0], 0), LETTERS + 1));
    for (int i = 0; i < TYPED; i++) {
        ig_tensor *differs = ig_cast(ig_not_equal(in[0], at(in[1], 0, i)), IG_I8);
        ig_tensor *best =
            ig_minimum(ig_add(trim(row, 1, 0, 1), differs), ig_add_scalar(trim(row, 1, 1, 0), 1));
        best = ig_pad(best, IG_DIMS(0, 1), IG_DIMS(0, 0), i + 1);
        row = ig_add(ig_cummin(ig_sub(best, places), 1), places);
    }
    return ig_gather(row, 1, ig_sum_dim(ig_not_equal_scalar(in[0], 0), 1, IG_I32));
}

/* Words lie across the lanes. The table advances by a column for each of their letters. */
static inline void spell_block(u8 *o, const u8 *words, const u8 *typed) {
    u8 letters[LETTERS][WORDS_AT_ONCE], costs[TYPED][WORDS_AT_ONCE];
    for (int w = 0; w < WORDS_AT_ONCE; w++) {
        UNROLL
        for (int j = 0; j < LETTERS; j++) letters[j][w] = words[w * LETTERS + j];
    }
    for (int i = 0; i < TYPED; i++) memset(costs[i], i + 1, WORDS_AT_ONCE);
    memset(o, TYPED, WORDS_AT_ONCE);
    for (int j = 0; j < LETTERS; j++) {
        SIMD()
        for (int w = 0; w < WORDS_AT_ONCE; w++) {
            u8 letter = letters[j][w], diagonal = j, above = j + 1, so_far = o[w];
            UNROLL
            for (int i = 0; i < TYPED; i++) {
                u8 left = costs[i][w], changed = diagonal + (letter != typed[i]);
                u8 skipped = LESSER(left, above) + 1;
                costs[i][w] = above = LESSER(changed, skipped), diagonal = left;
            }
            o[w] = letter ? above : so_far;
        }
    }
}

static size_t spelling_loop(const loop_operands *on) {
    const u8 *words = on->in[0];
    u8 typed[TYPED], last[WORDS_AT_ONCE * LETTERS] = {0}, *o = on->out;
    i64 count = EXTENT(0, 0), whole = count / WORDS_AT_ONCE * WORDS_AT_ONCE;
    memcpy(typed, on->in[1], sizeof typed);
    memcpy(last, words + whole * LETTERS, (count - whole) * LETTERS);
    SHARE(firstprivate(typed))
    for (i64 start = 0; start < count; start += WORDS_AT_ONCE)
        spell_block(o + start, start < whole ? words + start * LETTERS : last, typed);
    return count;
}

enum { TERMS = 5, HITS = 10, MEAN_WORDS = 320, DOCUMENTS_AT_ONCE = 4096 };
#define K1 1.2F
#define B 0.75F

/* The documents' lengths; for each term in turn the documents that have it, ascending, and how
 * often; and the number of those for each term. */
static void make_postings(ig_tensor **in) {
    static const i32 shares[TERMS] = {40, 20, 10, 4, 1};
    ig_device *device = ig_device_of(in[0]);
    ig_tensor *draws =
        ig_random_uniform(device, IG_I32, IG_DIMS(TERMS, extent_of(in[0], 0)), 0, 100, 1);
    ig_tensor *has = ig_lower(draws, ig_unsqueeze(row_for(draws, shares, TERMS), 1));
    in[0] = ig_add_scalar(in[0], 20);
    in[1] = ig_mask_select(range_for(has, IG_I32, 0, extent_of(has, 1)), has);
    in[2] = ig_random_uniform(device, IG_U8, ig_shape(in[1]), 1, 8, 2);
    in[3] = ig_squeeze(ig_sum_dim(has, 1, IG_I64), 1);
}

/* The ten best scores of a search, by BM25. */
static ig_tensor *bm25(ig_tensor *const *in) {
    ig_tensor *having = ig_add_scalar(ig_cast(in[3], IG_F32), 0.5);
    ig_tensor *rarity = ig_log(ig_scalar_div(extent_of(in[0], 0) + 1, having));
    ig_tensor *words = ig_cast(ig_select(in[0], 0, in[1]), IG_F32), *times = ig_cast(in[2], IG_F32);
    ig_tensor *damping = ig_add_scalar(ig_mul_scalar(words, K1 * B / MEAN_WORDS), K1 * (1 - B));
    ig_tensor *weight = ig_div(ig_mul_scalar(times, K1 + 1), ig_add(times, damping));
    ig_tensor *zeros = ig_zeros(ig_device_of(in[0]), IG_F32, ig_shape(in[0]));
    weight = ig_mul(weight, ig_repeat_each(rarity, 0, in[3]));
    return ig_topk(ig_scatter_add(zeros, 0, in[1], weight), 0, HITS);
}

static i64 seek(const i32 *documents, i64 low, i64 high, i64 document) {
    while (low < high) {
        i64 middle = (low + high) / 2;
        if (documents[middle] < document)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline void keep_best(float *best, const float *scores, i64 count) {
    float most = 0;
    for (i64 i = 0; i < count; i++) most = GREATER(most, scores[i]);
    for (i64 i = 0; i < count && most > best[HITS - 1]; i++) {
        if (scores[i] <= best[HITS - 1]) continue;
        int k = HITS - 1;
        for (; k > 0 && best[k - 1] < scores[i]; k--) best[k] = best[k - 1];
        best[k] = scores[i];
    }
}

/* Scores a range of documents, a cacheful at a time. */
static void search_range(const loop_operands *on, i64 start, i64 end, float *best) {
    const u16 *words = on->in[0];
    const i32 *documents = on->in[1];
    const u8 *times = on->in[2];
    const i64 *having = on->in[3];
    i64 next[TERMS], ends[TERMS];
    float gains[TERMS];
    for (i64 t = 0, first = 0; t < TERMS; first = ends[t++]) {
        ends[t] = first + having[t], next[t] = seek(documents, first, ends[t], start);
        gains[t] = (K1 + 1) * logf((float)(EXTENT(0, 0) + 1) / ((float)having[t] + 0.5F));
    }
    for (; start < end; start += DOCUMENTS_AT_ONCE) {
        float scores[DOCUMENTS_AT_ONCE] = {0};
        i64 count = LESSER(DOCUMENTS_AT_ONCE, end - start);
        for (int t = 0; t < TERMS; t++) {
            i64 i = next[t];
            for (; i < ends[t] && documents[i] < start + count; i++) {
                float damping = (float)words[documents[i]] * (K1 * B / MEAN_WORDS) + K1 * (1 - B);
                scores[documents[i] - start] +=
                    gains[t] * (float)times[i] / ((float)times[i] + damping);
            }
            next[t] = i;
        }
        keep_best(best, scores, count);
    }
}

static size_t bm25_loop(const loop_operands *on) {
    float best[PARTS][HITS] = {{0}};
    i64 count = EXTENT(0, 0), parts = LESSER(THREADS, PARTS);
    SHARE()
    for (i64 part = 0; part < parts; part++) {
        float own[HITS] = {0};
        search_range(on, count * part / parts, count * (part + 1) / parts, own);
        memcpy(best[part], own, sizeof own);
    }
    for (i64 part = 1; part < parts; part++) keep_best(best[0], best[part], HITS);
    memcpy(on->out, best[0], sizeof best[0]);
    return sizeof best[0];
}

enum { MESSAGE = 140, LANGUAGES = 16, TRIGRAMS = 1 << 15 };

static void make_messages(ig_tensor **in) {
    in[0] = ig_mask_fill(ig_add_scalar(in[0], 'a'), ig_greater_equal_scalar(in[0], 26), ' ');
}

/* The likeliest language of each message, from a table of what each trigram costs in each. The low
 * five bits of a letter ignore its case. */
static ig_tensor *language(ig_tensor *const *in) {
    ig_tensor *letters = ig_cast(ig_bitwise_and_scalar(in[0], 31), IG_I32);
    ig_tensor *pairs = ig_add(ig_mul_scalar(trim(letters, 1, 0, 2), 32), trim(letters, 1, 1, 1));
    ig_tensor *trigrams = ig_add(ig_mul_scalar(pairs, 32), trim(letters, 1, 2, 0));
    ig_tensor *costs = ig_sum_dim(ig_select(in[1], 0, trigrams), 1, IG_I32);
    return ig_reshape(ig_argmin(costs, 2), IG_DIMS(-1));
}

/* A message is short enough for its costs to fit 16 bits. */
static size_t language_loop(const loop_operands *on) {
    const u8 *table = on->in[1];
    i64 count = EXTENT(0, 0), *o = on->out;
    SHARE()
    for (i64 m = 0; m < count; m++) {
        const u8 *p = (const u8 *)on->in[0] + m * MESSAGE;
        u16 trigrams[MESSAGE - 2], costs[LANGUAGES] = {0};
        for (int i = 0; i < MESSAGE - 2; i++)
            trigrams[i] = (p[i] & 31) << 10 | (p[i + 1] & 31) << 5 | (p[i + 2] & 31);
        for (int i = 0; i < MESSAGE - 2; i++) {
            const u8 *row = table + (i64)trigrams[i] * LANGUAGES;
            SIMD()
            for (int k = 0; k < LANGUAGES; k++) costs[k] += row[k];
        }
        i32 least = INT32_MAX;
        for (int k = 0; k < LANGUAGES; k++) least = LESSER(least, costs[k] * LANGUAGES + k);
        o[m] = least % LANGUAGES;
    }
    return count * sizeof *o;
}

static ig_dims characters(int size) { return IG_DIMS(length(size) / 2); }
static ig_dims lines(int size) { return IG_DIMS(length(size) / 8, DIGITS + 1); }
static ig_dims dictionary(int size) { return IG_DIMS(length(size) / LETTERS, LETTERS); }
static ig_dims typed(int size UNUSED) { return IG_DIMS(TYPED); }
static ig_dims documents(int size) { return IG_DIMS(length(size) / 2); }
static ig_dims terms(int size UNUSED) { return IG_DIMS(TERMS); }
static ig_dims messages(int size) { return IG_DIMS(length(size) / MESSAGE, MESSAGE); }
static ig_dims costs(int size UNUSED) { return IG_DIMS(TRIGRAMS, LANGUAGES); }

const workload text[] = {
    {"utf8_decode", utf8_decode, {{IG_I32, characters, 9500}}, make_utf8, utf8_decode_loop},
    {"parse_numbers", parse_numbers, {{IG_U8, lines, 90}}, make_lines, parse_numbers_loop},
    {"spelling",
     spelling,
     {{IG_U8, dictionary, 26}, {IG_U8, typed, 26}},
     make_words,
     spelling_loop},
    {"bm25",
     bm25,
     {{IG_U16, documents, 600}, {IG_I32, terms, 0}, {IG_U8, terms, 0}, {IG_I64, terms, 0}},
     make_postings,
     bm25_loop},
    {"language",
     language,
     {{IG_U8, messages, 32}, {IG_U8, costs, 0}},
     make_messages,
     language_loop},
    {0},
};
