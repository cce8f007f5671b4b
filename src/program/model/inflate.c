#include "program/model/inflate.h"

#include <string.h>

enum { LONGEST_CODE = 15, QUICK_BITS = 10 };
enum { END_OF_BLOCK = 256, LONGEST_MATCH = 285, LITERALS = 288, DISTANCES = 32 };

/* A canonical Huffman code. */
typedef struct code {
  uint16_t counts[LONGEST_CODE + 1]; /* of the codes of each length */
  uint16_t symbols[LITERALS];        /* in the order of their codes */
  uint16_t quick[1 << QUICK_BITS];   /* by the next bits: 16 * symbol + length, or 0 if longer */
} code;

typedef struct stream {
  const uint8_t *in, *in_end;
  uint8_t *start, *out, *out_end;
  uint64_t bits; /* the next is the lowest */
  int bit_count; /* negative once more were taken than there are */
  code literals, distances;
  bool has_fixed_codes;
} stream;

static void refill(stream *z) {
  for (; z->bit_count <= 56 && z->in < z->in_end; z->bit_count += 8)
    z->bits |= (uint64_t)*z->in++ << z->bit_count;
}

static int take(stream *z, int count) {
  if (z->bit_count < count) refill(z);
  int value = (int)(z->bits & ((1U << count) - 1));
  z->bits >>= count;
  z->bit_count -= count;
  return value;
}

static int reversed(int word, int length) {
  int result = 0;
  for (int i = 0; i < length; i++)
    result = result << 1 | (word >> i & 1);
  return result;
}

/* False if there are more codes of some length than can be told apart. */
static bool build(code *c, const uint8_t *lengths, int count) {
  *c = (code){0};
  for (int symbol = 0; symbol < count; symbol++)
    c->counts[lengths[symbol]]++;
  int places[LONGEST_CODE + 2] = {0};
  int words[LONGEST_CODE + 2] = {0};
  for (int length = 1; length <= LONGEST_CODE; length++) {
    if (words[length] + c->counts[length] > 1 << length) return false;
    places[length + 1] = places[length] + c->counts[length];
    words[length + 1] = 2 * (words[length] + c->counts[length]);
  }
  for (int symbol = 0; symbol < count; symbol++) {
    int length = lengths[symbol];
    if (length == 0) continue;
    c->symbols[places[length]++] = (uint16_t)symbol;
    int next = reversed(words[length]++, length);
    for (; length <= QUICK_BITS && next < WK_COUNT(c->quick); next += 1 << length)
      c->quick[next] = (uint16_t)(16 * symbol + length);
  }
  return true;
}

/* The next symbol, or -1. */
static int decode(stream *z, const code *c) {
  if (z->bit_count < LONGEST_CODE) refill(z);
  if (z->bit_count <= 0) return -1;
  int quick = c->quick[z->bits % WK_COUNT(c->quick)];
  if (quick) {
    take(z, quick % 16);
    return quick / 16;
  }
  int place = 0;
  int beyond = 0; /* how far the bits so far lie past the first code of their length */
  for (int length = 1; length <= LONGEST_CODE; length++) {
    beyond = 2 * beyond + take(z, 1);
    if (beyond < c->counts[length]) return c->symbols[place + beyond];
    place += c->counts[length];
    beyond -= c->counts[length];
  }
  return -1;
}

/* Lengths and distances are small floats: a symbol holds an exponent and `precision` bits, and the
 * lower bits follow it. */
static int read_span(stream *z, int symbol, int precision) {
  int extra = (symbol >> precision) - 1;
  if (extra <= 0) return symbol;
  return ((1 << precision | symbol % (1 << precision)) << extra) + take(z, extra);
}

static bool copy_match(stream *z, int symbol) {
  int length = symbol == LONGEST_MATCH ? 258 : 3 + read_span(z, symbol - END_OF_BLOCK - 1, 2);
  symbol = decode(z, &z->distances);
  if (symbol < 0 || symbol >= DISTANCES - 2) return false;
  int distance = 1 + read_span(z, symbol, 1);
  if (distance > z->out - z->start || length > z->out_end - z->out) return false;
  uint8_t *out = z->out;
  for (int i = 0; i < length; i++)
    out[i] = out[i - distance];
  z->out += length;
  return true;
}

