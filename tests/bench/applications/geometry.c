/* Steps of programs for meshes, maps and point clouds. A point's coordinates are interleaved. */
#include <math.h>

#include "tests/bench/applications/application.h"

static ig_tensor *uniform_like(ig_tensor *x, double low, double high, u64 seed) {
    return ig_random_uniform(ig_device_of(x), IG_F32, ig_shape(x), low, high, seed);
}

static ig_tensor *places_of(ig_tensor *x, ig_dtype dtype) {
    return ig_unsqueeze(ig_arange(ig_device_of(x), dtype, 0, extent_of(x, 0), 1), 1);
}

static ig_tensor *dot(ig_tensor *a, ig_tensor *b) { return ig_sum_dim(ig_mul(a, b), -1, IG_F32); }

static i64 side_of(i64 area) { return (i64)sqrt((double)area + 0.5); }

enum { BONES = 60, INFLUENCES = 4 };

/* Positions, the bones of each, weights that add up to 1, and a 4 by 4 matrix for each bone. */
static void make_rig(ig_tensor **in) {
    ig_tensor *weights = uniform_like(in[2], 0.01, 1, 2);
    in[0] = uniform_like(in[0], -1, 1, 1);
    in[2] = ig_div(weights, ig_sum_dim(weights, 1, IG_F32));
    in[3] = uniform_like(in[3], -1, 1, 3);
}

/* Linear blend skinning: each vertex, as a row, times the weighted sum of its bones' matrices. */
static ig_tensor *skinning(ig_tensor *const *in) {
    ig_tensor *weights = ig_reshape(in[2], IG_DIMS(-1, INFLUENCES, 1, 1));
    ig_tensor *blend = ig_sum_dim(ig_mul(ig_select(in[3], 0, in[1]), weights), 1, IG_F32);
    ig_tensor *points = ig_unsqueeze(ig_pad(in[0], IG_DIMS(0, 0), IG_DIMS(0, 1), 1), 1);
    ig_tensor *moved = ig_matmul(points, ig_squeeze(blend, 1), IG_F32);
    return trim(ig_squeeze(moved, 1), 1, 0, 1);
}

static size_t skinning_loop(const loop_operands *on) {
    const float *points = on->in[0], *weights = on->in[2], *matrices = on->in[3];
    const u8 *bones = on->in[1];
    float *o = on->out;
    i64 count = EXTENT(0, 0);
    SHARE()
    for (i64 i = 0; i < count; i++) {
        const float *p = points + 3 * i;
        float moved[4];
        SIMD()
        for (int c = 0; c < 4; c++) {
            float sum = 0;
            UNROLL
            for (int k = 0; k < INFLUENCES; k++) {
                const float *m = matrices + (i64)bones[i * INFLUENCES + k] * 16 + c;
                sum +=
                    weights[i * INFLUENCES + k] * (p[0] * m[0] + p[1] * m[4] + p[2] * m[8] + m[12]);
            }
            moved[c] = sum;
        }
        memcpy(o + 3 * i, moved, 3 * sizeof *o);
    }
    return 3 * count * sizeof *o;
}

/* A rough square of terrain, with two triangles to a cell. */
static void make_mesh(ig_tensor **in) {
    ig_device *device = ig_device_of(in[0]);
    i32 side = (i32)side_of(extent_of(in[0], 0)), corners[] = {0, 1, side, 1, side + 1, side};
    ig_tensor *place = places_of(in[0], IG_I32);
    ig_tensor *grid[] = {ig_remainder_scalar(place, side), ig_div_scalar(place, side),
                         ig_mul_scalar(place, 0)};
    in[0] = ig_add(ig_cast(ig_cat(1, grid, 3), IG_F32), uniform_like(in[0], -0.2, 0.2, 1));
    ig_tensor *cells =
        ig_slice(ig_reshape(place, IG_DIMS(side, side, 1)), IG_SLICES({0, -1, 1}, {0, -1, 1}));
    ig_tensor *offsets = ig_from_data(device, IG_I32, IG_DIMS(6), corners, sizeof corners);
    in[1] = ig_reshape(ig_add(cells, offsets), IG_DIMS(-1, 3));
}

static ig_tensor *cross(ig_tensor *a, ig_tensor *b) {
    return ig_sub(ig_mul(ig_roll(a, -1, -1), ig_roll(b, -1, 1)),
                  ig_mul(ig_roll(a, -1, 1), ig_roll(b, -1, -1)));
}

