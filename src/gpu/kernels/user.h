/* The last text before a user's kernel. docs/dialect.md lists what such a kernel may rely on. */

typedef struct {
  i32 unused;
} no_args;

#define GROUP_SUM(value, scratch) team_sum_f32(value, THREADS, scratch, THREAD_ID)
#define GROUP_MAX(value, scratch) team_max_f32(value, THREADS, scratch, THREAD_ID)

/* Short names that wick's own kernels use, and that a user may want. */
#undef T
#undef R
#undef F
#undef K
#undef ZERO
#undef READ
#undef WRITE
