/* Factorizations run on the host, in a LAPACK with 32-bit sizes that is opened at its first use:
 * the library that WICK_LAPACK names, else the one offered here, else Accelerate, OpenBLAS or the
 * system's. */
#ifndef WICK_LAPACK_H
#define WICK_LAPACK_H

#include <wick/types.h>

/* For a host program that ships a LAPACK of its own. `path` must stay valid. */
WK_API void wk_lapack_offer(const char *path);

#endif
