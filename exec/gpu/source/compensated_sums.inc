/* A float sum with a second float for what its roundings lost, by Knuth's two-sum. Once the sum is
 * not finite, neither is `lost`, which is then ignored. */
#define IG_DEFINE_COMPENSATED_SUM(real)                                                            \
    IG_FUNCTION void ig_add_compensated_##real(real *sum, real *lost, real term) {                 \
        const real rounded = *sum + term, taken = rounded - *sum;                                  \
        *lost += (*sum - (rounded - taken)) + (term - taken);                                      \
        *sum = rounded;                                                                            \
    }                                                                                              \
    IG_FUNCTION real ig_restore_##real(real sum, real lost) {                                      \
        return lost != 0 && lost - lost == 0 ? sum + lost : sum;                                   \
    }

IG_DEFINE_COMPENSATED_SUM(f32)
#if IG_HAS_F64
IG_DEFINE_COMPENSATED_SUM(f64)
#endif
