/* Reads a tokenizer.json. Whatever in it could change an id is followed or refused. */
#include "tokenizer_parts.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_BYTES = 1 << 26, MOST_TEMPLATE_TOKENS = 64 };

/* How ByteLevel cuts text into words. */
static const char words_pattern[] =
    "'(?:s|t|re|ve|m|ll|d)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

static bool is_type(const wk_json *part, const char *type) {
  return wk_json_equals(wk_json_get(part, "type"), type);
}

static void refuse(wk_scope *s, const char *role, const wk_json *part) {
  wk_fail(s, WK_ERROR_UNSUPPORTED,
          "wick reads byte-level BPE, and lacks this tokenizer's %s, %.80s", role,
          wk_json_text(wk_json_get(part, "type"), "which is unnamed"));
}

/* The pattern of a Digits or of a Split that keeps matches and gaps apart, or else nothing. */
static span pattern_of(const wk_json *part) {
  if (is_type(part, "Digits"))
    return span_of(json_flag(part, "individual_digits", false) ? "\\p{N}" : "\\p{N}+");
  if (!is_type(part, "Split") || !wk_json_equals(wk_json_get(part, "behavior"), "Isolated"))
    return (span){0};
  return json_span(wk_json_get(wk_json_get(part, "pattern"), "Regex"));
}

static void read_pre_tokenizer(wk_scope *s, tokenizer *t, const wk_json *part) {
  span source = pattern_of(part);
  if (is_type(part, "Sequence")) {
    const wk_json *parts = wk_json_get(part, "pretokenizers");
    for (int i = 0; i < wk_json_count(parts); i++)
      read_pre_tokenizer(s, t, wk_json_at(parts, i));
  } else if (t->is_byte_level || t->splitter_count == MOST_SPLITTERS) {
    refuse(s, "further pre-tokenizer", part);
  } else if (is_type(part, "ByteLevel")) {
    t->is_byte_level = true;
    t->splitters[t->splitter_count++] =
        (splitter){json_flag(part, "add_prefix_space", true),
                   json_flag(part, "use_regex", true) ? pattern_compile(s, span_of(words_pattern))
                                                      : (pattern){0}};
  } else if (source.size) {
    t->splitters[t->splitter_count++].cuts = pattern_compile(s, source);
  } else if (wk_json_is_set(part)) {
    refuse(s, "pre-tokenizer", part);
  }
}

static void read_template(wk_scope *s, tokenizer *t, const wk_json *part) {
  const wk_json *pieces = wk_json_get(part, "single");
  int text_count = 0;
  for (int i = 0; i < wk_json_count(pieces) && wk_ok(s); i++) {
    const wk_json *special = wk_json_get(wk_json_at(pieces, i), "SpecialToken");
    const char *name = wk_json_text(wk_json_get(special, "id"), "");
    const wk_json *ids = wk_json_get(wk_json_get(wk_json_get(part, "special_tokens"), name), "ids");
    if (special && !ids)
      wk_fail(s, WK_ERROR_FILE, "tokenizer.json is damaged: \"%.80s\" has no id", name);
    text_count += !special;
    for (int j = 0; j < wk_json_count(ids); j++)
      token_list_add(s, text_count ? &t->after : &t->before, read_id(s, wk_json_at(ids, j)));
    if (i > MOST_TEMPLATE_TOKENS || t->before.count + t->after.count > MOST_TEMPLATE_TOKENS)
      wk_fail(s, WK_ERROR_FILE, "tokenizer.json puts more than %d tokens around each text",
              MOST_TEMPLATE_TOKENS);
  }
  if (text_count != 1) refuse(s, "post-processor", part);
}

static void read_post_processor(wk_scope *s, tokenizer *t, const wk_json *part) {
  if (is_type(part, "Sequence")) {
    const wk_json *parts = wk_json_get(part, "processors");
    for (int i = 0; i < wk_json_count(parts); i++)
      read_post_processor(s, t, wk_json_at(parts, i));
  } else if (is_type(part, "TemplateProcessing") && !t->before.count && !t->after.count) {
    read_template(s, t, part);
  } else if (wk_json_is_set(part) && !is_type(part, "ByteLevel")) {
    refuse(s, "post-processor", part);
  }
}

