/* A stable radix sort, lowest digit first. It moves one word for each element, which holds its
 * place and above that its key, less the row's least. A key too wide for that is sorted a slice at
 * a time. Many rows are shared among the threads, and so are the parts of a long one. */
#include "cpu/cpu.h"

#include <string.h>

enum { SHORT_ROW = 32, LONG_ROW = 65536, NARROW_DIGIT = 8, WIDE_DIGIT = 11, MAX_PARTS = 64 };

typedef struct part {
  uint64_t least, greatest;
  int64_t starts[1 << WIDE_DIGIT]; /* by digit */
} part;

typedef struct sorter {
  const wk_sort_command *sort;
  int64_t row, length, part_count;
  uint64_t *keys, *words, *spare;
  part *parts;
  uint64_t least;
  int place_bits, slice; /* the key's bits from `slice` on are in the words */
  int shift, digit_bits;
  void (*step)(const struct sorter *job, part *own, int64_t begin, int64_t end);
} sorter;

static void run_parts(const void *context, int64_t first, int64_t last, char *scratch) {
  (void)scratch;
  const sorter *job = context;
  for (int64_t i = first; i < last; i++)
    job->step(job, &job->parts[i], job->length * i / job->part_count,
              job->length * (i + 1) / job->part_count);
}

/* `s` is only used if there are several parts. */
static void take_step(wk_scope *s, sorter *job,
                      void (*step)(const sorter *, part *, int64_t, int64_t)) {
  job->step = step;
  if (job->part_count == 1)
    step(job, job->parts, 0, job->length);
  else
    wk_cpu_run(s, (wk_job){run_parts, job, job->part_count, .cost = job->length});
}

static void read_keys(const sorter *job, part *own, int64_t begin, int64_t end) {
  wk_operand in = job->sort->rows.in;
  for (int64_t start = begin; start < end; start += WK_TILE) {
    int64_t count = wk_lesser(WK_TILE, end - start);
    wk_tile tile;
    wk_cpu_simd->stored[in.dtype]->load(&tile, wk_address(in, job->row * job->length + start), 1,
                                        count);
    wk_cpu_simd->tiles[in.dtype]->sort_keys(job->keys + start, &tile, count);
  }
  uint64_t flip = job->sort->descending ? UINT64_MAX : 0;
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (int64_t i = begin; i < end; i++) {
    uint64_t key = job->keys[i] ^= flip;
    least = key < least ? key : least;
    greatest = key > greatest ? key : greatest;
  }
  own->least = least;
  own->greatest = greatest;
}

static void fill_words(const sorter *job, part *own, int64_t begin, int64_t end) {
  (void)own;
  const sorter at = *job;
  uint64_t mask = ((uint64_t)1 << at.place_bits) - 1;
  for (int64_t i = begin; i < end; i++) {
    uint64_t place = at.shift ? at.words[i] & mask : (uint64_t)i;
    at.words[i] = (at.keys[place] - at.least) >> at.slice << at.place_bits | place;
  }
}

static void count_digits(const sorter *job, part *own, int64_t begin, int64_t end) {
  const sorter at = *job;
  uint64_t mask = ((uint64_t)1 << at.digit_bits) - 1;
  memset(own->starts, 0, sizeof(int64_t) << at.digit_bits);
  for (int64_t i = begin; i < end; i++)
    own->starts[at.words[i] >> at.shift & mask]++;
}

static void move_words(const sorter *job, part *own, int64_t begin, int64_t end) {
  const sorter at = *job;
  uint64_t mask = ((uint64_t)1 << at.digit_bits) - 1;
  for (int64_t i = begin; i < end; i++) {
    uint64_t *to = at.spare + own->starts[at.words[i] >> at.shift & mask]++;
    __builtin_prefetch(to + 8, 1); /* there are too many streams for the hardware to follow */
    *to = at.words[i];
  }
}