static bool read_symbols(stream *z) {
  for (int symbol = decode(z, &z->literals); symbol != END_OF_BLOCK;
       symbol = decode(z, &z->literals)) {
    if (symbol < 0 || symbol > LONGEST_MATCH || z->out == z->out_end) return false;
    if (symbol < END_OF_BLOCK)
      *z->out++ = (uint8_t)symbol;
    else if (!copy_match(z, symbol))
      return false;
  }
  return true;
}

static bool use_fixed_codes(stream *z) {
  if (z->has_fixed_codes) return true;
  uint8_t lengths[LITERALS + DISTANCES];
  for (int i = 0; i < WK_COUNT(lengths); i++)
    lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERALS ? 8 : 5;
  z->has_fixed_codes = true;
  return build(&z->literals, lengths, LITERALS) &&
         build(&z->distances, lengths + LITERALS, DISTANCES);
}

/* The lengths of a block's codes are in a code of their own, which has three symbols for runs. */
static bool read_lengths(stream *z, uint8_t *lengths, int count) {
  enum { REPEAT = 16, FEW_ZEROS, MANY_ZEROS };
  static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  uint8_t own_lengths[WK_COUNT(order)] = {0};
  for (int i = 0, given = 4 + take(z, 4); i < given; i++)
    own_lengths[order[i]] = (uint8_t)take(z, 3);
  code own;
  if (!build(&own, own_lengths, WK_COUNT(order))) return false;
  for (int at = 0, run = 0; at < count; at += run) {
    int symbol = decode(z, &own);
    run = symbol == MANY_ZEROS  ? 11 + take(z, 7)
          : symbol == FEW_ZEROS ? 3 + take(z, 3)
          : symbol == REPEAT    ? 3 + take(z, 2)
                                : 1;
    if (symbol < 0 || run > count - at || (symbol == REPEAT && at == 0)) return false;
    int length = symbol < REPEAT ? symbol : symbol == REPEAT ? lengths[at - 1] : 0;
    memset(lengths + at, length, (size_t)run);
  }
  return true;
}

static bool read_codes(stream *z) {
  int literal_count = END_OF_BLOCK + 1 + take(z, 5);
  int distance_count = 1 + take(z, 5);
  uint8_t lengths[LITERALS + DISTANCES] = {0};
  z->has_fixed_codes = false;
  return read_lengths(z, lengths, literal_count + distance_count) &&
         build(&z->literals, lengths, literal_count) &&
         build(&z->distances, lengths + literal_count, distance_count);
}

static bool copy_stored(stream *z) {
  take(z, z->bit_count & 7);
  int length = take(z, 16);
  if ((length ^ take(z, 16)) != UINT16_MAX || z->bit_count < 0) return false;
  z->in -= z->bit_count / 8;
  z->bits = 0;
  z->bit_count = 0;
  if (length > z->in_end - z->in || length > z->out_end - z->out) return false;
  memcpy(z->out, z->in, (size_t)length);
  z->in += length;
  z->out += length;
  return true;
}

static bool read_block(stream *z) {
  enum { STORED, FIXED, DYNAMIC };
  int kind = take(z, 2);
  if (kind == STORED) return copy_stored(z);
  return (kind == FIXED ? use_fixed_codes(z) : kind == DYNAMIC && read_codes(z)) && read_symbols(z);
}

bool wk_inflate(const void *packed, size_t packed_bytes, void *out, size_t size_bytes) {
  stream z = {packed, (const uint8_t *)packed + packed_bytes, out, out,
              (uint8_t *)out + size_bytes};
  for (bool is_last = false; !is_last;) {
    is_last = take(&z, 1);
    if (!read_block(&z) || z.bit_count < 0) return false;
  }
  return z.out == z.out_end;
}
