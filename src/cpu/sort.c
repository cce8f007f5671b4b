/* A stable sort of each row's unsigned keys: by insertion if short, else by bytes, lowest first. */
#include "cpu/cpu.h"

#include <string.h>

enum { SHORT_ROW = 48 };

typedef struct keyed {
  uint64_t *keys;
  int64_t *places;
} keyed;

static void read_keys(const wk_sort_command *sort, int64_t row, keyed to) {
  const wk_rows *rows = &sort->rows;
  for (int64_t start = 0; start < rows->length; start += WK_TILE) {
    int64_t count = wk_lesser(WK_TILE, rows->length - start);
    wk_tile tile;
    wk_cpu_simd->stored[rows->in.dtype]->load(
        &tile, wk_address(rows->in, row * rows->length + start), 1, count);
    wk_cpu_simd->tiles[rows->in.dtype]->sort_keys(to.keys + start, &tile, count);
  }
  for (int64_t i = 0; i < rows->length; i++) {
    if (sort->descending) to.keys[i] = ~to.keys[i];
    to.places[i] = i;
  }
}

static void insertion_sort(keyed row, int64_t length) {
  for (int64_t i = 1; i < length; i++) {
    uint64_t key = row.keys[i];
    int64_t j = i;
    for (; j > 0 && row.keys[j - 1] > key; j--) {
      row.keys[j] = row.keys[j - 1];
      row.places[j] = row.places[j - 1];
    }
    row.keys[j] = key;
    row.places[j] = i;
  }
}

static void sort_by_byte(keyed to, keyed from, int64_t length, int shift) {
  int64_t starts[257] = {0};
  for (int64_t i = 0; i < length; i++)
    starts[(from.keys[i] >> shift & 255) + 1]++;
  for (int digit = 1; digit < 256; digit++)
    starts[digit] += starts[digit - 1];
  for (int64_t i = 0; i < length; i++) {
    int64_t place = starts[from.keys[i] >> shift & 255]++;
    to.keys[place] = from.keys[i];
    to.places[place] = from.places[i];
  }
}

/* Returns whichever of the two holds the result. Bytes that all keys share are skipped. */
static keyed radix_sort(keyed row, keyed spare, int64_t length) {
  uint64_t varying = 0;
  for (int64_t i = 1; i < length; i++)
    varying |= row.keys[i] ^ row.keys[0];
  for (int shift = 0; shift < 64; shift += 8) {
    if ((varying >> shift & 255) == 0) continue;
    sort_by_byte(spare, row, length, shift);
    keyed sorted = spare;
    spare = row;
    row = sorted;
  }
  return row;
}

static void run_sort(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_sort_command *sort = context;
  int64_t length = sort->rows.length;
  uint64_t *keys = (uint64_t *)scratch;
  keyed spare = {keys + length, (int64_t *)(keys + 2 * length)};
  for (int64_t row = begin; row < end; row++) {
    keyed out = {keys, (int64_t *)wk_address(sort->rows.out, row * length)};
    read_keys(sort, row, out);
    if (length <= SHORT_ROW)
      insertion_sort(out, length);
    else if (radix_sort(out, spare, length).places != out.places)
      memcpy(out.places, spare.places, (size_t)length * sizeof(int64_t));
  }
}

void wk_cpu_sort(wk_scope *s, const wk_sort_command *command) {
  const wk_rows *rows = &command->rows;
  wk_cpu_run(s, (wk_job){run_sort, command, rows->count, 16 * rows->length, 24 * rows->length});
}
