/* Arguments of the flat kernels. The host and the device compile the same text. */

enum { WK_FLAT_OPERANDS = 5 };

typedef struct {
  u64 low, high;
} wk_bits;

/* The elements that one item takes. A GPU wants many light items, and the host runs of work that it
 * can vectorize or that repay a search. */
#define WK_COMPACT_SPAN(on_host) ((on_host) ? 64 : 16)
#define WK_DEQUANTIZE_SPAN(on_host) ((on_host) ? 32 : 8)
#define WK_RANDOM_SPAN(on_host) ((on_host) ? 256 : 8)
#define WK_REPEAT_SPAN(on_host) ((on_host) ? 1024 : 8)
#define WK_SEGMENT_SPAN(on_host) ((on_host) ? 64 : 8)

enum { WK_UNIFORM, WK_NORMAL, WK_EXPONENTIAL };

typedef struct {
  i64 count;
  i64 distribution;
  wk_bits first;  /* low, mean or rate */
  wk_bits second; /* high or deviation */
  u64 range;      /* how many integers there are to choose from; 0 means 2^64 */
} wk_random_args;

enum { WK_GAMMA, WK_POISSON, WK_BINOMIAL };

typedef struct {
  i64 distribution;
} wk_sample_args;

typedef struct {
  i64 rows, columns, taps; /* of the matrix */
  i64 inner, span;
  i64 transposes;
} wk_band_args;

typedef struct {
  i64 count;
  i64 threshold; /* the chance of staying, out of 2^24 */
  wk_bits gain;
} wk_dropout_args;

enum { WK_SEARCH_LEFT, WK_SEARCH_RIGHT, WK_SEARCH_NEAREST };

typedef struct {
  i64 length;         /* of a sorted row */
  i64 values_per_row; /* how many values in turn look in the same row */
  i64 side;
} wk_search_args;

typedef struct {
  i64 length, blocks, block_size;
  i64 largest;
} wk_block_best_args;

typedef struct {
  i64 sources, total;
  i64 has_values;
} wk_repeat_args;

typedef struct {
  i64 length;
  i32 only_counts, has_values;
} wk_compact_args;

enum { WK_KEEP_LAST, WK_KEEP_SUM, WK_KEEP_PRODUCT, WK_KEEP_GREATEST, WK_KEEP_LEAST };
enum { WK_SEGMENT_BLOCK = 256 };

typedef struct {
  i64 rows, columns, spans;
  i64 value_row, value_column, table_row, table_column; /* strides */
  i32 keep, continues;
} wk_segments_args;

enum { WK_RANGE_ROWS = 64, WK_KEY_FIELDS = 32 };

/* The kernels that group the equal rows of a matrix. */
typedef struct {
  i64 rows, columns;
  i64 row, column; /* strides */
  i64 run;         /* the length of the sorted runs that are merged in pairs */
  i32 has_order, has_inverse, keys_are_narrow, field_count;
  u8 fields[WK_KEY_FIELDS],
      widths[WK_KEY_FIELDS]; /* a key's columns from the lowest, and their bits */
} wk_group_args;

enum { WK_QUANTIZED_GROUP = 32 };

typedef struct {
  i64 spans; /* in a row */
  i64 is_int4;
} wk_dequantize_args;

typedef struct {
  i64 first_row, count; /* of the queries of the first head, and of those of each */
  i64 queries, keys, threshold;
} wk_kept_weights_args;

typedef union {
  wk_band_args band;
  wk_block_best_args block_best;
  wk_compact_args compact;
  wk_dequantize_args dequantize;
  wk_dropout_args dropout;
  wk_group_args group;
  wk_kept_weights_args kept_weights;
  wk_pool_args pool;
  wk_random_args random;
  wk_repeat_args repeat;
  wk_sample_args sample;
  wk_search_args search;
  wk_segments_args segments;
} wk_flat_args;
