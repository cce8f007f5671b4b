/* Arguments of the pooling kernel. */

typedef struct {
  i64 form;
} wk_pool_args;