/* The unit normal at each vertex of a mesh, from its triangles, which count by their areas. */
static ig_tensor *vertex_normals(ig_tensor *const *in) {
    ig_tensor *corners = ig_select(in[0], 0, in[1]), *first = at(corners, 1, 0);
    ig_tensor *normals = cross(ig_sub(at(corners, 1, 1), first), ig_sub(at(corners, 1, 2), first));
    ig_tensor *zeros = ig_zeros(ig_device_of(in[0]), IG_F32, ig_shape(in[0]));
    ig_tensor *sums = ig_select_add(zeros, 0, in[1], normals);
    return ig_mul(sums, ig_rsqrt(dot(sums, sums)));
}

/* Adds a triangle's normal at those of its corners that are among `count` vertices from `start`. */
static inline void add_normal(float *sums, const float *points, const i32 *corners, u32 start,
                              u32 count) {
    bool owned[3];
    for (int k = 0; k < 3; k++) owned[k] = corners[k] - start < count;
    if (!owned[0] && !owned[1] && !owned[2]) return;
    float u[3], v[3];
    for (int c = 0; c < 3; c++) {
        u[c] = points[3L * corners[1] + c] - points[3L * corners[0] + c];
        v[c] = points[3L * corners[2] + c] - points[3L * corners[0] + c];
    }
    float normal[] = {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2],
                      u[0] * v[1] - u[1] * v[0]};
    for (int k = 0; k < 3; k++)
        if (owned[k])
            for (int c = 0; c < 3; c++) sums[3L * corners[k] + c] += normal[c];
}

/* Each thread owns a range of the vertices, and skips the triangles that miss it. */
static size_t vertex_normals_loop(const loop_operands *on) {
    const float *points = on->in[0];
    const i32 *corners = on->in[1];
    float *o = on->out;
    i64 count = EXTENT(0, 0), triangles = EXTENT(1, 0), parts = THREADS;
    SHARE()
    for (i64 part = 0; part < parts; part++) {
        i64 start = count * part / parts, end = count * (part + 1) / parts;
        memset(o + 3 * start, 0, 3 * (end - start) * sizeof *o);
        for (i64 t = 0; t < triangles; t++)
            add_normal(o, points, corners + 3 * t, start, end - start);
        for (i64 i = start; i < end; i++) {
            float *n = o + 3 * i, scale = 1 / sqrtf(n[0] * n[0] + n[1] * n[1] + n[2] * n[2]);
            n[0] *= scale, n[1] *= scale, n[2] *= scale;
        }
    }
    return 3 * count * sizeof *o;
}

enum { LEGS = 50, BATCH = 256 };

/* Positions in metres, and a route that wanders among them. */
static void make_route(ig_tensor **in) {
    in[0] = uniform_like(in[0], 0, 5000, 1);
    in[1] = ig_cumsum(uniform_like(in[1], -100, 300, 2), 0, IG_F32);
}

/* How far each position is from the nearest leg of a route. */
static ig_tensor *route_distance(ig_tensor *const *in) {
    ig_tensor *from = trim(in[1], 0, 0, 1), *leg = ig_sub(trim(in[1], 0, 1, 0), from);
    ig_tensor *offset = ig_sub(ig_unsqueeze(in[0], 1), from);
    ig_tensor *along = ig_clamp(ig_div(dot(offset, leg), dot(leg, leg)), 0, 1);
    ig_tensor *gap = ig_sub(offset, ig_mul(along, leg));
    return ig_reshape(ig_sqrt(ig_min_dim(dot(gap, gap), 1)), IG_DIMS(-1));
}

static size_t route_distance_loop(const loop_operands *on) {
    const float(*route)[2] = (const float(*)[2])on->in[1];
    i64 total = EXTENT(0, 0);
    SHARE()
    for (i64 start = 0; start < total; start += BATCH) {
        const float *p = (const float *)on->in[0] + 2 * start;
        float x[BATCH], y[BATCH], least[BATCH], *o = (float *)on->out + start;
        i64 count = LESSER(BATCH, total - start);
        for (i64 i = 0; i < count; i++) x[i] = p[2 * i], y[i] = p[2 * i + 1], least[i] = 1e30F;
        for (int k = 0; k < LEGS; k++) {
            float from_x = route[k][0], leg_x = route[k + 1][0] - from_x;
            float from_y = route[k][1], leg_y = route[k + 1][1] - from_y;
            float scale = 1 / (leg_x * leg_x + leg_y * leg_y);
            for (i64 i = 0; i < count; i++) {
                float dx = x[i] - from_x, dy = y[i] - from_y;
                float along = fminf(fmaxf((dx * leg_x + dy * leg_y) * scale, 0), 1);
                dx -= along * leg_x, dy -= along * leg_y;
                least[i] = LESSER(least[i], dx * dx + dy * dy);
            }
        }
        for (i64 i = 0; i < count; i++) o[i] = sqrtf(least[i]);
    }
    return total * sizeof(float);
}

