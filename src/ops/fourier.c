/* Discrete Fourier transforms, as products with small matrices. A length is split into factors as
 * Cooley and Tukey do, and a large prime becomes a convolution, as in Bluestein's method.
 * `normalization` is 0 for none, 1 to divide by the root of the length, and 2 by the length. */
#include "ops/notation.h"

#include <math.h>

enum { BEST_RADIX = 64, LARGEST_RADIX = 512 };

/* exp(sign * 2 pi i * a * b / period), for integers that broadcast. */
static wk_tensor *roots(wk_scope *s, const wk_tensor *like, wk_tensor *a, wk_tensor *b,
                        int64_t period, int sign) {
  wk_shape shape = wk_broadcast(s, WK_TENSORS(a, b));
  wk_scalar one = wk_scalar_complex(1, 0);
  double turn = sign * 2 * M_PI;
  return WK_MAP_INTO(
      s, wk_new(s, like->device, like->dtype, wk_shape_dims(&shape)),
      "polar(one, (a * b % period / period - round(a * b % period / period)) * turn)", one, a, b,
      period, turn);
}

/* The same for all a below `rows` and b below `columns`. */
static wk_tensor *root_table(wk_scope *s, const wk_tensor *like, int64_t rows, int64_t columns,
                             int64_t period, int sign) {
  return roots(s, like, wk_positions(s, 0, WK_DIMS(rows, 1), (int64_t[]){1, 0}),
               wk_positions(s, 0, WK_DIMS(columns), (int64_t[]){1}), period, sign);
}

/* The greatest factor up to the best, or else the least. 0 if that is too large. */
static int64_t radix_of(int64_t length) {
  for (int64_t radix = wk_lesser(length, BEST_RADIX); radix > 1; radix--)
    if (length % radix == 0) return radix;
  for (int64_t radix = BEST_RADIX; radix <= LARGEST_RADIX; radix++)
    if (length % radix == 0) return radix;
  return 0;
}

static wk_tensor *transform_rows(wk_scope *s, wk_tensor *x, int sign);

static wk_tensor *by_convolution(wk_scope *s, wk_tensor *x, int sign) {
  int64_t length = wk_size(x, 1);
  int64_t padded = wk_ceil_power(2 * length - 1);
  wk_scalar zero = wk_scalar_int(0);
  wk_tensor *lags = wk_positions(s, 1 - length, WK_DIMS(1, 2 * length - 1), (int64_t[]){0, 1});
  wk_tensor *filter = roots(s, x, lags, lags, 2 * length, -sign);
  wk_tensor *chirp = wk_conj_physical(s, wk_narrow(s, filter, 1, length - 1, length));
  wk_tensor *signal = wk_constant_pad_nd(s, wk_mul(s, x, chirp), WK_DIMS(0, padded - length), zero);
  filter = wk_constant_pad_nd(s, filter, WK_DIMS(0, padded - 2 * length + 1), zero);
  wk_tensor *spectrum = wk_mul(s, transform_rows(s, signal, -1), transform_rows(s, filter, -1));
  wk_tensor *sums = wk_narrow(s, transform_rows(s, spectrum, 1), 1, length - 1, length);
  return wk_mul(s, sums, wk_div(s, chirp, wk_int(s, padded)));
}

static wk_tensor *by_factors(wk_scope *s, wk_tensor *x, int64_t radix, int sign) {
  int64_t count = wk_size(x, 0);
  int64_t length = wk_size(x, 1);
  int64_t rest = length / radix;
  wk_tensor *table = root_table(s, x, radix, radix, radix, sign);
  if (rest == 1) return wk_mm(s, x, table);
  wk_tensor *y = wk_matmul(s, table, wk_reshape(s, x, WK_DIMS(count, radix, rest)));
  y = wk_mul(s, y, root_table(s, x, radix, rest, length, sign));
  y = transform_rows(s, wk_reshape(s, y, WK_DIMS(count * radix, rest)), sign);
  return wk_reshape(s, wk_mT(s, wk_reshape(s, y, WK_DIMS(count, radix, rest))),
                    WK_DIMS(count, length));
}

static wk_tensor *transform_rows(wk_scope *s, wk_tensor *x, int sign) {
  if (!wk_ok(s) || wk_size(x, 1) == 1) return x;
  wk_frame frame = wk_frame_open(s);
  int64_t radix = radix_of(wk_size(x, 1));
  return wk_frame_close(s, frame,
                        radix ? by_factors(s, x, radix, sign) : by_convolution(s, x, sign));
}

