/* The arguments of scans and sorts. */

typedef struct {
  wk_rows_args rows;
  wk_bits identity;
  i64 chunk_count;
  u32 group_count;
  i32 is_aligned;  /* every row starts a pack, in and out */
  i32 totals_only; /* write each chunk's total, and no running results */
  i32 unused;
} wk_scan_args;

enum { WK_DIGIT_BITS = 8, WK_DIGITS = 1 << WK_DIGIT_BITS };

typedef struct {
  wk_rows_args rows;
  i64 places, original;  /* offsets: of the result's places, and of the first pass's input */
  i64 guide, guide_step; /* where this pass's part of the guide starts, and the size of one */
  u32 tiles;             /* in a row */
  u32 run; /* a short row's length rounded up to a power of two, or the tiles that a group totals */
  i32 descending;
  i32 low_bit, high_bit; /* of the digits that this launch sorts by */
  i32 is_first, is_last, unused;
} wk_sort_args;
