/* Makes all the loops for one OP on one ELEMENT, and then forgets OP, IDENTITY and BEATS. */
// clang-format off
#ifdef LANES
#include "exec/cpu/interpreter/loops/accumulate/fold_integers.h"
#else
#include "exec/cpu/interpreter/loops/accumulate/fold_floats.h"
#endif
#include "exec/cpu/interpreter/loops/accumulate/fold_across.h"
#include "exec/cpu/interpreter/loops/accumulate/scan.h"
#ifdef BEATS
#include "exec/cpu/interpreter/loops/accumulate/find.h"
#endif
// clang-format on

#undef OP
#undef IDENTITY
#undef BEATS
