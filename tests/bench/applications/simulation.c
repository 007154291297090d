/* Steps of simulations, in f32. Lattices wrap round at their edges. */
#include <math.h>

#include "tests/bench/applications/application.h"

/* Noise of 16 bits as a number in [0, 1). */
static ig_tensor *fraction(ig_tensor *noise) {
    return ig_div_scalar(ig_cast(noise, IG_F32), 65536);
}

static void make_particles(ig_tensor **in) { in[0] = fraction(in[0]), in[1] = fraction(in[1]); }

static const float softening = 1e-3F;

/* Each body's acceleration by the gravity of all, from positions [n, 3] and masses. */
static ig_tensor *n_body(ig_tensor *const *in) {
    ig_tensor *apart = ig_sub(ig_unsqueeze(in[0], 0), ig_unsqueeze(in[0], 1));
    ig_tensor *squared = ig_sum_dim(ig_mul(apart, apart), 2, IG_F32);
    ig_tensor *cubed = ig_powi_scalar(ig_rsqrt(ig_add_scalar(squared, softening)), 3);
    return ig_sum_dim(ig_mul(apart, ig_mul(cubed, ig_unsqueeze(in[1], 1))), 1, IG_F32);
}

static size_t n_body_loop(const loop_operands *on) {
    const float *p = on->in[0], *mass = on->in[1];
    i64 count = EXTENT(0, 0);
    float *o = on->out, *x = on->spare, *y = x + count, *z = y + count;
    for (i64 i = 0; i < count; i++) x[i] = p[3 * i], y[i] = p[3 * i + 1], z[i] = p[3 * i + 2];
    SHARE()
    for (i64 i = 0; i < count; i++) {
        float ax = 0, ay = 0, az = 0;
        SIMD(reduction(+ : ax, ay, az))
        for (i64 j = 0; j < count; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = mass[j] * inverse * inverse * inverse;
            ax += dx * pull, ay += dy * pull, az += dz * pull;
        }
        o[3 * i] = ax, o[3 * i + 1] = ay, o[3 * i + 2] = az;
    }
    return 3 * count * sizeof *o;
}

enum { DIRECTIONS = 9 };

