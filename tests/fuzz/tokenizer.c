/* Reads a tokenizer.json, which a zero byte and a text may follow. It encodes the text, and decodes
 * the ids and then the text's bytes as ids. */
#include "tokenizer.h"
#include "fuzz.h"

static void decode(tokenizer *t, int64_t id) {
  span text = tokenizer_decode(t, id);
  fuzz_require(utf8_valid_bytes(text) == text.size, "decoded text is valid UTF-8");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  span all = {(const char *)data, size_bytes};
  size_t end = strnlen(all.data, all.size);
  span text = span_part(all, end + (end < all.size), all.size);
  wk_scope *s = wk_scope_open();
  tokenizer *t = tokenizer_read(s, span_part(all, 0, end));
  if (t) {
    token_list ids = tokenizer_encode(s, t, text);
    for (int i = 0; i < ids.count; i++)
      decode(t, ids.values[i]);
    for (size_t i = 0; i < text.size; i++)
      decode(t, (unsigned char)text.data[i]);
    decode(t, END_OF_TEXT);
    free(ids.values);
  }
  tokenizer_destroy(t);
  wk_scope_close(s);
  return 0;
}