static void write_results(const sorter *job, part *own, int64_t begin, int64_t end) {
  (void)own;
  const wk_rows *rows = &job->sort->rows;
  int64_t first = job->row * job->length;
  int64_t *places = (int64_t *)wk_address(job->sort->places, first);
  uint64_t mask = ((uint64_t)1 << job->place_bits) - 1;
  for (int64_t i = begin; i < end; i++)
    places[i] = (int64_t)(job->words[i] & mask);
  wk_cpu_gather(wk_address(rows->out, first + begin), 1, wk_address(rows->in, first),
                places + begin, end - begin, wk_width(rows->in.dtype));
}

static void sort_by_digit(wk_scope *s, sorter *job) {
  take_step(s, job, count_digits);
  int64_t total = 0;
  for (int digit = 0; digit < 1 << job->digit_bits; digit++) {
    for (int64_t i = 0; i < job->part_count; i++) {
      int64_t count = job->parts[i].starts[digit];
      job->parts[i].starts[digit] = total;
      total += count;
    }
  }
  take_step(s, job, move_words);
  uint64_t *sorted = job->spare;
  job->spare = job->words;
  job->words = sorted;
}

static void sort_by_insertion(const sorter *job) {
  for (int64_t i = 0; i < job->length; i++) {
    int64_t j = i;
    for (; j > 0 && job->keys[job->words[j - 1]] > job->keys[i]; j--)
      job->words[j] = job->words[j - 1];
    job->words[j] = (uint64_t)i;
  }
}

static void sort_by_slices(wk_scope *s, sorter *job) {
  uint64_t greatest = 0;
  job->least = UINT64_MAX;
  for (const part *p = job->parts; p < job->parts + job->part_count; p++) {
    job->least = p->least < job->least ? p->least : job->least;
    greatest = p->greatest > greatest ? p->greatest : greatest;
  }
  job->least &= UINT64_MAX << job->sort->low_bit;
  int key_bits = wk_bit_count(greatest - job->least);
  int room = 64 - job->place_bits;
  job->shift = 0;
  job->slice = job->sort->low_bit;
  do {
    take_step(s, job, fill_words);
    int bits = (int)wk_lesser(key_bits - job->slice, room);
    int64_t passes = wk_ceil_div(bits, job->length < 4096 ? NARROW_DIGIT : WIDE_DIGIT);
    job->digit_bits = (int)wk_ceil_div(bits, wk_greater(passes, 1));
    for (job->shift = job->place_bits; passes-- > 0; job->shift += job->digit_bits)
      sort_by_digit(s, job);
    job->slice += room;
  } while (job->slice < key_bits);
}

static int64_t work_bytes(int64_t length, int64_t part_count) {
  return 3 * length * (int64_t)sizeof(uint64_t) + part_count * (int64_t)sizeof(part);
}

static void sort_row(wk_scope *s, const wk_sort_command *sort, int64_t row, int64_t part_count,
                     void *work) {
  int64_t length = sort->rows.length;
  uint64_t *words = work;
  sorter job = {sort,
                row,
                length,
                part_count,
                words,
                words + length,
                words + 2 * length,
                (part *)(words + 3 * length),
                .place_bits = wk_bit_count((uint64_t)length)};
  take_step(s, &job, read_keys);
  if (length <= SHORT_ROW)
    sort_by_insertion(&job);
  else
    sort_by_slices(s, &job);
  take_step(s, &job, write_results);
}

static void run_rows(const void *context, int64_t begin, int64_t end, char *scratch) {
  for (int64_t row = begin; row < end; row++)
    sort_row(NULL, context, row, 1, scratch);
}

void wk_cpu_sort(wk_scope *s, const wk_sort_command *command) {
  const wk_rows *rows = &command->rows;
  if (rows->length < LONG_ROW) {
    wk_cpu_run(s, (wk_job){run_rows, command, rows->count, 16 * rows->length,
                           work_bytes(rows->length, 1)});
    return;
  }
  int64_t part_count = wk_lesser(wk_cpu_thread_count(), MAX_PARTS);
  wk_buffer *work = wk_buffer_create(s, &wk_cpu, (size_t)work_bytes(rows->length, part_count));
  for (int64_t row = 0; row < rows->count && wk_ok(s); row++)
    sort_row(s, command, row, part_count, work->memory);
  wk_buffer_release(work);
}
