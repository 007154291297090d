/* ig_exchange, for the type of scaled.h. */
IG_FUNCTION ig_scaled ig_exchange_scaled(IG_LOCAL u64 *exchanged, ig_scaled value, int distance) {
#if IG_HAS_F64
    value.significand = ig_exchange_f64(exchanged, value.significand, distance);
#else
    value.significand = ig_exchange_f32(exchanged, value.significand, distance);
#endif
    value.exponent = (i64)ig_exchange_64(exchanged, (u64)value.exponent, distance);
    return value;
}
