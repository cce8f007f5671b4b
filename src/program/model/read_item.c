/* Arguments, and descriptions of tensors. */
#include "program/model/reader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { STRIDED = 7 };

bool wk_reader_check(wk_reader *r, bool holds, const char *what, const char *name) {
  if (!holds) wk_fail(r->s, WK_ERROR_VALUE, "the .pt2 file is damaged: %s %s", what, name);
  return wk_ok(r->s);
}

const wk_json *wk_variant(const wk_json *json, const char **tag) {
  *tag = wk_json_text(wk_json_key(json, 0), "");
  return **tag ? wk_json_at(json, 0) : NULL;
}

wk_dtype wk_read_dtype(wk_reader *r, const wk_json *json) {
  static const wk_dtype dtypes[] = {
      [1] = WK_UINT8,      [2] = WK_INT8,        [3] = WK_INT16,   [4] = WK_INT32,
      [5] = WK_INT64,      [6] = WK_FLOAT16,     [7] = WK_FLOAT32, [8] = WK_FLOAT64,
      [10] = WK_COMPLEX64, [11] = WK_COMPLEX128, [12] = WK_BOOL,   [13] = WK_BFLOAT16};
  int64_t code = wk_json_int(json, 0);
  if (code > 0 && code < WK_COUNT(dtypes) && dtypes[code]) return dtypes[code];
  wk_fail(r->s, WK_ERROR_UNSUPPORTED,
          "the model uses a dtype that wick lacks, the schema's number %lld. It has no float8, "
          "complex32 or unsigned integer wider than 8 bits",
          (long long)code);
  return WK_DTYPE_NONE;
}

const char *wk_argument_name(const wk_json *argument) {
  const char *tag = NULL;
  const wk_json *inner = wk_variant(argument, &tag);
  return wk_json_text(wk_json_get(inner, strcmp(tag, "as_tensor") == 0 ? "name" : "as_name"), NULL);
}

static wk_item named(wk_reader *r, const wk_listing *listing, const wk_json *name) {
  int value = wk_names_get(&listing->values, wk_json_text(name, NULL));
  wk_reader_check(r, value >= 0, "nothing makes the value", wk_json_text(name, "with no name"));
  return wk_item_of(value);
}

static double real_of(wk_reader *r, const wk_json *json) {
  if (wk_json_equals(json, "NaN")) return NAN;
  if (wk_json_equals(json, "Infinity")) return INFINITY;
  if (wk_json_equals(json, "-Infinity")) return -INFINITY;
  wk_reader_check(r, wk_json_is(json, WK_JSON_INT) || wk_json_is(json, WK_JSON_REAL),
                  "a float is not", "a number");
  return wk_json_real(json, 0);
}

/* An integer beyond an int64 is only ever an operand of floats. */
static wk_item integer_of(wk_reader *r, const wk_json *json) {
  return wk_item_number(wk_json_is(json, WK_JSON_INT) ? wk_scalar_int(json->integer)
                                                      : wk_scalar_float(real_of(r, json)));
}

static wk_item format_of(wk_reader *r, const wk_json *json) {
  static const wk_format formats[] = {WK_FORMAT_NONE, WK_FORMAT_CONTIGUOUS, WK_FORMAT_CHANNELS_LAST,
                                      WK_FORMAT_CHANNELS_LAST_3D, WK_FORMAT_PRESERVE};
  int64_t code = wk_json_int(json, 0);
  bool is_known = code > 0 && code < WK_COUNT(formats);
  wk_reader_check(r, is_known, "it has an unknown", "memory format");
  return (wk_item){WK_ITEM_FORMAT, .format = formats[is_known ? code : 0]};
}

static bool is(const char *tag, const char *kind) {
  return strncmp(tag, "as_", 3) == 0 && strcmp(tag + 3, kind) == 0;
}

/* What may stand in a list. */
static bool read_plain(wk_reader *r, const wk_listing *listing, const char *tag,
                       const wk_json *json, wk_item *item) {
  if (strncmp(tag, "as_sym_", 7) == 0 || is(tag, "optional_tensor")) json = wk_variant(json, &tag);
  if (is(tag, "none"))
    *item = (wk_item){WK_ITEM_NONE};
  else if (is(tag, "tensor"))
    *item = named(r, listing, wk_json_get(json, "name"));
  else if (is(tag, "name"))
    *item = named(r, listing, json);
  else if (is(tag, "int"))
    *item = integer_of(r, json);
  else if (is(tag, "float"))
    *item = wk_item_number(wk_scalar_float(real_of(r, json)));
  else if (is(tag, "bool"))
    *item = wk_item_number(wk_scalar_bool(wk_json_bool(json, false)));
  else
    return false;
  return true;
}

