/* Pooling of [outer, depth, height, width, inner]. An item makes some adjacent channels at one
 * place of the result, or that place in several planes. Operands: the result, the input, and the
 * places of the maxima. */

#define POOL_PACK WK_POOL_PACK(ON_HOST)

typedef struct ALIGNED(LESSER(sizeof(S) * POOL_PACK, 16)) {
  S at[POOL_PACK];
} NAME(pack);

#ifndef EACH_TAP
#define EACH_CHANNEL                                                                               \
  LOCKSTEP                                                                                         \
  for (int c = 0; c < width; c++)
#define EACH_STEP(name, range)                                                                     \
  for (i64 name = (range).first; name < (range).end; name += (range).step)
#define EACH_TAP(window)                                                                           \
  EACH_STEP(z, (window).depth) EACH_STEP(y, (window).height) EACH_STEP(x, (window).width)

typedef struct ALIGNED(16) {
  i64 at[POOL_PACK];
} place_pack;

/* Along one axis, in places of the input's volume. */
typedef struct {
  i64 first, end, step;
} tap_range;

typedef struct {
  tap_range depth, height, width;
  i64 size;
} pool_window;

/* Nearly all operands fit in 32 bits, where division is several times quicker. */
INLINE i64 quotient(i64 a, i64 b) {
  return (a | b) >> 32 ? a / b : (i64)((u32)a / (u32)b);
}

/* Takes the last digit, in base `size`, off `number`. */
INLINE i64 take_digit(PRIVATE i64 *number, i64 size) {
  if (size == 1) return 0;
  i64 whole = *number;
  *number = quotient(whole, size);
  return whole - *number * size;
}

/* The taps of result `index`, on an axis whose steps are `pitch` places. Multiplies `size` by how
 * many count toward an average. */
INLINE tap_range taps_along(wk_pool_axis axis, i64 index, i64 pitch, bool counts_padding,
                            PRIVATE i64 *size) {
  i64 first = index * axis.stride - axis.padding;
  i64 end = LESSER(first + (axis.taps - 1) * axis.dilation + 1, axis.in + axis.padding);
  if (!axis.taps) {
    first = quotient(index * axis.in, axis.out);
    end = quotient((index + 1) * axis.in + axis.out - 1, axis.out);
  }
  i64 padded = end - first;
  if (first < 0) first += quotient(axis.dilation - 1 - first, axis.dilation) * axis.dilation;
  end = LESSER(end, axis.in);
  *size *= counts_padding ? padded : end - first;
  tap_range range = {first * pitch, end * pitch, axis.dilation * pitch};
  return range;
}
#endif

INLINE NAME(pack) NAME(fetch)(GLOBAL const S *from, int width) {
  if (width > 1) return *(GLOBAL const NAME(pack) *)from;
  NAME(pack) values = {{*from}};
  return values;
}

/* As in ATen, the first of equal maxima wins, and the last NaN. */
INLINE void NAME(maxima)(PRIVATE T *best, PRIVATE i64 *places, GLOBAL const S *in, i64 inner,
                         pool_window window, int width) {
  EACH_CHANNEL places[c] = window.depth.first + window.height.first + window.width.first;
  EACH_TAP(window) {
    NAME(pack) values = NAME(fetch)(in + (z + y + x) * inner, width);
    EACH_CHANNEL {
      T value = LOAD(S, values.at[c]);
      bool leads = value > best[c];
#if T_CLASS == FLOAT_CLASS
      leads |= value != value;
#endif
      best[c] = leads ? value : best[c];
      places[c] = leads ? z + y + x : places[c];
    }
  }
}

INLINE void NAME(averages)(PRIVATE T *totals, GLOBAL const S *in, i64 inner, pool_window window,
                           int width) {
  EACH_TAP(window) {
    NAME(pack) values = NAME(fetch)(in + (z + y + x) * inner, width);
    EACH_CHANNEL totals[c] = F(add)(totals[c], LOAD(S, values.at[c]));
  }
  EACH_CHANNEL totals[c] = F(div)(totals[c], (T)window.size);
}

/* `width` is a constant, so that each of the two callers gets code of its own. */
INLINE void NAME(pool_channels)(GLOBAL S *out, GLOBAL i64 *out_places, GLOBAL const S *in,
                                i64 inner, pool_window window, i32 form, T lowest, int width) {
  T results[POOL_PACK];
  place_pack places;
  EACH_CHANNEL results[c] = form == WK_POOL_AVERAGE ? 0 : lowest;
  if (form == WK_POOL_AVERAGE) {
    NAME(averages)(results, in, inner, window, width);
  } else {
    NAME(maxima)(results, places.at, in, inner, window, width);
    if (form == WK_POOL_MAX_AND_PLACE && width > 1) *(GLOBAL place_pack *)out_places = places;
    if (form == WK_POOL_MAX_AND_PLACE && width == 1) *out_places = places.at[0];
  }
  NAME(pack) values;
  EACH_CHANNEL values.at[c] = STORE(S, results[c]);
  if (width > 1)
    *(GLOBAL NAME(pack) *)out = values;
  else
    *out = values.at[0];
}

FLAT(pool) {
  const wk_pool_args pool = args.pool;
  const i64 inner = pool.inner;
  const i64 row = pool.axes[2].in;
  const i64 plane = pool.axes[1].in * row;
  const bool pads = pool.counts_padding != 0;

  i64 rest = item;
  i64 channel = take_digit(&rest, pool.items_per_place) * pool.span;
  pool_window window;
  window.size = 1;
  window.width =
      taps_along(pool.axes[2], take_digit(&rest, pool.axes[2].out), 1, pads, &window.size);
  window.height =
      taps_along(pool.axes[1], take_digit(&rest, pool.axes[1].out), row, pads, &window.size);
  window.depth =
      taps_along(pool.axes[0], take_digit(&rest, pool.axes[0].out), plane, pads, &window.size);
  if (pool.divisor) window.size = pool.divisor;

  const i64 in_step = pool.axes[0].in * plane * inner;
  const i64 out_step = pool.axes[0].out * pool.axes[1].out * pool.axes[2].out * inner;
  GLOBAL const S *in = OPERAND(1, S) + rest * pool.planes * in_step + channel;
  i64 first = item * pool.span + rest * (pool.planes - 1) * out_step;
  GLOBAL i64 *places = OPERAND(2, i64);
  const wk_bits bits = {pool.lowest, 0};
  const T lowest = SCALAR(T, bits);
  const int width = pool.span < POOL_PACK ? 1 : POOL_PACK;
  for (i64 i = 0; i < pool.planes; i++, in += in_step, first += out_step) {
    for (i64 done = 0; done < pool.span; done += width) {
      i64 c = LESSER(done, pool.span - width); /* the last pack may overlap the one before */
      GLOBAL S *out = OPERAND(0, S) + first + c;
      GLOBAL i64 *place = pool.form == WK_POOL_MAX_AND_PLACE ? places + first + c : places;
      if (width > 1) {
        NAME(pool_channels)(out, place, in + c, inner, window, pool.form, lowest, POOL_PACK);
      } else {
        NAME(pool_channels)(out, place, in + c, inner, window, pool.form, lowest, 1);
      }
    }
  }
}
