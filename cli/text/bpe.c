#include "bpe.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { BYTE_COUNT = 256, NONE = -1 };

typedef struct entry {
  const char *text; /* NULL in a free slot */
  int size, id;
} entry;

typedef struct merge {
  int left, right, joined;
  int rank; /* from 1, and 0 in a free slot */
} merge;

/* Both tables are hashed, at most half full, and a power of two long. */
struct bpe {
  entry *entries;
  merge *merges;
  size_t entry_mask, merge_mask;
  uint64_t salt; /* random, so that no file can make its keys collide */
  int byte_ids[BYTE_COUNT];
  bool prefers_whole_words;
};

void token_list_add(wk_scope *s, token_list *list, int64_t id) {
  list->values = wk_host_grow(s, list->values, list->count, sizeof id);
  if (wk_ok(s)) list->values[list->count++] = id;
}

/* A printable byte of Latin-1 is its own letter. The others follow in order from U+0100. */
static int letter_of(int byte) {
  if (byte <= ' ') return 0x100 + byte;
  if (byte >= 0x7f && byte <= 0xa0) return 0x121 + byte - 0x7f;
  return byte == 0xad ? 0x143 : byte;
}

static int byte_of(int letter) {
  int byte = letter > 0x142 ? 0xad : letter > 0x120 ? letter - 0x121 + 0x7f : letter & 0xff;
  return letter_of(byte) == letter ? byte : NONE;
}

/* `letters` has room for two bytes for each of the word's. */
static span spell(span word, char *letters) {
  size_t size = 0;
  for (size_t i = 0; i < word.size; i++) {
    int letter = letter_of((unsigned char)word.data[i]);
    if (letter >= 0x80) letters[size++] = (char)(0xc0 | letter >> 6);
    letters[size++] = (char)(letter >= 0x80 ? 0x80 | (letter & 0x3f) : letter);
  }
  return (span){letters, size};
}

