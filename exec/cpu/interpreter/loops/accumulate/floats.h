/* Makes the accumulators for the float type ELEMENT. Products are in ../products.c. */
#define TOTAL ELEMENT

#define OP minimum
#define IDENTITY APPLY(infinity, ELEMENT, )
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#define OP maximum
#define IDENTITY (-APPLY(infinity, ELEMENT, ))
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#define OP add
#define IDENTITY 0
#include "exec/cpu/interpreter/loops/accumulate/accumulator.h"

#define OP add
#include "exec/cpu/interpreter/loops/accumulate/sum_floats.h"

#undef OP
#undef TOTAL
#undef ELEMENT
