/* Products on one thread, which matmul, convolution and attention are built from. */
#pragma once

#include "cpu/cpu.h"
#include "cpu/product_loops.h"

/* How much of k is packed at a time, so that it stays in the second-level cache. */
static inline int64_t wk_cpu_slice_depth(wk_dtype dtype) {
  return wk_is_complex(dtype) ? 256 : 512;
}

static inline const wk_product_loops_of *wk_product_loops_for(wk_dtype dtype) {
  return WK_LOOPS(wk_product_loops)->of[dtype];
}

/* Equal parts of `size` that are at most `most`, and a multiple of `unit` unless there is one. */
int64_t wk_even_part(int64_t size, int64_t most, int64_t unit);

/* `count` matrices of results, cut into blocks that keep every thread busy. */
typedef struct wk_blocks {
  int64_t rows, columns; /* of a block */
  int64_t down, across;  /* the blocks of a matrix */
} wk_blocks;

wk_blocks wk_cpu_blocks(wk_dtype dtype, int64_t count, int64_t m, int64_t n);

/* Work space is laid out before there is any: each of these reserves the next part of `*bytes`, and
 * gives its start. Sums get room for whole panels, and `row` is their stride. */
int64_t wk_reserve(int64_t *bytes, wk_dtype dtype, int64_t count);
int64_t wk_reserve_packed(int64_t *bytes, wk_dtype dtype, int64_t depth, int64_t columns);
int64_t wk_reserve_sums(int64_t *bytes, wk_dtype dtype, int64_t rows, int64_t columns,
                        int64_t *row);

/* Whether results can be summed where they belong, which saves a pass over them. */
bool wk_holds_sums(wk_array out, int64_t columns);

/* sums = a @ b, or the sums are added to, for at most a band of `a`: `depth` adjacent columns in
 * the compute type. */
void wk_cpu_multiply(wk_array sums, wk_array a, int64_t rows, int64_t depth, wk_packed b,
                     bool adds);

/* With so few rows a product is bound by reading `b`, and packing it would not pay. */
bool wk_cpu_is_thin(int64_t m, wk_array b);

/* sums += a @ b, for adjacent columns of `a` in the compute type, and a `b` with a stride of 1. */
void wk_cpu_multiply_thin(wk_array sums, wk_array a, wk_array b, int64_t m, int64_t n, int64_t k);

static inline wk_array wk_array_of(wk_matrix matrix) {
  char *data = matrix.at.buffer ? wk_address(matrix.at, 0) : NULL;
  return (wk_array){data, matrix.at.dtype, matrix.row, matrix.column};
}

/* Fills a patch of `out` from the epilogue, whose given inputs are the `products`. */
void wk_cpu_epilogue(const wk_epilogue *epilogue, wk_matrix out, wk_patch patch,
                     const wk_array *products);
