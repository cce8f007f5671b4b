#include "added_tokens.h"

#include <stdlib.h>

enum { MOST_TOKEN_BYTES = 1024 };

static size_t shared_bytes(span a, span b) {
  size_t count = 0;
  while (count < a.size && count < b.size && a.data[count] == b.data[count])
    count++;
  return count;
}

static int compare_texts(span a, span b) {
  int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* Of two with one text the lower id comes last, and is the one that is found. */
static int compare_tokens(const void *first, const void *second) {
  const added_token *a = first;
  const added_token *b = second;
  int order = compare_texts(a->text, b->text);
  return order ? order : b->id - a->id;
}

static added_token read_token(wk_scope *s, const wk_json *token, int index) {
  span text = json_span(wk_json_get(token, "content"));
  if (!text.size || utf8_valid_bytes(text) < text.size)
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json is damaged: added token %d has no text", index);
  if (text.size > MOST_TOKEN_BYTES)
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json has an added token of %zu bytes, and the limit is %d",
            text.size, MOST_TOKEN_BYTES);
  if (json_flag(token, "single_word", false))
    wk_fail(s, WK_ERROR_UNSUPPORTED, "wick lacks tokens that match only whole words, as \"%.80s\"",
            text.data);
  return (added_token){text, read_id(s, wk_json_get(token, "id")),
                       json_flag(token, "lstrip", false), json_flag(token, "rstrip", false)};
}

added_tokens added_tokens_read(wk_scope *s, wk_pool *pool, const wk_json *list,
                               bool is_normalized) {
  added_tokens tokens = {wk_pool_alloc(s, pool, (size_t)wk_json_count(list), sizeof(added_token))};
  for (int i = 0; i < wk_json_count(list) && wk_ok(s); i++)
    if (json_flag(wk_json_at(list, i), "normalized", false) == is_normalized)
      tokens.items[tokens.count++] = read_token(s, wk_json_at(list, i), i);
  if (wk_ok(s)) qsort(tokens.items, (size_t)tokens.count, sizeof(added_token), compare_tokens);
  return tokens;
}

static const added_token *last_up_to(added_tokens tokens, span text) {
  int low = 0;
  for (int high = tokens.count; low < high;) {
    int middle = low + (high - low) / 2;
    if (compare_texts(tokens.items[middle].text, text) <= 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low ? &tokens.items[low - 1] : NULL;
}

/* Whatever lies between a text and one of its prefixes starts with that prefix too. So if the
 * nearest token is no prefix, the one that is sought ends within what the two share. */
const added_token *added_token_at(added_tokens tokens, span text) {
  for (const added_token *nearest = NULL; text.size && (nearest = last_up_to(tokens, text));) {
    text.size = shared_bytes(nearest->text, text);
    if (text.size == nearest->text.size) return nearest;
  }
  return NULL;
}