static int64_t greatest_id(wk_scope *s, const wk_json *vocabulary, const wk_json *added) {
  int64_t greatest = 0;
  for (int i = 0; i < wk_json_count(vocabulary); i++)
    greatest = wk_greater(greatest, read_id(s, wk_json_at(vocabulary, i)));
  for (int i = 0; i < wk_json_count(added); i++)
    greatest = wk_greater(greatest, read_id(s, wk_json_get(wk_json_at(added, i), "id")));
  return greatest;
}

static void list_spellings(wk_scope *s, tokenizer *t, const wk_json *vocabulary,
                           const wk_json *added) {
  if (!wk_ok(s)) return;
  t->id_count = greatest_id(s, vocabulary, added) + 1;
  t->spellings = wk_pool_alloc(s, &t->pool, (size_t)t->id_count, sizeof(span));
  if (!t->spellings) return;
  for (int i = 0; i < wk_json_count(vocabulary); i++)
    t->spellings[read_id(s, wk_json_at(vocabulary, i))] = json_span(wk_json_key(vocabulary, i));
  for (int i = 0; i < wk_json_count(added); i++) {
    const wk_json *token = wk_json_at(added, i);
    t->spellings[read_id(s, wk_json_get(token, "id"))] =
        json_flag(token, "special", false) ? (span){0} : json_span(wk_json_get(token, "content"));
  }
}

static void make_room_to_decode(wk_scope *s, tokenizer *t) {
  enum { MOST_HELD_BYTES = 3 };
  size_t longest = 0;
  for (int64_t id = 0; id < t->id_count && wk_ok(s); id++)
    if (t->spellings[id].size > longest) longest = t->spellings[id].size;
  t->bytes = wk_pool_alloc(s, &t->pool, MOST_HELD_BYTES + longest, 1);
  t->text = wk_pool_alloc(s, &t->pool, MOST_HELD_BYTES + longest, strlen(UTF8_REPLACEMENT));
}

static void read_parts(wk_scope *s, tokenizer *t, const wk_json *root) {
  const wk_json *model = wk_json_get(root, "model");
  const wk_json *normalizer = wk_json_get(root, "normalizer");
  const wk_json *decoder = wk_json_get(root, "decoder");
  const wk_json *added = wk_json_get(root, "added_tokens");
  if (!wk_json_is(model, WK_JSON_OBJECT))
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json is damaged: it has no model");

  /* The oldest files do not name their model's type. */
  if (!is_type(model, "BPE") && !wk_json_get(model, "merges")) refuse(s, "model", model);
  if (wk_json_is_set(normalizer)) refuse(s, "normalizer", normalizer);
  read_pre_tokenizer(s, t, wk_json_get(root, "pre_tokenizer"));
  if (!t->is_byte_level)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "wick reads byte-level BPE, and this BPE is of characters");
  if (wk_json_is_set(decoder) && !is_type(decoder, "ByteLevel")) refuse(s, "decoder", decoder);
  read_post_processor(s, t, wk_json_get(root, "post_processor"));
  t->early = added_tokens_read(s, &t->pool, added, false);
  t->late = added_tokens_read(s, &t->pool, added, true);
  t->words = bpe_read(s, &t->pool, model);
  list_spellings(s, t, wk_json_get(model, "vocab"), added);
  make_room_to_decode(s, t);
}

tokenizer *tokenizer_read(wk_scope *s, span json) {
  if (json.size > MOST_FILE_BYTES)
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json has %zu bytes, and the limit is %d", json.size,
            MOST_FILE_BYTES);
  tokenizer *t = wk_host_alloc(s, sizeof *t);
  if (t) read_parts(s, t, wk_json_parse(s, &t->pool, "tokenizer.json", json.data, json.size));
  if (wk_ok(s)) return t;
  tokenizer_destroy(t);
  return NULL;
}

void tokenizer_destroy(tokenizer *t) {
  if (!t) return;
  for (int i = 0; i < t->splitter_count; i++)
    pattern_free(t->splitters[i].cuts);
  free(t->before.values);
  free(t->after.values);
  wk_pool_free(&t->pool);
  free(t);
}