/* The tag of a list is that of its entries and an "s". */
static bool read_list(wk_reader *r, const wk_listing *listing, const char *tag, const wk_json *json,
                      wk_item *list) {
  char each[32];
  snprintf(each, sizeof each, "%.*s", (int)strlen(tag) - 1, tag);
  int count = wk_json_count(json);
  wk_item *items = wk_pool_alloc(r->s, r->pool, (size_t)count, sizeof *items);
  if (!items) return true;
  *list = (wk_item){WK_ITEM_LIST, count, .items = items};
  for (int i = 0; i < count; i++)
    if (!read_plain(r, listing, each, wk_json_at(json, i), &items[i])) return false;
  return true;
}

wk_item wk_read_item(wk_reader *r, const wk_listing *listing, const wk_json *argument) {
  const char *tag = NULL;
  const wk_json *json = wk_variant(argument, &tag);
  wk_item item = {WK_ITEM_NONE};
  if (read_plain(r, listing, tag, json, &item)) return item;
  if (wk_json_is(json, WK_JSON_ARRAY) && read_list(r, listing, tag, json, &item)) return item;
  if (is(tag, "complex"))
    return wk_item_number(wk_scalar_complex(real_of(r, wk_json_get(json, "real")),
                                            real_of(r, wk_json_get(json, "imag"))));
  if (is(tag, "string"))
    return (wk_item){WK_ITEM_TEXT, .text = wk_pool_text(r->s, r->pool, wk_json_text(json, ""))};
  if (is(tag, "scalar_type")) return (wk_item){WK_ITEM_DTYPE, .dtype = wk_read_dtype(r, json)};
  if (is(tag, "memory_format")) return format_of(r, json);
  if (is(tag, "device")) return (wk_item){WK_ITEM_DEVICE};
  if (is(tag, "layout") && wk_json_int(json, 0) == STRIDED) return (wk_item){WK_ITEM_NONE};
  wk_fail(r->s, WK_ERROR_UNSUPPORTED, "the model has a kind of argument that wick lacks: %s",
          is(tag, "layout") ? "a layout that is not strided" : tag);
  return (wk_item){WK_ITEM_NONE};
}

static int word_of(wk_reader *r, const char *text) {
  return wk_names_enter(r->s, &r->scratch, &r->words, text);
}

const wk_json *wk_read_dims(wk_reader *r, const wk_json *meta, const char *key) {
  const wk_json *json = wk_json_get(meta, key);
  int count = wk_json_count(json);
  if (count > WK_MAX_RANK)
    wk_fail(r->s, WK_ERROR_UNSUPPORTED,
            "the model has a tensor of %d dimensions, and %d is the most", count, WK_MAX_RANK);
  return wk_ok(r->s) ? json : NULL;
}

static wk_dims read_sizes(wk_reader *r, const wk_json *json) {
  int count = wk_json_count(json);
  int64_t *sizes = wk_pool_alloc(r->s, r->pool, (size_t)count, sizeof *sizes);
  for (int d = 0; sizes && d < count; d++) {
    const wk_json *size = wk_json_at(json, d);
    const wk_json *formula = wk_json_get(wk_json_get(size, "as_expr"), "expr_str");
    sizes[d] = wk_json_int(wk_json_get(size, "as_int"), -1);
    if (sizes[d] < 0) sizes[d] = -1 - word_of(r, wk_json_text(formula, ""));
  }
  return (wk_dims){sizes, sizes ? count : 0};
}

/* What a SymInt was for the export's sample inputs, or -1. */
static int64_t sample_of(const wk_json *list, int index) {
  const wk_json *json = wk_json_at(list, index);
  const wk_json *hint = wk_json_get(wk_json_get(json, "as_expr"), "hint");
  return wk_json_int(wk_json_get(hint ? hint : json, "as_int"), -1);
}

static wk_dims read_order(wk_reader *r, const wk_json *sizes, const wk_json *strides) {
  int rank = wk_json_count(sizes);
  int64_t *order = wk_pool_alloc(r->s, r->pool, (size_t)rank, sizeof *order);
  unsigned taken = 0;
  int64_t reach = 1;
  for (int place = rank - 1; order && place >= 0; place--) {
    int d = rank - 1;
    while (d >= 0 &&
           (taken >> d & 1 || (sample_of(sizes, d) != 1 && sample_of(strides, d) != reach)))
      d--;
    if (d < 0 || sample_of(sizes, d) < 1 ||
        __builtin_mul_overflow(reach, sample_of(sizes, d), &reach))
      return WK_NO_DIMS;
    taken |= 1U << d;
    order[place] = d;
  }
  return (wk_dims){order, order ? rank : 0};
}

wk_facts wk_read_facts(wk_reader *r, const wk_json *meta) {
  wk_facts facts = {WK_DTYPE_NONE};
  if (!meta) return facts;
  facts.dtype = wk_read_dtype(r, wk_json_get(meta, "dtype"));
  facts.device = word_of(r, wk_json_text(wk_json_get(wk_json_get(meta, "device"), "type"), ""));
  const wk_json *sizes = wk_read_dims(r, meta, "sizes");
  const wk_json *strides = wk_read_dims(r, meta, "strides");
  facts.sizes = read_sizes(r, sizes);
  facts.strides = read_sizes(r, strides);
  facts.order = read_order(r, sizes, strides);
  return facts;
}
