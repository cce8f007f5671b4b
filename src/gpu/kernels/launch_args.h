/* Argument structs: those that many kernels share, and in the *_args.h files each family's own.
 * The host and the device compile the same text, so fields go
 * from wide to narrow and leave no padding to disagree about. Offsets count elements. */

enum { WK_LOOP_RANK = 6, WK_LOOP_OPERANDS = 8 };

/* A piece of a wk_loop that is small enough for 32-bit arithmetic. */
typedef struct {
  i64 offsets[WK_LOOP_OPERANDS];
  i32 strides[WK_LOOP_RANK][WK_LOOP_OPERANDS];
  u32 sizes[WK_LOOP_RANK];
  u32 magics[WK_LOOP_RANK]; /* with `shifts`, these divide by the sizes */
  u32 shifts[WK_LOOP_RANK];
  u32 count;
  i32 rank;
} wk_loop_args;

typedef struct {
  wk_loop_args loop;
  wk_bits constants[WK_LOOP_OPERANDS - 1];
  i64 steps[WK_LOOP_OPERANDS]; /* between the places of one thread */
} wk_map_args;

typedef struct {
  i64 out, in, count, length;
} wk_rows_args;

typedef struct {
  wk_rows_args rows;
  wk_bits identity;
  i64 chunk, chunk_count;
  i64 totals_only; /* write each chunk's total, and no running results */
} wk_scan_args;

typedef struct {
  wk_rows_args rows;
  i64 run; /* the length of the sorted runs that are made, or that are merged in pairs */
  i64 descending;
} wk_sort_args;

typedef struct {
  u32 raised;
  i32 status;
  i64 index, size;
  u64 op; /* the address of its name on the host */
} wk_fault;

typedef struct {
  wk_loop_args loop;
  i64 sizes[4], strides[4];
  u64 op;
  i32 status, wraps;
} wk_index_args;

typedef struct {
  wk_flat_args own;
  i64 count;
  i64 offsets_bytes[4];
} wk_flat_launch_args;
