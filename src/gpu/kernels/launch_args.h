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

/* The loop goes over tiles. The result is contiguous along its rows, and the input
 * along columns. */
typedef struct {
  wk_loop_args loop;
  i64 rows, columns;
  i64 out_row, in_column; /* strides */
} wk_transpose_args;

typedef struct {
  i64 out, in, count, length;
} wk_rows_args;

typedef struct {
  u32 raised;
  i16 status, subject;
  i64 index, size;
  u64 op; /* the address of its name on the host */
} wk_fault;

typedef struct {
  wk_loop_args loop;
  i64 sizes[4], strides[4], least[4];
  u64 op;
  i32 status, subject;
} wk_index_args;

typedef struct {
  wk_flat_args own;
  i64 count;
  i64 offsets_bytes[WK_FLAT_OPERANDS];
} wk_flat_launch_args;
