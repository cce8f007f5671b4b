#include "program/model/builtins.h"

#include "ops/ops.h"

#include <string.h>

const wk_builtin *wk_builtin_find(const char *target) {
  const wk_builtin *tables[] = {wk_number_builtins, wk_list_builtins, wk_fused_builtins};
  for (int i = 0; i < WK_COUNT(tables); i++)
    for (const wk_builtin *builtin = tables[i]; builtin->target; builtin++)
      if (strcmp(builtin->target, target) == 0) return builtin;
  return NULL;
}

static void complete(wk_scope *s, const wk_argument *parameter, wk_value *value,
                     wk_device *device) {
  bool is_optional = strcmp(parameter->fallback, "None") == 0;
  if (parameter->kind == WK_KIND_SCALAR && !value->scalar.dtype && !is_optional)
    wk_fail(s, WK_ERROR_VALUE, "`%s` must be given", parameter->name);
  for (int i = 0; parameter->kind == WK_KIND_TENSORS && i < value->tensors.count; i++)
    wk_check_layout(s, value->tensors.values[i], parameter->name, false);
  if (parameter->kind != WK_KIND_TENSOR || (is_optional && !value->tensor)) return;
  bool may_be_sparse = parameter->demand == WK_DEMAND_NOTHING;
  bool is_sparse = may_be_sparse && value->tensor && wk_is_sparse(value->tensor);
  if (wk_check_layout(s, value->tensor, parameter->name, is_sparse) &&
      parameter->demand == WK_DEMAND_MEMORY)
    value->tensor = wk_place(s, value->tensor, device);
}

void wk_builtin_call(wk_scope *s, const wk_call *call) {
  const wk_argument *parameters = call->builtin->parameters;
  wk_value arguments[WK_COUNT(call->builtin->parameters)];
  wk_call completed = *call;
  completed.arguments = arguments;
  for (int i = 0; parameters[i].name && wk_ok(s); i++) {
    arguments[i] = call->arguments[i];
    complete(s, &parameters[i], &arguments[i], call->device);
  }
  if (wk_ok(s)) call->builtin->run(s, &completed);
}
