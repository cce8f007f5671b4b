#include "gpu/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(wk_variant) ==
                   offsetof(wk_variant, unused) + sizeof(((wk_variant *)0)->unused),
               "a variant has no padding");

static const char *compute_tag(wk_dtype dtype) {
  return wk_dtypes[wk_compute_dtype(dtype)].tag;
}

/* A kernel gets the helpers of its nodes' types. All but a map also get those of T, and of int64
 * for places. */
static void write_helpers(FILE *out, const wk_variant *variant) {
  static const wk_text *const by_class[] = {&wk_text_bool, &wk_text_integer, &wk_text_float,
                                            &wk_text_complex};
  const wk_expression *expression = &variant->expression;
  bool is_map = variant->kernel == &wk_text_map;
  bool used[WK_DTYPE_COUNT] = {false};
  used[WK_INT64] = used[wk_compute_dtype(variant->dtype)] = !is_map;
  bool is_special[WK_DTYPE_COUNT] = {false};
  for (int j = 0; j < expression->node_count; j++) {
    wk_dtype dtype = wk_compute_dtype(expression->nodes[j].dtype);
    const char *text = wk_formulas[expression->nodes[j].formula].text[wk_class_of(dtype)];
    used[dtype] = true;
    is_special[dtype] |= strstr(text, "SPECIAL(") != NULL;
  }
  for (wk_dtype dtype = WK_BOOL; dtype <= WK_COMPLEX128; dtype++)
    if (used[dtype])
      fprintf(out, "#define T %s\n%s%s%s#undef T\n", wk_dtypes[dtype].tag,
              by_class[wk_class_of(dtype)]->text, is_special[dtype] ? wk_text_special.text : "",
              is_map ? "" : wk_text_team.text);
}

static void write_nodes(FILE *out, const wk_expression *expression) {
  static const char *const parameters[] = {"", "T a", "T a, T b", "T a, T b, T c"};
  for (int j = 0; j < expression->node_count; j++) {
    const struct wk_node *node = &expression->nodes[j];
    const wk_formula_facts *formula = &wk_formulas[node->formula];
    fprintf(out, "#define S %s\n#define T %s\n", wk_dtypes[node->dtype].tag,
            compute_tag(node->dtype));
    fprintf(out, "INLINE %s %s_node%d(%s) { return %s; }\n#undef S\n#undef T\n",
            compute_tag(wk_formula_result(node->formula, node->dtype)), formula->name, j,
            parameters[formula->arity], formula->text[wk_class_of(node->dtype)]);
  }
}

static void write_inputs(FILE *out, const wk_variant *variant) {
  fputs("#define INPUTS(PACKED, SINGLE, CONSTANT, POSITION)", out);
  int slot = variant->first_slot;
  for (int i = 0; i < variant->expression.input_count; i++) {
    struct wk_input input = variant->expression.inputs[i];
    if (input.source == WK_SOURCE_GIVEN) continue;
    const char *kind = variant->singles >> i & 1 ? "SINGLE" : "PACKED";
    if (input.source != WK_SOURCE_MEMORY)
      kind = input.source == WK_SOURCE_CONSTANT ? "CONSTANT" : "POSITION";
    fprintf(out, " %s(%d, %d, %s)", kind, i, slot, wk_dtypes[input.dtype].tag);
    slot += input.source == WK_SOURCE_MEMORY;
  }
  fputs("\n", out);
}

static void write_value(FILE *out, const wk_expression *expression, int value, wk_dtype as) {
  fprintf(out, "CONVERT(%s, %s, v%d)", compute_tag(wk_expression_dtype(expression, value)),
          compute_tag(as), value);
}

static void write_evaluation(FILE *out, const wk_expression *expression) {
  fputs("#define EVALUATE(type)", out);
  for (int j = 0; j < expression->node_count; j++) {
    const struct wk_node *node = &expression->nodes[j];
    int value = WK_MAX_INPUTS + j;
    fprintf(out, " const %s v%d = %s_node%d(", compute_tag(wk_expression_dtype(expression, value)),
            value, wk_formulas[node->formula].name, j);
    for (int i = 0; i < wk_formulas[node->formula].arity; i++) {
      fputs(i ? ", " : "", out);
      write_value(out, expression, node->operands[i], node->dtype);
    }
    fputs(");", out);
  }
  fprintf(out, " const type result = CONVERT(%s, type, v%d);\n",
          compute_tag(wk_expression_dtype(expression, expression->result)), expression->result);
}

static void write_defines(FILE *out, const wk_variant *variant) {
  fprintf(out, "#define S %s\n#define T %s\n#define THREADS %d\n", wk_dtypes[variant->dtype].tag,
          compute_tag(variant->dtype), variant->threads);
  for (int i = 0; i < WK_COUNT(variant->defines) && variant->defines[i].name; i++) {
    const wk_define *define = &variant->defines[i];
    if (define->text)
      fprintf(out, "#define %s %s\n", define->name, define->text);
    else
      fprintf(out, "#define %s %" PRId64 "\n", define->name, define->number);
  }
}

static char *fail_to_write(wk_scope *s) {
  wk_fail(s, WK_ERROR_MEMORY, "out of host memory: cannot write a kernel's source");
  return NULL;
}

char *wk_variant_source(wk_scope *s, const wk_variant *variant, const wk_text *prelude) {
  char *source = NULL;
  size_t size_bytes = 0;
  FILE *out = open_memstream(&source, &size_bytes);
  if (!out) return fail_to_write(s);
  fprintf(out, "%s%s%s%s%s%s%s", prelude->text, wk_text_supplied.text, wk_text_types.text,
          wk_text_pool_args.text, wk_text_arguments.text, wk_text_launch_args.text,
          wk_text_common.text);
  write_helpers(out, variant);
  write_inputs(out, variant);
  if (variant->expression.input_count) {
    write_nodes(out, &variant->expression);
    write_evaluation(out, &variant->expression);
  }
  write_defines(out, variant);
  for (int i = 0; i < WK_COUNT(variant->parts); i++)
    if (variant->parts[i]) fputs(variant->parts[i]->text, out);
  fputs(variant->kernel->text, out);
  bool written = !ferror(out);
  if (fclose(out) == 0 && written && source) return source;
  free(source);
  return fail_to_write(s);
}

char *wk_user_source(wk_scope *s, const char *text, int threads, const wk_text *prelude) {
  char *source = NULL;
  int length =
      asprintf(&source, "%s%s%s#define THREADS %d\n#define T f32\n%s%s%s%s%s\n", prelude->text,
               wk_text_supplied.text, wk_text_types.text, threads, wk_text_float.text,
               wk_text_team.text, wk_text_user.text, WK_USER_TEXT_BEGINS, text);
  return length < 0 ? fail_to_write(s) : source;
}
