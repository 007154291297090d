/* Steps of programs that price, chart and measure risk. */
#include <math.h>

#include "tests/bench/applications/application.h"

static ig_tensor *uniform_like(ig_tensor *x, double low, double high, u64 seed) {
    return ig_random_uniform(ig_device_of(x), IG_F32, ig_shape(x), low, high, seed);
}

static ig_tensor *normal_like(ig_tensor *x, double mean, double deviation, u64 seed) {
    return ig_random_normal(ig_device_of(x), IG_F32, ig_shape(x), mean, deviation, seed);
}

#define RATE 0.03F
#define ROOT_HALF 0.70710678F
#define BELL_PEAK 0.39894228F

/* Spot prices, strikes, years to expiry and volatilities. */
static void make_options(ig_tensor **in) {
    in[0] = uniform_like(in[0], 80, 120, 1);
    in[1] = uniform_like(in[1], 60, 140, 2);
    in[2] = uniform_like(in[2], 0.05, 2, 3);
    in[3] = uniform_like(in[3], 0.1, 0.6, 4);
}

static ig_tensor *normal_cdf(ig_tensor *x) {
    return ig_mul_scalar(ig_add_scalar(ig_erf(ig_mul_scalar(x, ROOT_HALF)), 1), 0.5);
}

/* The price, delta, gamma and vega of European calls, by Black and Scholes. */
static ig_tensor *greeks(ig_tensor *const *in) {
    ig_tensor *spot = in[0], *strike = in[1], *years = in[2], *volatility = in[3];
    ig_tensor *root = ig_sqrt(years), *spread = ig_mul(volatility, root);
    ig_tensor *drift = ig_add_scalar(ig_mul_scalar(ig_mul(volatility, volatility), 0.5), RATE);
    ig_tensor *d1 = ig_div(ig_add(ig_log(ig_div(spot, strike)), ig_mul(drift, years)), spread);
    ig_tensor *present = ig_mul(strike, ig_exp(ig_mul_scalar(years, -RATE)));
    ig_tensor *density = ig_mul_scalar(ig_exp(ig_mul_scalar(ig_mul(d1, d1), -0.5)), BELL_PEAK);
    ig_tensor *delta = normal_cdf(d1);
    ig_tensor *price = ig_sub(ig_mul(spot, delta), ig_mul(present, normal_cdf(ig_sub(d1, spread))));
    ig_tensor *gamma = ig_div(density, ig_mul(spot, spread));
    ig_tensor *vega = ig_mul(ig_mul(spot, density), root);
    return ig_stack(0, (ig_tensor *[]){price, delta, gamma, vega}, 4);
}

static size_t greeks_loop(const loop_operands *on) {
    const float *spot = on->in[0], *strike = on->in[1], *years = on->in[2], *volatility = on->in[3];
    float *o = on->out;
    i64 count = EXTENT(0, 0);
    SHARE_SIMD()
    for (i64 i = 0; i < count; i++) {
        float s = spot[i], k = strike[i], t = years[i], v = volatility[i];
        float root = sqrtf(t), spread = v * root;
        float d1 = (logf(s / k) + (RATE + v * v / 2) * t) / spread;
        float density = BELL_PEAK * expf(-d1 * d1 / 2), delta = (1 + erff(d1 * ROOT_HALF)) / 2;
        o[i] = s * delta - k * expf(-RATE * t) * (1 + erff((d1 - spread) * ROOT_HALF)) / 2;
        o[count + i] = delta;
        o[2 * count + i] = density / (s * spread);
        o[3 * count + i] = s * density * root;
    }
    return 4 * count * sizeof *o;
}

enum { MINUTE = 60000, CANDLE_FIELDS = 6 };

/* Times in milliseconds, prices in cents that wander, and numbers of shares. */
static void make_trades(ig_tensor **in) {
    in[0] = ig_add_scalar(ig_cumsum(in[0], 0, IG_I64), 1700000000000);
    in[1] = ig_add_scalar(ig_cumsum(ig_sub_scalar(in[1], 1), 0, IG_I32), 100000);
    in[2] = ig_add_scalar(in[2], 1);
}