/* A token with a character from outside the alphabet stands for itself. */
size_t bpe_unspell(span token, char *bytes) {
  size_t count = 0;
  for (size_t at = 0; at < token.size;) {
    int byte = byte_of(utf8_next(token, &at));
    if (byte == NONE) {
      memcpy(bytes, token.data, token.size);
      return token.size;
    }
    bytes[count++] = (char)byte;
  }
  return count;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

static uint64_t mix_text(uint64_t hash, span text) {
  for (size_t i = 0; i < text.size; i++)
    hash = mix(hash + 1, (unsigned char)text.data[i]);
  return hash;
}

/* Where the token that is `head` and then `tail` is, or would go. */
static entry *entry_for(const bpe *b, span head, span tail) {
  for (uint64_t at = mix_text(mix_text(b->salt, head), tail);; at++) {
    entry *e = &b->entries[at & b->entry_mask];
    if (!e->text ||
        ((size_t)e->size == head.size + tail.size && memcmp(e->text, head.data, head.size) == 0 &&
         memcmp(e->text + head.size, tail.data, tail.size) == 0))
      return e;
  }
}

static int id_of(const bpe *b, span token) {
  const entry *e = entry_for(b, token, (span){""});
  return e->text ? e->id : NONE;
}

static merge *merge_for(const bpe *b, int left, int right) {
  for (uint64_t at = mix(mix(b->salt, (uint64_t)left), (uint64_t)right);; at++) {
    merge *m = &b->merges[at & b->merge_mask];
    if (!m->rank || (m->left == left && m->right == right)) return m;
  }
}

static void read_vocabulary(wk_scope *s, bpe *b, const wk_json *vocabulary) {
  for (int i = 0; i < wk_json_count(vocabulary) && wk_ok(s); i++) {
    span token = json_span(wk_json_key(vocabulary, i));
    *entry_for(b, token, (span){""}) =
        (entry){token.data, (int)token.size, read_id(s, wk_json_at(vocabulary, i))};
  }
  for (int byte = 0; byte < BYTE_COUNT; byte++)
    b->byte_ids[byte] = id_of(b, spell((span){&(char){(char)byte}, 1}, (char[2]){0}));
}

/* A merge is a pair of tokens, or in older files one string with a space between them. */
static void read_merge(wk_scope *s, bpe *b, const wk_json *written, int rank) {
  span left = json_span(wk_json_at(written, 0));
  span right = json_span(wk_json_at(written, 1));
  span both = json_span(written);
  const char *space = memchr(both.data, ' ', both.size);
  if (space) {
    left = span_part(both, 0, (size_t)(space - both.data));
    right = span_part(both, left.size + 1, both.size);
  }
  const entry *joined = entry_for(b, left, right);
  merge m = {id_of(b, left), id_of(b, right), joined->id, rank};
  if (m.left == NONE || m.right == NONE || !joined->text)
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json is damaged: merge %d has a token with no id", rank);
  *merge_for(b, m.left, m.right) = m;
}

static void check_model(wk_scope *s, const bpe *b, const wk_json *model) {
  bool lacks_bytes = false;
  for (int byte = 0; byte < BYTE_COUNT; byte++)
    lacks_bytes |= b->byte_ids[byte] == NONE;
  const char *setting = NULL;
  if (wk_json_real(wk_json_get(model, "dropout"), 0) != 0) setting = "dropout";
  if (json_span(wk_json_get(model, "continuing_subword_prefix")).size) setting = "a prefix";
  if (json_span(wk_json_get(model, "end_of_word_suffix")).size) setting = "a suffix";
  if (lacks_bytes &&
      (wk_json_is_set(wk_json_get(model, "unk_token")) || json_flag(model, "byte_fallback", false)))
    setting = "a stand-in for unknown bytes";
  if (setting) wk_fail(s, WK_ERROR_UNSUPPORTED, "wick lacks BPE with %s", setting);
}

const bpe *bpe_read(wk_scope *s, wk_pool *pool, const wk_json *model) {
  const wk_json *vocabulary = wk_json_get(model, "vocab");
  const wk_json *merges = wk_json_get(model, "merges");
  if (!wk_json_is(vocabulary, WK_JSON_OBJECT) || !wk_json_is(merges, WK_JSON_ARRAY))
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json is damaged: it has no vocabulary or no merges");
  bpe b = {.entry_mask = (size_t)wk_ceil_power(2 * (int64_t)wk_json_count(vocabulary)) - 1,
           .merge_mask = (size_t)wk_ceil_power(2 * (int64_t)wk_json_count(merges)) - 1,
           .prefers_whole_words = json_flag(model, "ignore_merges", false)};
  if (getentropy(&b.salt, sizeof b.salt) != 0) b.salt = (uintptr_t)pool;
  b.entries = wk_pool_alloc(s, pool, b.entry_mask + 1, sizeof(entry));
  b.merges = wk_pool_alloc(s, pool, b.merge_mask + 1, sizeof(merge));
  if (!wk_ok(s)) return NULL;
  read_vocabulary(s, &b, vocabulary);
  check_model(s, &b, model);
  for (int i = 0; i < wk_json_count(merges) && wk_ok(s); i++)
    read_merge(s, &b, wk_json_at(merges, i), i + 1);
  return wk_pool_copy(s, pool, &b, 1, sizeof b);
}

/* A word is a linked list of tokens. A tournament among their places, in which the lowest rank wins
 * and then the leftmost, tells which token joins its follower next. */
typedef struct symbol {
  int id, previous, next;
} symbol;

typedef struct tournament {
  symbol *symbols;
  uint64_t *keys; /* a rank above a place. The winner is at 1, and the leaves start at `count`. */
  int count;
} tournament;

#define NO_MERGE UINT64_MAX

static void enter(const bpe *b, tournament t, int place) {
  if (place == NONE) return;
  symbol left = t.symbols[place];
  int rank = left.next == NONE ? 0 : merge_for(b, left.id, t.symbols[left.next].id)->rank;
  size_t at = (size_t)t.count + (size_t)place;
  t.keys[at] = rank ? (uint64_t)rank << 32 | (uint64_t)place : NO_MERGE;
  for (; at > 1; at /= 2)
    t.keys[at / 2] = t.keys[at] < t.keys[at ^ 1] ? t.keys[at] : t.keys[at ^ 1];
}

static void join(const bpe *b, tournament t, int place) {
  symbol *left = &t.symbols[place];
  int gone = left->next;
  left->id = merge_for(b, left->id, t.symbols[gone].id)->joined;
  left->next = t.symbols[gone].next;
  if (left->next != NONE) t.symbols[left->next].previous = place;
  t.symbols[gone].next = NONE;
  enter(b, t, gone);
  enter(b, t, place);
  enter(b, t, left->previous);
}

static void merge_bytes(wk_scope *s, const bpe *b, span word, tournament t, token_list *ids) {
  for (size_t i = 0; i < word.size; i++) {
    int id = b->byte_ids[(unsigned char)word.data[i]];
    if (id == NONE) continue;
    t.symbols[t.count] = (symbol){id, t.count - 1, t.count + 1};
    t.count++;
  }
  if (!t.count) return;
  t.symbols[t.count - 1].next = NONE;
  for (int place = 0; place < t.count; place++)
    enter(b, t, place);
  while (t.keys[1] != NO_MERGE)
    join(b, t, (int)(uint32_t)t.keys[1]);
  for (int place = 0; place != NONE; place = t.symbols[place].next)
    token_list_add(s, ids, t.symbols[place].id);
}

void bpe_encode(wk_scope *s, const bpe *b, span word, token_list *ids) {
  wk_pool scratch = {0};
  char *letters = wk_pool_alloc(s, &scratch, word.size, 2);
  tournament t = {wk_pool_alloc(s, &scratch, word.size, sizeof(symbol)),
                  wk_pool_alloc(s, &scratch, word.size, 2 * sizeof(uint64_t))};
  int whole = wk_ok(s) && b->prefers_whole_words ? id_of(b, spell(word, letters)) : NONE;
  if (whole != NONE)
    token_list_add(s, ids, whole);
  else if (wk_ok(s))
    merge_bytes(s, b, word, t, ids);
  wk_pool_free(&scratch);
}
