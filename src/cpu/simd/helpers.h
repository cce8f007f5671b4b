/* The helpers of T. */

#if T_CLASS == BOOL_CLASS
#include "prim/kernels/bool.h"
#elif T_CLASS == INTEGER_CLASS
#include "prim/kernels/integer.h"
#elif T_CLASS == FLOAT_CLASS
#include "prim/kernels/float.h"
#include "prim/kernels/special.h"
#else
#include "prim/kernels/complex.h"
#endif
