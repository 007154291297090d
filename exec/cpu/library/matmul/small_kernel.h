/* Template: defines the small_kernel NAME for the type LANE, and then forgets both. */

static void NAME(const problem *sizes, int64_t count, const char *lefts, const char *rights,
                 char *to) {
    typedef LANE lane;
    typedef lane lanes __attribute__((vector_size(COLUMNS_AT_ONCE * sizeof(lane)),
                                      aligned(sizeof(lane)), may_alias));
    int64_t rows = sizes->rows, depth = sizes->depth, columns = sizes->columns;
    const lane *left = (const void *)lefts;
    const lane *right = (const void *)rights;
    lane *sums = (void *)to;
    for (int64_t matrix = 0; matrix < count; matrix++, right += depth * columns) {
        for (int64_t row = 0; row < rows; row++, left += depth, sums += columns) {
            for (int64_t column = 0; column < columns; column += COLUMNS_AT_ONCE) {
                lanes total = {0};
                for (int64_t level = 0; level < depth; level++)
                    total += left[level] * *(const lanes *)&right[level * columns + column];
                *(lanes *)&sums[column] = total;
            }
        }
    }
}

#undef NAME
#undef LANE