enum { CORNERS = 40, CITY = 30000 };

/* A ragged ring about the middle of a city, in whole metres. */
static void make_fence(ig_tensor **in) {
    ig_tensor *angle = ig_mul_scalar(places_of(in[1], IG_F32), 6.2831853 / CORNERS);
    ig_tensor *way = ig_cat(1, (ig_tensor *[]){ig_cos(angle), ig_sin(angle)}, 2);
    ig_tensor *radius = uniform_like(angle, 0.25 * CITY, 0.5 * CITY, 1);
    in[1] = ig_cast(ig_add_scalar(ig_mul(way, radius), 0.5 * CITY), IG_I32);
}

/* Whether each point is in a polygon: a ray to its right crosses an odd number of edges. */
static ig_tensor *geofence(ig_tensor *const *in) {
    ig_tensor *x = at(in[0], 1, 0), *y = at(in[0], 1, 1);
    ig_tensor *from = ig_swap_dims(in[1], 0, 1), *to = ig_roll(from, 1, -1);
    ig_tensor *x0 = at(from, 0, 0), *y0 = at(from, 0, 1), *x1 = at(to, 0, 0), *y1 = at(to, 0, 1);
    ig_tensor *spans = ig_not_equal(ig_greater(y0, y), ig_greater(y1, y));
    ig_tensor *left =
        ig_lower(ig_mul(ig_sub(x, x0), ig_sub(y1, y0)), ig_mul(ig_sub(y, y0), ig_sub(x1, x0)));
    ig_tensor *crosses = ig_bitwise_and(spans, ig_equal(left, ig_greater(y1, y0)));
    return ig_cast(ig_bitwise_and_scalar(ig_sum_dim(crosses, 1, IG_I32), 1), IG_BOOL);
}

static size_t geofence_loop(const loop_operands *on) {
    const i32(*fence)[2] = (const i32(*)[2])on->in[1];
    i64 total = EXTENT(0, 0);
    SHARE()
    for (i64 start = 0; start < total; start += BATCH) {
        const i32 *p = (const i32 *)on->in[0] + 2 * start;
        i32 x[BATCH], y[BATCH], odd[BATCH];
        u8 *o = (u8 *)on->out + start;
        i64 count = LESSER(BATCH, total - start);
        for (i64 i = 0; i < count; i++) x[i] = p[2 * i], y[i] = p[2 * i + 1], odd[i] = 0;
        for (int k = 0; k < CORNERS; k++) {
            const i32 *from = fence[k], *to = fence[(k + 1) % CORNERS];
            i32 x0 = from[0], y0 = from[1], dx = to[0] - x0, dy = to[1] - y0;
            i32 low = LESSER(y0, to[1]), high = GREATER(y0, to[1]), rises = dy > 0;
            for (i64 i = 0; i < count; i++) {
                i32 left = (x[i] - x0) * dy < (y[i] - y0) * dx;
                odd[i] ^= (y[i] >= low) & (y[i] < high) & (left == rises);
            }
        }
        for (i64 i = 0; i < count; i++) o[i] = odd[i];
    }
    return total;
}

enum { CELL = 1000, DENSITY = 12, MOST_GRIDS = 16 };

/* An airborne laser scan of a square, in millimetres, which advances along y with some scatter. */
static void make_scan(ig_tensor **in) {
    i64 count = extent_of(in[0], 0), span = side_of(count / DENSITY) * CELL;
    ig_tensor *noise = ig_cast(in[0], IG_I64);
    ig_tensor *line = ig_div_scalar(ig_mul_scalar(places_of(noise, IG_I64), span - 3000), count);
    ig_tensor *xyz[] = {ig_remainder_scalar(at(noise, 1, 0), span),
                        ig_add(line, ig_remainder_scalar(at(noise, 1, 1), 3000)),
                        ig_add_scalar(ig_remainder_scalar(at(noise, 1, 2), 30000), 250000)};
    in[0] = ig_cast(ig_cat(1, xyz, 3), IG_I32);
}

