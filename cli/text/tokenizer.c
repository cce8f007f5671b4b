/* Encoding finds the added tokens, cuts what lies between them into words, and encodes each word.
 */
#include "tokenizer_parts.h"

#include <stdlib.h>
#include <string.h>

typedef struct stage {
  const tokenizer *t;
  int splitter; /* the next to apply */
  token_list *ids;
  deadline *due;
} stage;

static void encode_piece(wk_scope *s, void *context, span piece) {
  stage next = *(const stage *)context;
  if (!piece.size) return;
  if (next.splitter == next.t->splitter_count) {
    bpe_encode(s, next.t->words, piece, next.ids);
    return;
  }
  const splitter *by = &next.t->splitters[next.splitter++];
  char *spaced = by->adds_space && *piece.data != ' ' ? wk_host_alloc(s, piece.size + 1) : NULL;
  if (spaced) {
    *spaced = ' ';
    memcpy(spaced + 1, piece.data, piece.size);
    piece = (span){spaced, piece.size + 1};
  }
  if (by->cuts.code)
    pattern_split(s, by->cuts, next.due, piece, encode_piece, &next);
  else
    encode_piece(s, &next, piece);
  free(spaced);
}

/* Unicode's White_Space. */
static bool is_space_at(span text, size_t at) {
  int32_t c = utf8_next(text, &at);
  return (c >= '\t' && c <= '\r') || c == ' ' || c == 0x85 || c == 0xa0 || c == 0x1680 ||
         (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f ||
         c == 0x3000;
}

static size_t skip_spaces(span text, size_t at) {
  while (at < text.size && is_space_at(text, at))
    utf8_next(text, &at);
  return at;
}

static void encode_text(wk_scope *s, stage first, span text, bool is_late);

static void encode_gap(wk_scope *s, stage first, span gap, bool is_late) {
  if (is_late)
    encode_piece(s, &first, gap);
  else
    encode_text(s, first, gap, true);
}

static void encode_text(wk_scope *s, stage first, span text, bool is_late) {
  added_tokens sought = is_late ? first.t->late : first.t->early;
  size_t done = 0;
  size_t spaces_end = 0; /* kept, because tokens may be found among the spaces too */
  for (size_t at = 0; at < text.size && wk_ok(s);) {
    const added_token *found = added_token_at(sought, span_part(text, at, text.size));
    if (!found) {
      utf8_next(text, &at);
      continue;
    }
    size_t start = at;
    while (found->strips_left && start > done && is_space_at(text, utf8_previous(text, start)))
      start = utf8_previous(text, start);
    if (start > done) encode_gap(s, first, span_part(text, done, start), is_late);
    token_list_add(s, first.ids, found->id);
    done = at += found->text.size;
    if (found->strips_right)
      done = spaces_end = skip_spaces(text, at > spaces_end ? at : spaces_end);
  }
  encode_gap(s, first, span_part(text, done, text.size), is_late);
}

static void add_all(wk_scope *s, token_list *ids, token_list more) {
  for (int i = 0; i < more.count; i++)
    token_list_add(s, ids, more.values[i]);
}

token_list tokenizer_encode(wk_scope *s, const tokenizer *t, span text) {
  token_list ids = {0};
  if (utf8_valid_bytes(text) < text.size)
    wk_fail(s, WK_ERROR_VALUE, "the text is not valid UTF-8 at byte %zu", utf8_valid_bytes(text));
  if (!wk_ok(s)) return ids;
  add_all(s, &ids, t->before);
  deadline due = deadline_for(text);
  encode_text(s, (stage){t, 0, &ids, &due}, text, false);
  add_all(s, &ids, t->after);
  return ids;
}

span tokenizer_decode(tokenizer *t, int64_t id) {
  span bytes = {t->bytes, t->held_bytes};
  if (id >= 0 && id < t->id_count)
    bytes.size += bpe_unspell(t->spellings[id], t->bytes + bytes.size);
  size_t size = 0;
  size_t start = 0;
  for (size_t end = 0; start < bytes.size; start = end) {
    int32_t code = utf8_next(bytes, &end);
    if (code == UTF8_UNFINISHED && id != END_OF_TEXT) break;
    span character = code < 0 ? span_of(UTF8_REPLACEMENT) : span_part(bytes, start, end);
    memcpy(t->text + size, character.data, character.size);
    size += character.size;
  }
  t->held_bytes = bytes.size - start;
  memmove(t->bytes, t->bytes + start, t->held_bytes);
  return (span){t->text, size};
}
