/* One op on many sets of arguments. */
#include "ops/ops.h"
#include "prim/convoy.h"

/* Other ops gain nothing from a convoy, and may read memory behind its back. */
static bool suits_convoy(const wk_row *row) {
  extern const wk_row wk_row_copy_, wk_row_zero_, wk_row_fill_, wk_row_to_copy, wk_row_amax,
      wk_row_linalg_vector_norm;
  const wk_row *const others[] = {&wk_row_copy_,   &wk_row_zero_, &wk_row_fill_,
                                  &wk_row_to_copy, &wk_row_amax,  &wk_row_linalg_vector_norm};
  for (int i = 0; i < WK_COUNT(others); i++)
    if (row == others[i]) return true;
  return row->arguments[0].demand == WK_DEMAND_OPERAND;
}

void wk_op_call_each(wk_scope *s, const wk_op *op, int count, const wk_value *arguments,
                     wk_tensor **results) {
  if (!op) wk_fail(s, WK_ERROR_VALUE, "expected an op, got NULL");
  if (count < 0) wk_fail(s, WK_ERROR_VALUE, "expected a count of calls, got %d", count);
  if (!op) return;
  const wk_row *row = wk_op_row(op);
  wk_convoy convoy;
  if (suits_convoy(row)) wk_convoy_open(s, &convoy);
  for (int64_t i = 0; i < count; i++)
    wk_op_call(s, op, arguments + i * row->argument_count, NULL, results + i * row->result_count);
  wk_convoy_close(s, &convoy);
}