/* The height of the trees in each square metre: its highest point less its lowest, or 0. */
static ig_tensor *canopy(ig_tensor *const *in) {
    ig_device *device = ig_device_of(in[0]);
    i64 side = side_of(extent_of(in[0], 0) / DENSITY);
    ig_tensor *cells = ig_flip(ig_div_scalar(trim(in[0], 1, 0, 1), CELL), IG_DIMS(1));
    ig_tensor *z = ig_squeeze(at(in[0], 1, 2), 1);
    ig_tensor *top = ig_full(device, IG_I32, IG_DIMS(side, side), INT32_MIN);
    ig_tensor *ground = ig_full(device, IG_I32, IG_DIMS(side, side), INT32_MAX);
    top = ig_scatter_nd(top, cells, z, IG_UPDATE_MAX);
    ground = ig_scatter_nd(ground, cells, z, IG_UPDATE_MIN);
    return ig_mask_fill(ig_sub(top, ground), ig_lower(top, ground), 0);
}

/* Each thread has a grid of its own. */
static size_t canopy_loop(const loop_operands *on) {
    const i32 *p = on->in[0];
    i32 *grids = on->spare, *o = on->out;
    i64 count = EXTENT(0, 0), side = side_of(count / DENSITY), cells = side * side;
    i64 parts = LESSER(THREADS, MOST_GRIDS);
    SHARE()
    for (i64 part = 0; part < parts; part++) {
        i32 *grid = grids + 2 * cells * part;
        for (i64 c = 0; c < cells; c++) grid[2 * c] = INT32_MIN, grid[2 * c + 1] = INT32_MAX;
        for (i64 i = count * part / parts, end = count * (part + 1) / parts; i < end; i++) {
            i32 *cell = grid + 2 * (p[3 * i + 1] / CELL * side + p[3 * i] / CELL), z = p[3 * i + 2];
            cell[0] = GREATER(cell[0], z), cell[1] = LESSER(cell[1], z);
        }
    }
    SHARE()
    for (i64 row = 0; row < side; row++) {
        i32 *all = grids + 2 * row * side, *heights = o + row * side;
        for (i64 part = 1; part < parts; part++) {
            const i32 *more = all + 2 * cells * part;
            for (i64 c = 0; c < 2 * side; c += 2)
                all[c] = GREATER(all[c], more[c]), all[c + 1] = LESSER(all[c + 1], more[c + 1]);
        }
        for (i64 c = 0; c < side; c++)
            heights[c] = all[2 * c] < all[2 * c + 1] ? 0 : all[2 * c] - all[2 * c + 1];
    }
    return cells * sizeof *o;
}

static ig_dims vertices(int size) { return IG_DIMS(length(size) / 8, 3); }
static ig_dims influences(int size) { return IG_DIMS(length(size) / 8, INFLUENCES); }
static ig_dims matrices(int size UNUSED) { return IG_DIMS(BONES, 4, 4); }
static ig_dims terrain(int size) { return IG_DIMS((width(size) / 4) * (width(size) / 4), 3); }
static ig_dims triangle(int size UNUSED) { return IG_DIMS(1, 3); }
static ig_dims positions(int size) { return IG_DIMS(length(size) / 8, 2); }
static ig_dims route(int size UNUSED) { return IG_DIMS(LEGS + 1, 2); }
static ig_dims fence(int size UNUSED) { return IG_DIMS(CORNERS, 2); }
static ig_dims scan(int size) { return IG_DIMS(length(size) / 4, 3); }

const workload geometry[] = {
    {"skinning",
     skinning,
     {{IG_U8, vertices, 0},
      {IG_U8, influences, BONES},
      {IG_U8, influences, 0},
      {IG_U8, matrices, 0}},
     make_rig,
     skinning_loop},
    {"vertex_normals",
     vertex_normals,
     {{IG_U8, terrain, 0}, {IG_I32, triangle, 0}},
     make_mesh,
     vertex_normals_loop},
    {"route_distance",
     route_distance,
     {{IG_U8, positions, 0}, {IG_U8, route, 0}},
     make_route,
     route_distance_loop},
    {"geofence",
     geofence,
     {{IG_I32, positions, CITY}, {IG_I32, fence, 0}},
     make_fence,
     geofence_loop},
    {"canopy", canopy, {{IG_U32, scan, 0}}, make_scan, canopy_loop},
    {0},
};
