/* What the files of workloads share. Each gives a list that ends in a row of NULL. */
#pragma once

#include "core/device.h"
#include "workloads.h"

#define ONE wk_scalar_int(1)
#define WORKLOAD(name)                                                                             \
  static wk_tensor *name(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *n)

/* clang-format off */
#define ROW(subject, run, dtype, ...) {#subject, #run " " #__VA_ARGS__, run, WK_##dtype, {__VA_ARGS__}}
/* clang-format on */

/* Whole numbers from 0 to `limit` less 1, so that sums are exact in any order. */
wk_tensor *numbers(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes, int64_t limit);

extern const workload maps_workloads[], reductions_workloads[], orders_workloads[],
    products_workloads[], linears_workloads[], attention_workloads[], convoys_workloads[],
    queue_workloads[];

/* formulas.c: as workload_at(), for each formula in each class of dtype. */
bool formula_workload_at(int index, workload *work);
