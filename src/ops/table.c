/* The rows' overloads, sorted by name. */
#include "ops/sparse.h"

#include "op_rows.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct wk_op {
  char name[72];
  const wk_row *row;
  wk_form form;
  bool is_derived, copies_view;
};

#define DECLARE(name) extern const wk_row wk_row_##name;
#define ADDRESS(name) &wk_row_##name,
WK_ALL_ROWS(DECLARE)
static const wk_row *const rows[] = {WK_ALL_ROWS(ADDRESS)};

#define DECLARE_SPARSE(name) wk_sparse_body wk_sparse_body_##name;
#define PAIR_SPARSE(name) {&wk_row_##name, wk_sparse_body_##name},
WK_ALL_SPARSE_BODIES(DECLARE_SPARSE)
static const struct {
  const wk_row *row;
  wk_sparse_body *body;
} sparse_bodies[] = {WK_ALL_SPARSE_BODIES(PAIR_SPARSE)};

static const struct {
  const wk_row *row;
  const char *names;
} synonyms[] = {
#define WK_SYNONYMS(name, names) {&wk_row_##name, names},
#include "ops/synonyms.def"
};

static wk_op ops[8 * WK_COUNT(rows)];
static int op_count;

static bool stem_ends_in(const char *name, const char *end) {
  size_t stem = strcspn(name, ".");
  return stem >= strlen(end) && strncmp(name + stem - strlen(end), end, strlen(end)) == 0;
}

/* Python's operators all end in underscores, and those that work in place start as __iand__ does.
 */
static bool is_in_place(const char *name) {
  return stem_ends_in(name, "__") ? name[2] == 'i' : stem_ends_in(name, "_");
}

static void add_overloads(const wk_row *row, const char *names, wk_form form, bool are_derived) {
  while (*names) {
    bool is_marked = *names == '~';
    names += is_marked;
    size_t length = strcspn(names, " ");
    assert(op_count < WK_COUNT(ops) && length < sizeof ops[0].name);
    wk_op *op = &ops[op_count++];
    memcpy(op->name, names, length);
    op->row = row;
    op->form = is_in_place(op->name) ? WK_FORM_IN_PLACE : form;
    op->is_derived = are_derived || is_marked;
    op->copies_view = row->effect == WK_ALIASES && stem_ends_in(op->name, "_copy");
    names += length + strspn(names + length, " ");
  }
}

static int by_name(const void *a, const void *b) {
  return strcmp(a, b);
}

static void build(void) {
  for (int i = 0; i < WK_COUNT(rows); i++) {
    add_overloads(rows[i], rows[i]->overloads, WK_FORM_FUNCTIONAL, false);
    add_overloads(rows[i], rows[i]->outs, WK_FORM_OUT, false);
  }
  for (int i = 0; i < WK_COUNT(synonyms); i++)
    add_overloads(synonyms[i].row, synonyms[i].names, WK_FORM_FUNCTIONAL, true);
  qsort(ops, (size_t)op_count, sizeof ops[0], by_name);
}

const wk_op *wk_op_at(int index) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, build);
  return index >= 0 && index < op_count ? &ops[index] : NULL;
}

const wk_op *wk_op_find(const char *name) {
  if (!name || !wk_op_at(0)) return NULL;
  return bsearch(name, ops, (size_t)op_count, sizeof ops[0], by_name);
}

const char *wk_op_name(const wk_op *op) {
  return op->name;
}

const char *wk_op_function(const wk_op *op) {
  return op->row->function;
}

wk_form wk_op_form(const wk_op *op) {
  return op->form;
}

bool wk_op_is_derived(const wk_op *op) {
  return op->is_derived;
}

const wk_row *wk_op_row(const wk_op *op) {
  return op->row;
}

bool wk_op_writes(const wk_op *op) {
  return op->row->effect == WK_MUTATES ||
         (op->form == WK_FORM_IN_PLACE && op->row->effect == WK_READS);
}

