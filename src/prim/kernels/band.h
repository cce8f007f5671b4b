/* A banded matrix, or its transpose, along the middle of [outer, axis, inner]. Operands: the
 * result, the input, each row's first column, and the rows' weights. The first columns never fall.
 * A column beyond an edge is the edge's, and a weight of 0 reads nothing. An item makes `span`
 * adjacent results. */

INLINE void NAME(add_line)(GLOBAL S *out, GLOBAL const S *in, T weight, i64 span) {
  if (weight == 0) return;
  for (i64 c = 0; c < span; c++)
    out[c] = STORE(S, LOAD(S, out[c]) + weight * LOAD(S, in[c]));
}

FLAT(band) {
  const wk_band_args band = args.band;
  GLOBAL const i64 *firsts = OPERAND(2, i64);
  GLOBAL const T *weights = OPERAND(3, T);
  const i64 last = band.columns - 1;
  const i64 line = item * band.span / band.inner;
  const i64 outer = line / (band.transposes ? band.columns : band.rows);
  const i64 place = line - outer * (band.transposes ? band.columns : band.rows);
  GLOBAL S *out = OPERAND(0, S) + item * band.span;
  GLOBAL const S *in = OPERAND(1, S) + item * band.span - line * band.inner +
                       outer * (band.transposes ? band.rows : band.columns) * band.inner;
  for (i64 c = 0; c < band.span; c++)
    out[c] = STORE(S, ZERO);
  if (!band.transposes) {
    for (i64 tap = 0; tap < band.taps; tap++) {
      const i64 column = LESSER(GREATER(firsts[place] + tap, 0), last);
      NAME(add_line)(out, in + column * band.inner, weights[place * band.taps + tap], band.span);
    }
    return;
  }
  i64 row = 0;
  for (i64 high = place ? band.rows : 0; row < high;) {
    const i64 middle = (row + high) >> 1;
    const bool falls_short = firsts[middle] + band.taps <= place;
    row = falls_short ? middle + 1 : row;
    high = falls_short ? high : middle;
  }
  for (; row < band.rows && (place == last || firsts[row] <= place); row++) {
    const i64 own = place - firsts[row];
    const i64 end = place == last ? band.taps : LESSER(own + 1, band.taps);
    for (i64 tap = place ? GREATER(own, 0) : 0; tap < end; tap++)
      NAME(add_line)(out, in + row * band.inner, weights[row * band.taps + tap], band.span);
  }
}
