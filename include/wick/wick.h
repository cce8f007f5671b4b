/* wick: PyTorch's operators on any GPU, from C. Include this header, and for AOTInductor's
 * packages also <wick/aoti.h>, which belongs to another library.
 *
 * The API is what these headers declare. Any other symbol, and any name that ends in _ and is no
 * op, is private. */
#ifndef WICK_WICK_H
#define WICK_WICK_H

#include <wick/call.h>    /* the op table, and calls by name */
#include <wick/device.h>  /* drivers, devices, memory and random state */
#include <wick/event.h>   /* places in a queue, to wait for and to time */
#include <wick/kernel.h>  /* kernels of your own */
#include <wick/lapack.h>  /* where factorizations run */
#include <wick/ops.h>     /* one typed function for each row of the op table */
#include <wick/program.h> /* exported models */
#include <wick/scope.h>   /* ownership and errors */
#include <wick/shader.h>  /* kernels in Metal's own language */
#include <wick/tensor.h>  /* tensors */
#include <wick/types.h>   /* dtypes, scalars and lists */

#endif
