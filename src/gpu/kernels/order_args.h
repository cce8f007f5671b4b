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
  i64 places; /* the offset of the result's */
  u32 tiles;  /* in a row */
  u32 run;    /* a short row's length, rounded up to a power of two */
  i32 descending;
  i32 low_bit, high_bit; /* of the digits that this launch sorts by */
  i32 is_first, is_last, unused;
} wk_sort_args;