/* `divisor` is multiplied by the length. */
static wk_tensor *transform(wk_scope *s, wk_tensor *x, int64_t dim, int sign, double *divisor) {
  wk_tensor *rows = wk_movedim(s, x, WK_DIMS(dim), WK_DIMS(-1));
  int64_t length = wk_size(rows, -1);
  if (length == 0 || length > INT32_MAX)
    return wk_fail(s, WK_ERROR_VALUE, "cannot transform %" PRId64 " points", length);
  *divisor *= (double)length;
  unsigned options = s->options;
  s->options &= ~(unsigned)WK_TF32_MATMUL;
  wk_tensor *y =
      transform_rows(s, wk_reshape(s, rows, WK_DIMS(wk_numel(rows) / length, length)), sign);
  s->options = options;
  return wk_movedim(s, wk_reshape(s, y, wk_sizes(rows)), WK_DIMS(-1), WK_DIMS(dim));
}

static wk_tensor *normalized(wk_scope *s, wk_tensor *x, int64_t normalization, double length) {
  if (normalization < 0 || normalization > 2)
    return wk_fail(s, WK_ERROR_VALUE, "`normalization` must be 0, 1 or 2, got %" PRId64,
                   normalization);
  return wk_mul(s, x, wk_float(s, pow(length, -0.5 * (double)normalization)));
}

static bool check_signal(wk_scope *s, const wk_tensor *x, wk_dims dim, bool is_complex, int least) {
  if (is_complex ? !wk_is_complex(x->dtype) : x->dtype != WK_FLOAT32 && x->dtype != WK_FLOAT64)
    wk_fail_dtype(s, x->dtype);
  if (dim.count < least || dim.count > x->rank)
    wk_fail(s, WK_ERROR_VALUE, "cannot transform dimensions %s of sizes %s", wk_show(dim).text,
            wk_show(wk_sizes(x)).text);
  wk_wrap_dims(s, dim, x->rank);
  return wk_ok(s);
}

/* Of complex numbers. */
WK_OP(fft_c2c, "_fft_c2c", "_fft_c2c.out", (TENSOR, self), (DIMS, dim), (INT, normalization),
      (BOOL, forward)) {
  if (!check_signal(s, self, dim, true, 0)) return wk_poison;
  double length = 1;
  for (int i = 0; i < dim.count; i++)
    self = transform(s, self, dim.values[i], forward ? -1 : 1, &length);
  return normalized(s, self, normalization, length);
}

/* Forward, of real numbers. If `onesided`, the last of `dim` loses the half that mirrors the other.
 */
WK_OP(fft_r2c, "_fft_r2c", "_fft_r2c.out", (TENSOR, self), (DIMS, dim), (INT, normalization),
      (BOOL, onesided)) {
  if (!check_signal(s, self, dim, false, 1)) return wk_poison;
  double length = 1;
  wk_tensor *x = wk_cast(s, self, wk_complex_dtype(self->dtype));
  for (int i = dim.count - 1; i >= 0; i--) {
    x = transform(s, x, dim.values[i], -1, &length);
    if (onesided && i == dim.count - 1)
      x = wk_narrow(s, x, dim.values[i], 0, (int64_t)length / 2 + 1);
  }
  return normalized(s, x, normalization, length);
}

/* The inverse of the one-sided form, to `last_dim_size` real numbers along the last of `dim`. */
WK_OP(fft_c2r, "_fft_c2r", "_fft_c2r.out", (TENSOR, self), (DIMS, dim), (INT, normalization),
      (INT, last_dim_size)) {
  if (!check_signal(s, self, dim, true, 1)) return wk_poison;
  if (last_dim_size < 1)
    return wk_fail(s, WK_ERROR_VALUE, "`last_dim_size` must be positive, got %" PRId64,
                   last_dim_size);
  int64_t last = dim.values[dim.count - 1];
  double length = 1;
  wk_tensor *x = wk_narrow(s, self, last, 0, last_dim_size / 2 + 1);
  for (int i = 0; i < dim.count - 1; i++)
    x = transform(s, x, dim.values[i], 1, &length);
  wk_tensor *mirrored = wk_narrow(s, x, last, 1, (last_dim_size - 1) / 2);
  x = wk_cat(s, WK_TENSORS(x, wk_conj_physical(s, wk_flip(s, mirrored, WK_DIMS(last)))), last);
  x = transform(s, x, last, 1, &length);
  return normalized(s, wk_real(s, x), normalization, length);
}
