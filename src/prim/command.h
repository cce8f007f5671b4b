/* The primitives, as plain data. A backend runs these and knows no op. Each family's header has its
 * command, and the functions that make one from tensors.
 *
 * A command is never empty, and what it writes overlaps nothing that it reads, except that a map
 * may write an input's own elements. Scalars are in the command's compute type. */
#pragma once

#include "core/device.h"
#include "prim/attention.h"
#include "prim/convolution.h"
#include "prim/flat.h"
#include "prim/index.h"
#include "prim/linear.h"
#include "prim/map.h"
#include "prim/matmul.h"
#include "prim/order.h"
#include "prim/reduce.h"
#include "prim/rows.h"

/* Each primitive's name and the struct that describes it. */
#define WK_PRIMITIVES(X)                                                                           \
  X(map, wk_map_command)                                                                           \
  X(reduce, wk_reduce_command)                                                                     \
  X(select, wk_reduce_command)                                                                     \
  X(scan, wk_scan_command)                                                                         \
  X(sort, wk_sort_command)                                                                         \
  X(softmax, wk_softmax_command)                                                                   \
  X(norm, wk_norm_command)                                                                         \
  X(row_gradient, wk_row_gradient_command)                                                         \
  X(index, wk_index_command)                                                                       \
  X(matmul, wk_matmul_command)                                                                     \
  X(linear, wk_linear_command)                                                                     \
  X(convolution, wk_convolution_command)                                                           \
  X(filter_gradient, wk_convolution_command)                                                       \
  X(attention, wk_attention_command)                                                               \
  X(attention_gradient, wk_attention_gradient_command)                                             \
  X(flat, wk_flat_command)

#define WK_PRIMITIVE_ID(name, type) WK_PRIM_##name,
#define WK_PRIMITIVE_FIELD(name, type) type name;
typedef enum wk_primitive { WK_PRIMITIVES(WK_PRIMITIVE_ID) } wk_primitive;

struct wk_command {
  wk_primitive primitive;
  union {
    WK_PRIMITIVES(WK_PRIMITIVE_FIELD)
  };
};

const char *wk_primitive_name(wk_primitive primitive);

void wk_submit(wk_scope *s, wk_device *device, const wk_command *command);
