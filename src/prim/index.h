/* Gathers and scatters. */
#pragma once

#include "prim/arguments.h"
#include "prim/loop.h"

enum { WK_MAX_INDICES = 4 };

/* Moves elements between a dense operand and a table. At each place of the loop, the table's
 * offset is further moved along each axis by that axis's index, which is operand 2 + axis.
 * An index out of range moves nothing and is reported as `fault`, now or at the next wait. */
typedef enum wk_index_form { WK_GATHER, WK_SCATTER, WK_SCATTER_ADD } wk_index_form;
enum { WK_INDEX_DENSE, WK_INDEX_TABLE, WK_INDEX_FIRST };

typedef struct wk_axis {
  int64_t size, stride;
} wk_axis;

typedef struct wk_index_command {
  wk_loop loop;
  wk_index_form form;
  wk_axis axes[WK_MAX_INDICES];
  bool wraps; /* a negative index counts from the end */
  wk_status fault;
  const char *op; /* static text */
} wk_index_command;

void wk_fail_index(wk_scope *s, wk_status fault, const char *op, int64_t index, int64_t size);

/* What to index with. The tensors are int32 or int64, and broadcast to the dense operand. */
typedef struct wk_indexing {
  int count;
  wk_tensor *indices[WK_MAX_RANK];
  wk_axis axes[WK_MAX_RANK];
  bool wraps;
  wk_status fault;
} wk_indexing;

/* `table` has the sizes of `dense`, and stride 0 wherever an index does the moving. */
void wk_prim_index(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table,
                   wk_indexing *indexing);