bool wk_op_may_alias(const wk_op *op) {
  return op->form == WK_FORM_IN_PLACE || (op->row->effect != WK_READS && !op->copies_view);
}

static bool is_unary(const wk_row *row) {
  for (int i = 1; i < row->argument_count; i++)
    if (row->arguments[i].kind <= WK_KIND_INDICES) return false;
  return row->arguments[0].demand == WK_DEMAND_OPERAND && row->result_count == 1;
}

wk_sparse_body *wk_sparse_body_of(const wk_row *row) {
  for (int i = 0; i < WK_COUNT(sparse_bodies); i++)
    if (sparse_bodies[i].row == row) return sparse_bodies[i].body;
  return is_unary(row) ? wk_sparse_unary : NULL;
}

bool wk_op_takes_sparse(const wk_op *op) {
  for (int i = 0; i < op->row->argument_count; i++)
    if (op->row->arguments[i].demand == WK_DEMAND_SPARSE) return true;
  return wk_sparse_body_of(op->row) != NULL;
}

int wk_op_result_count(const wk_op *op) {
  return op->row->result_count;
}

int wk_op_argument_count(const wk_op *op) {
  return op->row->argument_count;
}

const char *wk_op_argument_name(const wk_op *op, int index) {
  const char *name = op->row->arguments[index].name;
  return strcmp(name, "s_") == 0 ? "s" : name;
}

int wk_op_find_argument(const wk_op *op, const char *name) {
  for (int i = 0; i < op->row->argument_count; i++)
    if (strcmp(wk_op_argument_name(op, i), name) == 0) return i;
  return strcmp(name, "grad") == 0 ? wk_op_find_argument(op, "grad_output") : -1; /* as in 2.11 */
}

wk_kind wk_op_argument_kind(const wk_op *op, int index) {
  return op->row->arguments[index].kind;
}

/* None and the empty list are both the zeroed value. A list of 0 or 1 stands for all
 * its entries. */
wk_value wk_default_of(const wk_argument *argument) {
  wk_kind kind = argument->kind;
  const char *text = argument->fallback;
  wk_value value = {.scalar = {0}};
  if (strcmp(text, "None") == 0) return value;
  int64_t whole = strtoll(text, NULL, 10);
  if (kind == WK_KIND_SCALAR)
    value.scalar = strchr(text, '.') ? wk_scalar_float(strtod(text, NULL)) : wk_scalar_int(whole);
  static const int64_t entries[] = {0, 1};
  if (kind == WK_KIND_DIMS && *text != '[') value.dims = (wk_dims){&entries[whole != 0], 1};
  if (kind == WK_KIND_INT) value.integer = whole;
  if (kind == WK_KIND_FLOAT) value.real = strtod(text, NULL);
  if (kind == WK_KIND_BOOL) value.boolean = strcmp(text, "True") == 0;
  if (kind == WK_KIND_STRING) value.string = text;
  return value;
}

const char *wk_op_argument_default(const wk_op *op, int index, wk_value *value) {
  const wk_argument *argument = &op->row->arguments[index];
  if (!*argument->fallback) return NULL;
  if (value) *value = wk_default_of(argument);
  return argument->fallback;
}

void wk_op_call(wk_scope *s, const wk_op *op, const wk_value *arguments, wk_tensor *const *outs,
                wk_tensor **results) {
  if (!op) {
    results[0] = wk_fail(s, WK_ERROR_VALUE, "expected an op, got NULL");
    return;
  }
  if ((op->form == WK_FORM_OUT) != (outs != NULL))
    wk_fail(s, WK_ERROR_VALUE, "%s %s output tensors", op->name, outs ? "takes no" : "needs");
  if (op->form == WK_FORM_IN_PLACE && op->row->effect == WK_READS) outs = &arguments[0].tensor;
  wk_row_call(s, op->row, arguments, outs, op->form == WK_FORM_OUT, results);
  if (op->copies_view)
    results[0] = wk_to_copy(s, results[0], WK_DTYPE_NONE, NULL, false, WK_FORMAT_CONTIGUOUS);
}