static const int east[DIRECTIONS] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
static const int south[DIRECTIONS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const float at_rest[DIRECTIONS] = {4.0F / 9,  1.0F / 9,  1.0F / 9,  1.0F / 9, 1.0F / 9,
                                          1.0F / 36, 1.0F / 36, 1.0F / 36, 1.0F / 36};
static const float relaxation = 1.6F;

/* A value for each direction, to broadcast over the lattice. */
static ig_tensor *by_direction(ig_device *device, ig_dtype dtype, const void *values) {
    size_t bytes = DIRECTIONS * ig_dtype_size(dtype);
    return ig_cast(ig_from_data(device, dtype, IG_DIMS(DIRECTIONS, 1, 1), values, bytes), IG_F32);
}

static void make_fluid(ig_tensor **in) {
    ig_tensor *ripple = ig_add_scalar(ig_mul_scalar(fraction(in[0]), 0.2), 0.9);
    in[0] = ig_mul(ripple, by_direction(ig_device_of(in[0]), IG_F32, at_rest));
}

/* A D2Q9 step: the populations [9, h, w] stream, and then relax toward equilibrium. */
static ig_tensor *lattice_boltzmann(ig_tensor *const *in) {
    ig_device *device = ig_device_of(in[0]);
    ig_tensor *moved[DIRECTIONS];
    for (int k = 0; k < DIRECTIONS; k++)
        moved[k] = ig_roll(ig_roll(at(in[0], 0, k), 1, south[k]), 2, east[k]);
    ig_tensor *f = ig_cat(0, moved, DIRECTIONS), *density = ig_sum_dim(f, 0, IG_F32);
    ig_tensor *cx = by_direction(device, IG_I32, east), *cy = by_direction(device, IG_I32, south);
    ig_tensor *ux = ig_div(ig_sum_dim(ig_mul(f, cx), 0, IG_F32), density);
    ig_tensor *uy = ig_div(ig_sum_dim(ig_mul(f, cy), 0, IG_F32), density);
    ig_tensor *along = ig_add(ig_mul(cx, ux), ig_mul(cy, uy));
    ig_tensor *base = ig_scalar_sub(1, ig_mul_scalar(ig_add(ig_mul(ux, ux), ig_mul(uy, uy)), 1.5));
    ig_tensor *series = ig_add(base, ig_mul(along, ig_add_scalar(ig_mul_scalar(along, 4.5), 3)));
    ig_tensor *equilibrium = ig_mul(ig_mul(by_direction(device, IG_F32, at_rest), density), series);
    return ig_add(f, ig_mul_scalar(ig_sub(equilibrium, f), relaxation));
}

/* `rows` are those that each direction streams from. */
static inline __attribute__((always_inline)) void
collide(float *o, i64 plane, const float *const *rows, i64 left, i64 x, i64 right) {
    float f[DIRECTIONS], density = 0, ux = 0, uy = 0;
    UNROLL
    for (int k = 0; k < DIRECTIONS; k++) {
        i64 sideways = east[k] > 0 ? left : right;
        f[k] = rows[k][east[k] ? sideways : x];
        density += f[k], ux += f[k] * (float)east[k], uy += f[k] * (float)south[k];
    }
    ux /= density, uy /= density;
    float base = 1 - 1.5F * (ux * ux + uy * uy);
    UNROLL
    for (int k = 0; k < DIRECTIONS; k++) {
        float along = (float)east[k] * ux + (float)south[k] * uy;
        float equilibrium = at_rest[k] * density * (base + along * (4.5F * along + 3));
        o[k * plane + x] = f[k] + (equilibrium - f[k]) * relaxation;
    }
}

static size_t lattice_boltzmann_loop(const loop_operands *on) {
    const float *p = on->in[0];
    i64 h = EXTENT(0, 1), w = EXTENT(0, 2), plane = h * w;
    SHARE()
    for (i64 y = 0; y < h; y++) {
        const float *rows[DIRECTIONS];
        float *o = (float *)on->out + y * w;
        for (int k = 0; k < DIRECTIONS; k++) rows[k] = p + k * plane + (y + h - south[k]) % h * w;
        collide(o, plane, rows, w - 1, 0, 1);
        SIMD()
        for (i64 x = 1; x < w - 1; x++) collide(o, plane, rows, x - 1, x, x + 1);
        collide(o, plane, rows, w - 2, w - 1, 0);
    }
    return DIRECTIONS * plane * sizeof *p;
}

enum { BAND = 64 };

/* Near the critical point. No draw is within a rounding of a chance that follows from it. */
static const float coldness = 0.44F;

static void make_spins(ig_tensor **in) {
    in[0] = ig_sub_scalar(ig_mul_scalar(in[0], 2), 1), in[1] = fraction(in[1]);
}

/* A Metropolis sweep of the Ising model, one colour of a chessboard at a time, with given draws. */
static ig_tensor *ising(ig_tensor *const *in) {
    ig_tensor *spins = in[0];
    ig_tensor *y = ig_arange(ig_device_of(spins), IG_I32, 0, extent_of(spins, 0), 1);
    ig_tensor *x = ig_arange(ig_device_of(spins), IG_I32, 0, extent_of(spins, 1), 1);
    ig_tensor *colours = ig_remainder_scalar(ig_add(ig_unsqueeze(y, 1), x), 2);
    for (int colour = 0; colour < 2; colour++) {
        ig_tensor *field = ig_add(ig_add(ig_roll(spins, 0, 1), ig_roll(spins, 0, -1)),
                                  ig_add(ig_roll(spins, 1, 1), ig_roll(spins, 1, -1)));
        ig_tensor *chance =
            ig_exp(ig_mul_scalar(ig_cast(ig_mul(spins, field), IG_F32), -2 * coldness));
        ig_tensor *flips =
            ig_bitwise_and(ig_lower(in[1], chance), ig_equal_scalar(colours, colour));
        spins = ig_mask_where(spins, flips, ig_neg(spins));
    }
    return spins;
}

/* Only two alignments have a chance below 1, so a draw is just the greatest that it can flip. */
static inline i8 next_spin(i8 spin, i8 field, float draw, u8 place) {
    i8 most = (i8)(2 * ((draw < expf(-4 * coldness)) + (draw < expf(-8 * coldness))));
    i8 alignment = (i8)(spin > 0 ? field : -field);
    return (i8)((alignment <= most) & ~place & 1 ? -spin : spin);
}

/* Updates the places of a row where x + phase is even. */
static void sweep_row(i8 *o, const i8 *up, const i8 *row, const i8 *down, const float *draws, int w,
                      int phase) {
    int z = w - 1;
    o[0] = next_spin(row[0], (i8)(up[0] + down[0] + row[z] + row[1]), draws[0], phase);
    SIMD()
    for (i64 x = 1; x < z; x++)
        o[x] =
            next_spin(row[x], (i8)(up[x] + down[x] + row[x - 1] + row[x + 1]), draws[x], x + phase);
    o[z] = next_spin(row[z], (i8)(up[z] + down[z] + row[z - 1] + row[0]), draws[z], z + phase);
}

/* The second colour follows a row behind the first, which is kept in a ring of three rows. */
static size_t ising_loop(const loop_operands *on) {
    const i8 *p = on->in[0];
    const float *draws = on->in[1];
    i64 h = EXTENT(0, 0), w = EXTENT(0, 1);
    SHARE()
    for (i64 top = 0; top < h; top += BAND) {
        i8 ring[3][MOST_WIDTH];
        for (i64 k = 0; k < LESSER(BAND, h - top) + 2; k++) {
            i64 y = (top + k + h - 1) % h, above = (y + h - 1) % h;
            sweep_row(ring[k % 3], p + above * w, p + y * w, p + (y + 1) % h * w, draws + y * w,
                      (int)w, (int)y);
            if (k >= 2)
                sweep_row((i8 *)on->out + above * w, ring[(k - 2) % 3], ring[(k - 1) % 3],
                          ring[k % 3], draws + above * w, (int)w, (int)y);
        }
    }
    return h * w;
}

enum { DAYS = 63, PATHS_AT_ONCE = 64 };

/* A day's drift and volatility of the logarithm of a price. */
static const float drift = 1.2e-4F, volatility = 0.0126F, spot = 100, strike = 98,
                   discount = 0.9876F;

static void make_shocks(ig_tensor **in) {
    in[0] = ig_random_normal(ig_device_of(in[0]), IG_F32, ig_shape(in[0]), 0, 1, 1);
}

/* The Monte Carlo price of a call on the mean of a path of geometric Brownian motion. */
static ig_tensor *asian_option(ig_tensor *const *in) {
    ig_tensor *returns = ig_add_scalar(ig_mul_scalar(in[0], volatility), drift);
    ig_tensor *prices = ig_mul_scalar(ig_exp(ig_cumsum(returns, 1, IG_F32)), spot);
    ig_tensor *payoffs = ig_clamp_min(ig_sub_scalar(ig_mean_dim(prices, 1), strike), 0);
    return ig_mul_scalar(ig_mean(payoffs), discount);
}

/* Each lane follows a path. */
static size_t asian_option_loop(const loop_operands *on) {
    i64 paths = EXTENT(0, 0);
    double total = 0;
    SHARE(reduction(+ : total))
    for (i64 first = 0; first < paths; first += PATHS_AT_ONCE) {
        const float *shocks = (const float *)on->in[0] + first * DAYS;
        float levels[PATHS_AT_ONCE] = {0}, sums[PATHS_AT_ONCE] = {0};
        i64 count = LESSER(PATHS_AT_ONCE, paths - first);
        for (i64 day = 0; day < DAYS; day++) {
            SIMD()
            for (i64 k = 0; k < count; k++) {
                levels[k] += shocks[k * DAYS + day] * volatility + drift;
                sums[k] += expf(levels[k]);
            }
        }
        for (i64 k = 0; k < count; k++) total += (double)fmaxf(sums[k] * spot / DAYS - strike, 0);
    }
    *(float *)on->out = (float)(total / (double)paths) * discount;
    return sizeof(float);
}

enum { CELLS = 128, POINTS = CELLS + 1, MESH = POINTS * POINTS };

/* Particle-in-cell deposition: each charge in the unit square is shared among its cell's corners.
 */
static ig_tensor *cloud_in_cell(ig_tensor *const *in) {
    ig_tensor *position = ig_mul_scalar(in[0], CELLS), *corner = ig_floor(position);
    ig_tensor *past = ig_sub(position, corner), *shares[] = {ig_scalar_sub(1, past), past};
    ig_tensor *cell = ig_cast(corner, IG_I32);
    ig_tensor *mesh = ig_zeros(ig_device_of(in[0]), IG_F32, IG_DIMS(POINTS, POINTS));
    for (int dy = 0; dy < 2; dy++)
        for (int dx = 0; dx < 2; dx++) {
            ig_tensor *point[] = {ig_add_scalar(at(cell, 1, 0), dy),
                                  ig_add_scalar(at(cell, 1, 1), dx)};
            ig_tensor *share = ig_squeeze(ig_mul(at(shares[dy], 1, 0), at(shares[dx], 1, 1)), 1);
            mesh = ig_scatter_nd(mesh, ig_cat(1, point, 2), ig_mul(share, in[1]), IG_UPDATE_ADD);
        }
    return mesh;
}

static size_t cloud_in_cell_loop(const loop_operands *on) {
    const float *p = on->in[0], *charge = on->in[1];
    float mesh[MESH] = {0};
    i64 count = EXTENT(0, 0);
    SHARE(reduction(+ : mesh))
    for (i64 i = 0; i < count; i++) {
        float y = p[2 * i] * CELLS, x = p[2 * i + 1] * CELLS;
        int row = (int)y, place = (int)x;
        float lower = charge[i] * (y - (float)row), upper = charge[i] - lower,
              right = x - (float)place;
        float *corner = &mesh[row * POINTS + place];
        corner[0] += upper * (1 - right), corner[1] += upper * right;
        corner[POINTS] += lower * (1 - right), corner[POINTS + 1] += lower * right;
    }
    memcpy(on->out, mesh, sizeof mesh);
    return sizeof mesh;
}

static ig_dims bodies(int size) { return IG_DIMS(height(size), 3); }
static ig_dims masses(int size) { return IG_DIMS(height(size)); }
static ig_dims fluid(int size) { return IG_DIMS(DIRECTIONS, height(size - 4), width(size - 4)); }
static ig_dims board(int size) { return IG_DIMS(height(size) - 1, width(size) - 1); }
static ig_dims paths(int size) { return IG_DIMS(length(size) / 4 / DAYS, DAYS); }
static ig_dims particles(int size) { return IG_DIMS(length(size) / 8, 2); }
static ig_dims charges(int size) { return IG_DIMS(length(size) / 8); }

const workload simulation[] = {
    {"n_body", n_body, {{IG_U16, bodies, 0}, {IG_U16, masses, 0}}, make_particles, n_body_loop},
    {"lattice_boltzmann",
     lattice_boltzmann,
     {{IG_U16, fluid, 0}},
     make_fluid,
     lattice_boltzmann_loop},
    {"ising", ising, {{IG_I8, board, 2}, {IG_U16, board, 0}}, make_spins, ising_loop},
    {"asian_option", asian_option, {{IG_U8, paths, 0}}, make_shocks, asian_option_loop},
    {"cloud_in_cell",
     cloud_in_cell,
     {{IG_U16, particles, 0}, {IG_U16, charges, 0}},
     make_particles,
     cloud_in_cell_loop},
    {0},
};
