/* Steps of audio programs. Stereo samples are interleaved. */
#include "tests/bench/applications/application.h"

enum { TAPS = 47 };

static void make_taps(ig_tensor **in) { in[1] = ig_sub_scalar(in[1], 600); }

/* A low-pass filter in Q15 that halves a channel's rate. */
static ig_tensor *decimate(ig_tensor *const *in) {
    ig_tensor *windows = ig_cast(ig_unfold(in[0], 0, TAPS, 2), IG_I32);
    ig_tensor *sums = ig_sum_dim(ig_mul(windows, ig_cast(in[1], IG_I32)), 1, IG_I32);
    return ig_cast_saturating(ig_rounding_right_shift_scalar(sums, 15), IG_I16);
}

/* One more tap, of 0, makes whole vectors. The last window has no room for it. */
static size_t decimate_loop(const loop_operands *on) {
    const i16 *p = on->in[0];
    i16 taps[TAPS + 1] = {0}, last[TAPS + 1] = {0}, *o = on->out;
    i64 count = (EXTENT(0, 0) - TAPS) / 2 + 1;
    memcpy(taps, on->in[1], TAPS * sizeof *taps);
    memcpy(last, p + 2 * (count - 1), TAPS * sizeof *last);
    SHARE(firstprivate(taps))
    for (i64 i = 0; i < count; i++) {
        const i16 *window = i + 1 < count ? p + 2 * i : last;
        i32 sum = 1 << 14;
        for (int k = 0; k <= TAPS; k++) sum += window[k] * taps[k];
        o[i] = CLAMPED(sum >> 15, INT16_MIN, INT16_MAX);
    }
    return count * sizeof *o;
}

enum { TRACKS = 12 };

static void make_gains(ig_tensor **in) { in[1] = ig_div_scalar(ig_cast(in[1], IG_F32), 4000); }

/* Mono tracks, each with a gain to the left and to the right, mixed down to stereo. */
static ig_tensor *mixdown(ig_tensor *const *in) {
    ig_tensor *tracks = ig_unsqueeze(ig_cast(in[0], IG_F32), 2);
    ig_tensor *mix = ig_sum_dim(ig_mul(tracks, ig_unsqueeze(in[1], 1)), 0, IG_F32);
    return ig_clamp(ig_mul_scalar(mix, 1.0 / 32768), -1, 1);
}

static size_t mixdown_loop(const loop_operands *on) {
    const i16 *p = on->in[0];
    float gains[TRACKS][2], *o = on->out;
    i64 frames = EXTENT(0, 1);
    memcpy(gains, on->in[1], sizeof gains);
    SHARE_SIMD(firstprivate(gains))
    for (i64 i = 0; i < frames; i++) {
        float left = 0, right = 0;
        UNROLL
        for (int k = 0; k < TRACKS; k++) {
            float sample = p[k * frames + i];
            left += sample * gains[k][0], right += sample * gains[k][1];
        }
        o[2 * i] = CLAMPED(left / 32768, -1.0F, 1.0F);
        o[2 * i + 1] = CLAMPED(right / 32768, -1.0F, 1.0F);
    }
    return 2 * frames * sizeof *o;
}

enum { MU_BIAS = 132, MU_CLIP = 32635 };

/* G.711's mu-law: a sign, an exponent and four bits of mantissa, inverted. */
static ig_tensor *mu_law(ig_tensor *const *in) {
    ig_tensor *x = ig_cast(in[0], IG_I32);
    ig_tensor *size = ig_add_scalar(ig_clamp_max(ig_abs(x), MU_CLIP), MU_BIAS);
    ig_tensor *exponent = ig_scalar_sub(24, ig_leading_zeros(size));
    ig_tensor *mantissa = ig_bitwise_right_shift(size, ig_add_scalar(exponent, 3));
    ig_tensor *code = ig_bitwise_or(ig_bitwise_left_shift_scalar(exponent, 4),
                                    ig_bitwise_and_scalar(mantissa, 15));
    code = ig_mask_where(code, ig_lower_scalar(x, 0), ig_bitwise_or_scalar(code, 128));
    return ig_cast(ig_bitwise_not(code), IG_U8);
}

static size_t mu_law_loop(const loop_operands *on) {
    const i16 *p = on->in[0];
    u8 *o = on->out;
    i64 count = EXTENT(0, 0);
    SHARE_SIMD()
    for (i64 i = 0; i < count; i++) {
        i32 x = p[i], size = LESSER(__builtin_abs(x), MU_CLIP) + MU_BIAS;
        i32 exponent = 24 - __builtin_clz(size);
        o[i] = ~((x >> 8 & 128) | exponent << 4 | (size >> (exponent + 3) & 15));
    }
    return count;
}

enum { FRAME = 400, HOP = 160, LAGS = 13 };

/* A Hann window. */
static void make_window(ig_tensor **in) {
    ig_tensor *places = ig_arange(ig_device_of(in[1]), IG_F32, 0, FRAME, 1);
    ig_tensor *wave = ig_sin(ig_mul_scalar(places, 3.14159265 / FRAME));
    in[1] = ig_mul(wave, wave);
}

