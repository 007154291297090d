/* Makes the folds of both signs of ELEMENT_BITS into an unsigned TOTAL, by way of PARTIAL_BITS. */
#define OP add
#define IDENTITY 0

#define ELEMENT IG_UNSIGNED(ELEMENT_BITS)
#define PARTIAL IG_UNSIGNED(PARTIAL_BITS)
#include "exec/cpu/interpreter/loops/accumulate/fold_across.h"
#include "exec/cpu/interpreter/loops/accumulate/fold_integers.h"
#undef ELEMENT
#undef PARTIAL

/* A partial total that is extended needs the elements' sign. */
#define ELEMENT IG_SIGNED(ELEMENT_BITS)
#if PARTIAL_BITS == 32
#define PARTIAL i32
#else
#define PARTIAL TOTAL
#endif
#include "exec/cpu/interpreter/loops/accumulate/fold_across.h"
#include "exec/cpu/interpreter/loops/accumulate/fold_integers.h"
#undef ELEMENT
#undef PARTIAL

#undef OP
#undef IDENTITY
#undef ELEMENT_BITS
#undef PARTIAL_BITS
#undef TOTAL
