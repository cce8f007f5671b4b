/* Arguments of the pooling kernel. */

enum { WK_POOL_AVERAGE, WK_POOL_MAX, WK_POOL_MAX_AND_PLACE };

/* Channels that move together. On a GPU a span is one channel, or one such pack that is aligned. */
#define WK_POOL_PACK(on_host) ((on_host) ? 32 : 8)

/* With no taps the windows are adaptive: they share the input evenly, and may overlap by one. */
typedef struct {
  i64 in, out;
  i64 taps, stride, padding, dilation;
} wk_pool_axis;

typedef struct {
  wk_pool_axis axes[3]; /* depth, height and width */
  i64 inner;            /* channels that lie inside the axes */
  i64 span;             /* how many of those an item takes */
  i64 items_per_place;  /* inner / span */
  i64 planes;           /* steps of the outer dimension that an item takes with one window */
  i64 divisor;          /* of an average, or 0 for the size of the window */
  u64 lowest;           /* the bits of the maximum of nothing */
  i32 form, counts_padding;
} wk_pool_args;