/* Each minute that has trades, with its open, high, low, close and volume. */
static ig_tensor *candles(ig_tensor *const *in) {
    ig_tensor *minute = ig_div_scalar(in[0], MINUTE), *price = ig_cast(in[1], IG_I64);
    ig_tensor *group, *minutes = ig_unique_with_inverse(minute, &group);
    ig_tensor *open = ig_select(price, 0, ig_searchsorted(minute, minutes, IG_LEFT));
    ig_tensor *last = ig_sub_scalar(ig_searchsorted(minute, minutes, IG_RIGHT), 1);
    ig_tensor *zeros = ig_zeros(ig_device_of(price), IG_I64, ig_shape(minutes));
    ig_tensor *fields[] = {minutes,
                           open,
                           ig_scatter(open, 0, group, price, IG_UPDATE_MAX),
                           ig_scatter(open, 0, group, price, IG_UPDATE_MIN),
                           ig_select(price, 0, last),
                           ig_scatter_add(zeros, 0, group, ig_cast(in[2], IG_I64))};
    return ig_stack(1, fields, CANDLE_FIELDS);
}

static i64 count_before(const i64 *times, i64 count, i64 time) {
    i64 low = 0, high = count;
    while (low < high) {
        i64 middle = (low + high) / 2;
        if (times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The times ascend, so a search finds where each minute starts. */
static size_t candles_loop(const loop_operands *on) {
    const i64 *times = on->in[0];
    const i32 *prices = on->in[1], *shares = on->in[2];
    i64 count = EXTENT(0, 0), *starts = on->spare, rows = 0;
    i64 first = times[0] / MINUTE, minutes = times[count - 1] / MINUTE - first + 1;
    SHARE()
    for (i64 m = 0; m <= minutes; m++) starts[m] = count_before(times, count, (first + m) * MINUTE);
    for (i64 m = 1; m <= minutes; m++)
        if (starts[m] > starts[rows]) starts[++rows] = starts[m];
    SHARE()
    for (i64 row = 0; row < rows; row++) {
        i64 start = starts[row], end = starts[row + 1], volume = 0;
        i32 high = INT32_MIN, low = INT32_MAX;
        for (i64 i = start; i < end; i++) {
            high = GREATER(high, prices[i]), low = LESSER(low, prices[i]);
            volume += shares[i];
        }
        i64 fields[] = {times[start] / MINUTE, prices[start], high, low, prices[end - 1], volume};
        memcpy((i64 *)on->out + row * CANDLE_FIELDS, fields, sizeof fields);
    }
    return rows * CANDLE_FIELDS * sizeof(i64);
}

enum { DAYS = 756, FUNDS_AT_ONCE = 1024 };

static void make_returns(ig_tensor **in) { in[0] = normal_like(in[0], 0.0003, 0.01, 1); }

/* Each fund's worst fall from a peak, from three years of daily returns with a row for each day. */
static ig_tensor *drawdown(ig_tensor *const *in) {
    ig_tensor *wealth = ig_cumprod(ig_add_scalar(in[0], 1), 0, IG_F32);
    return ig_max_dim(ig_scalar_sub(1, ig_div(wealth, ig_cummax(wealth, 0))), 0);
}

/* Only the ratio of the wealth to its peak is carried, which needs no division. */
static size_t drawdown_loop(const loop_operands *on) {
    i64 funds = EXTENT(0, 1), step = LESSER(FUNDS_AT_ONCE, (funds + THREADS - 1) / THREADS);
    SHARE()
    for (i64 start = 0; start < funds; start += step) {
        float ratio[FUNDS_AT_ONCE], least[FUNDS_AT_ONCE], *o = (float *)on->out + start;
        i64 count = LESSER(step, funds - start);
        for (i64 i = 0; i < count; i++) ratio[i] = least[i] = 1;
        for (i64 day = 1; day < DAYS; day++) {
            const float *p = (const float *)on->in[0] + day * funds + start;
            for (i64 i = 0; i < count; i++) {
                float grown = ratio[i] * (1 + p[i]);
                ratio[i] = LESSER(grown, 1.0F), least[i] = LESSER(least[i], grown);
            }
        }
        for (i64 i = 0; i < count; i++) o[i] = 1 - least[i];
    }
    return funds * sizeof(float);
}

enum { PERIOD = 20 };

static void make_closes(ig_tensor **in) {
    in[0] = ig_mul_scalar(ig_cumprod(normal_like(in[0], 1, 0.02, 1), 1, IG_F32), 100);
}

/* Bollinger's %b: where each close lies between two deviations below and above its moving mean. */
static ig_tensor *bollinger(ig_tensor *const *in) {
    ig_tensor *windows = ig_unfold(in[0], 1, PERIOD, 1);
    ig_tensor *offsets = ig_sub(windows, ig_mean_dim(windows, 2));
    ig_tensor *deviation = ig_sqrt(ig_mean_dim(ig_mul(offsets, offsets), 2));
    ig_tensor *score = ig_div(at(offsets, 2, PERIOD - 1), deviation);
    return ig_squeeze(ig_add_scalar(ig_mul_scalar(score, 0.25), 0.5), 2);
}

/* Offsets from the latest close are small enough for the variance to take one pass. */
static size_t bollinger_loop(const loop_operands *on) {
    i64 stocks = EXTENT(0, 0), count = DAYS - PERIOD + 1;
    SHARE()
    for (i64 stock = 0; stock < stocks; stock++) {
        const float *p = (const float *)on->in[0] + stock * DAYS;
        float *o = (float *)on->out + stock * count;
        SIMD()
        for (i64 i = 0; i < count; i++) {
            float sum = 0, squares = 0;
            UNROLL
            for (int k = 0; k < PERIOD - 1; k++) {
                float offset = p[i + PERIOD - 1] - p[i + k];
                sum += offset, squares += offset * offset;
            }
            o[i] = 0.5F + 0.25F * sum / sqrtf(PERIOD * squares - sum * sum);
        }
    }
    return stocks * count * sizeof(float);
}

enum { FACTORS = 24, SCENARIOS = 500, TAIL = 12 };

static void make_exposures(ig_tensor **in) {
    in[0] = normal_like(in[0], 0, 1e5, 1);
    in[1] = normal_like(in[1], 0, 0.01, 2);
}

/* Each account's expected shortfall: its mean loss in the worst 2.5% of two years' daily moves. */
static ig_tensor *shortfall(ig_tensor *const *in) {
    ig_tensor *profits = ig_matmul(in[0], in[1], IG_F32);
    return ig_neg(ig_mean_dim(ig_bottomk(profits, 1, TAIL), 1));
}

enum { LANES = 16 };

/* Accounts lie across the lanes, and each loss sinks through the worst ones with no branch. */
static size_t shortfall_loop(const loop_operands *on) {
    const float *exposures = on->in[0], *moves = on->in[1];
    float *o = on->out;
    i64 accounts = EXTENT(0, 0);
    SHARE()
    for (i64 start = 0; start < accounts; start += LANES) {
        float held[FACTORS][LANES] = {{0}}, worst[TAIL][LANES];
        i64 count = LESSER(LANES, accounts - start);
        for (i64 i = 0; i < count; i++)
            for (int f = 0; f < FACTORS; f++) held[f][i] = exposures[(start + i) * FACTORS + f];
        for (int k = 0; k < TAIL; k++)
            for (int i = 0; i < LANES; i++) worst[k][i] = 1e30F;
        for (int s = 0; s < SCENARIOS; s++) {
            SIMD()
            for (int i = 0; i < LANES; i++) {
                float profit = 0;
                UNROLL
                for (int f = 0; f < FACTORS; f++) profit += held[f][i] * moves[f * SCENARIOS + s];
                UNROLL
                for (int k = 0; k < TAIL; k++) {
                    float kept = worst[k][i];
                    worst[k][i] = LESSER(kept, profit), profit = GREATER(kept, profit);
                }
            }
        }
        for (i64 i = 0; i < count; i++) {
            float sum = 0;
            for (int k = 0; k < TAIL; k++) sum += worst[k][i];
            o[start + i] = -sum / TAIL;
        }
    }
    return accounts * sizeof *o;
}

static ig_dims options(int size) { return IG_DIMS(length(size) / 4); }
static ig_dims trades(int size) { return IG_DIMS(length(size) / 2); }
static ig_dims returns(int size) { return IG_DIMS(DAYS, length(size) / DAYS); }
static ig_dims closes(int size) { return IG_DIMS(length(size) / DAYS, DAYS); }
static ig_dims exposures(int size) { return IG_DIMS(length(size) / SCENARIOS, FACTORS); }
static ig_dims moves(int size UNUSED) { return IG_DIMS(FACTORS, SCENARIOS); }

const workload finance[] = {
    {"greeks",
     greeks,
     {{IG_U8, options, 0}, {IG_U8, options, 0}, {IG_U8, options, 0}, {IG_U8, options, 0}},
     make_options,
     greeks_loop},
    {"candles",
     candles,
     {{IG_I32, trades, 400}, {IG_I32, trades, 3}, {IG_I32, trades, 500}},
     make_trades,
     candles_loop},
    {"drawdown", drawdown, {{IG_U8, returns, 0}}, make_returns, drawdown_loop},
    {"bollinger", bollinger, {{IG_U8, closes, 0}}, make_closes, bollinger_loop},
    {"shortfall",
     shortfall,
     {{IG_U8, exposures, 0}, {IG_U8, moves, 0}},
     make_exposures,
     shortfall_loop},
    {0},
};
