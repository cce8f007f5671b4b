/* The command's tokenizer by itself: tokenize TOKENIZER.json CASES.json. A case that is a string
 * gives a line of ids. One that is a list of ids gives a line with the text that each completes,
 * and then the rest, in hexadecimal with commas between. */
#include "tokenizer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static span slurp(wk_scope *s, wk_pool *pool, const char *path) {
  FILE *file = fopen(path, "rb");
  long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char *data = size < 0 ? NULL : wk_pool_alloc(s, pool, (size_t)size, 1);
  if (!data || fseek(file, 0, SEEK_SET) != 0 || (long)fread(data, 1, (size_t)size, file) != size)
    wk_fail(s, WK_ERROR_FILE, "cannot read %s", path);
  if (file) fclose(file);
  return wk_ok(s) ? (span){data, (size_t)size} : span_of("");
}

static void encode(wk_scope *s, const tokenizer *t, span text) {
  token_list ids = tokenizer_encode(s, t, text);
  for (int i = 0; i < ids.count; i++)
    printf("%" PRId64 " ", ids.values[i]);
  free(ids.values);
}

static void decode(tokenizer *t, const wk_json *ids) {
  for (int i = 0; i <= wk_json_count(ids); i++) {
    span text = tokenizer_decode(t, wk_json_int(wk_json_at(ids, i), END_OF_TEXT));
    if (i) putchar(',');
    for (size_t j = 0; j < text.size; j++)
      printf("%02x", (unsigned char)text.data[j]);
  }
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  wk_scope *s = wk_scope_open();
  wk_pool pool = {0};
  tokenizer *t = tokenizer_read(s, slurp(s, &pool, argv[1]));
  span written = slurp(s, &pool, argv[2]);
  const wk_json *cases = wk_json_parse(s, &pool, argv[2], written.data, written.size);
  for (int i = 0; i < wk_json_count(cases); i++) {
    if (wk_json_is(wk_json_at(cases, i), WK_JSON_STRING))
      encode(s, t, json_span(wk_json_at(cases, i)));
    else
      decode(t, wk_json_at(cases, i));
    putchar('\n');
  }
  fputs(wk_scope_message(s), stderr);
  int status = !wk_ok(s);
  tokenizer_destroy(t);
  wk_pool_free(&pool);
  wk_scope_close(s);
  return status;
}
