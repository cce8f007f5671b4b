/* Arguments of the flat kernels. The host and the device compile the same text. */

typedef struct {
  u64 low, high;
} wk_bits;

enum { WK_UNIFORM, WK_NORMAL, WK_EXPONENTIAL };
enum { WK_RANDOM_PER_ITEM = 4 };

typedef struct {
  i64 count;
  i64 distribution;
  wk_bits first;  /* low, mean or rate */
  wk_bits second; /* high or deviation */
  u64 range;      /* how many integers there are to choose from; 0 means 2^64 */
} wk_random_args;

typedef struct {
  i64 length;         /* of a sorted row */
  i64 values_per_row; /* how many values in turn look in the same row */
} wk_search_args;

typedef union {
  wk_pool_args pool;
  wk_random_args random;
  wk_search_args search;
} wk_flat_args;