/* What linear prediction starts from: the autocorrelation of each windowed frame of speech. */
static ig_tensor *autocorrelation(ig_tensor *const *in) {
    ig_tensor *frames = ig_mul(ig_unfold(ig_cast(in[0], IG_F32), 0, FRAME, HOP), in[1]);
    ig_tensor *sums[LAGS];
    for (int lag = 0; lag < LAGS; lag++)
        sums[lag] = ig_sum_dim(ig_mul(trim(frames, 1, 0, lag), trim(frames, 1, lag, 0)), 1, IG_F32);
    return ig_cat(1, sums, LAGS);
}

static size_t autocorrelation_loop(const loop_operands *on) {
    const float *window = on->in[1];
    i64 frames = (EXTENT(0, 0) - FRAME) / HOP + 1;
    SHARE()
    for (i64 f = 0; f < frames; f++) {
        const i16 *p = (const i16 *)on->in[0] + f * HOP;
        float x[FRAME + LAGS], sums[LAGS] = {0};
        for (int i = 0; i < FRAME; i++) x[i] = (float)p[i] * window[i];
        for (int i = 0; i < LAGS; i++) x[FRAME + i] = 0;
        for (int i = 0; i < FRAME; i++) {
            UNROLL
            for (int lag = 0; lag < LAGS; lag++) sums[lag] += x[i] * x[i + lag];
        }
        memcpy((float *)on->out + f * LAGS, sums, sizeof sums);
    }
    return frames * LAGS * sizeof(float);
}

enum { OLD_RATE = 147, NEW_RATE = 160 };

/* Stereo from 44.1 to 48 kHz, by linear interpolation. */
static ig_tensor *resample(ig_tensor *const *in) {
    i64 count = (extent_of(in[0], 0) - 1) * NEW_RATE / OLD_RATE;
    ig_tensor *time = ig_mul_scalar(ig_arange(ig_device_of(in[0]), IG_I64, 0, count, 1), OLD_RATE);
    ig_tensor *place = ig_div_scalar(time, NEW_RATE);
    ig_tensor *phase = ig_unsqueeze(ig_cast(ig_remainder_scalar(time, NEW_RATE), IG_I32), 1);
    ig_tensor *a = ig_cast(ig_select(in[0], 0, place), IG_I32);
    ig_tensor *b = ig_cast(ig_select(in[0], 0, ig_add_scalar(place, 1)), IG_I32);
    return ig_cast(ig_add(a, ig_div_scalar(ig_mul(ig_sub(b, a), phase), NEW_RATE)), IG_I16);
}

/* The places and phases repeat with a period of NEW_RATE frames, each of which is one word. */
static size_t resample_loop(const loop_operands *on) {
    i64 count = (EXTENT(0, 0) - 1) * NEW_RATE / OLD_RATE;
    i32 places[NEW_RATE], phases[NEW_RATE];
    for (int i = 0; i < NEW_RATE; i++)
        places[i] = i * OLD_RATE / NEW_RATE, phases[i] = i * OLD_RATE % NEW_RATE;
    SHARE()
    for (i64 start = 0; start < count; start += NEW_RATE) {
        const i32 *p = (const i32 *)on->in[0] + start / NEW_RATE * OLD_RATE;
        i32 *o = (i32 *)on->out + start, frames = LESSER(NEW_RATE, count - start);
        SIMD()
        for (int i = 0; i < frames; i++) {
            i32 a = p[places[i]], b = p[places[i] + 1], a_left = a << 16 >> 16;
            i32 left = a_left + ((b << 16 >> 16) - a_left) * phases[i] / NEW_RATE;
            i32 right = (a >> 16) + ((b >> 16) - (a >> 16)) * phases[i] / NEW_RATE;
            o[i] = (left & 0xFFFF) | right << 16;
        }
    }
    return count * sizeof(i32);
}

static ig_dims taps(int size UNUSED) { return IG_DIMS(TAPS); }
static ig_dims tracks(int size) { return IG_DIMS(TRACKS, length(size) / TRACKS); }
static ig_dims gains(int size UNUSED) { return IG_DIMS(TRACKS, 2); }
static ig_dims frame(int size UNUSED) { return IG_DIMS(FRAME); }
static ig_dims stereo(int size) { return IG_DIMS(length(size) / 2, 2); }

const workload audio[] = {
    {"decimate", decimate, {{IG_I16, column, 0}, {IG_I16, taps, 1500}}, make_taps, decimate_loop},
    {"mixdown", mixdown, {{IG_I16, tracks, 0}, {IG_I16, gains, 1000}}, make_gains, mixdown_loop},
    {"mu_law", mu_law, {{IG_I16, column, 0}}, .loop = mu_law_loop},
    {"autocorrelation",
     autocorrelation,
     {{IG_I16, column, 0}, {IG_U8, frame, 0}},
     make_window,
     autocorrelation_loop},
    {"resample", resample, {{IG_I16, stereo, 0}}, .loop = resample_loop},
    {0},
};
