/* Makes the accumulators for integers of BITS bits. Sums and products need only unsigned ones. */
#define LANES IG_JOIN(IG_LANES, BITS)
#define PARTIAL ELEMENT
#define TOTAL ELEMENT

#define ELEMENT IG_UNSIGNED(BITS)

#define OP add
#define IDENTITY 0
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#define OP mul
#define IDENTITY 1
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#define OP minimum
#define IDENTITY (UINT64_MAX >> (64 - BITS))
#define BEATS lower
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#define OP maximum
#define IDENTITY 0
#define BEATS greater
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#undef ELEMENT
#define ELEMENT IG_SIGNED(BITS)

#define OP minimum
#define IDENTITY (INT64_MAX >> (64 - BITS))
#define BEATS lower
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#define OP maximum
#define IDENTITY (INT64_MIN >> (64 - BITS))
#define BEATS greater
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#undef ELEMENT
#undef TOTAL
#undef PARTIAL
#undef LANES
#undef BITS
