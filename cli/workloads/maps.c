/* Maps, random numbers and resampling. */
#include "family.h"

WORKLOAD(mapping) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 5);
  return wk_tril(s, wk_add(s, x, wk_slice(s, x, 1, WK_NO_SCALAR, ONE, 1), wk_scalar_int(2)), 1);
}

WORKLOAD(turning) {
  wk_tensor *x = wk_transpose(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 100), 0, 1);
  return wk_to_copy(s, x, dtype, device, false, WK_FORMAT_CONTIGUOUS);
}

WORKLOAD(drawing) {
  wk_generator *generator = wk_generator_create(s, 11);
  wk_tensor *x = wk_empty(s, WK_DIMS(n[0]), dtype, device, WK_FORMAT_NONE);
  x = n[1] ? wk_random_(s, x, -9, wk_scalar_int(n[1]), generator)
           : wk_normal_(s, x, 0, 1, generator);
  wk_generator_destroy(generator);
  return x;
}

/* A count's last bits do not depend on the math library, as a gamma variable's do. */
WORKLOAD(counting) {
  wk_generator *generator = wk_generator_create(s, 11);
  wk_tensor *x = wk_poisson(s, numbers(s, device, dtype, WK_DIMS(n[0]), 40), generator);
  wk_generator_destroy(generator);
  return x;
}

WORKLOAD(resizing) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(2, 3, n[0], n[0]), 9);
  x = wk_upsample_bicubic2d(s, x, WK_DIMS(n[1], n[1]), false, WK_NO_SCALAR, WK_NO_SCALAR);
  return wk_upsample_bilinear2d_backward(s, x, WK_DIMS(n[1], n[1]), WK_DIMS(2, 3, n[0], n[0]),
                                         false, WK_NO_SCALAR, WK_NO_SCALAR);
}

const workload maps_workloads[] = {
    ROW(map, mapping, INT8, 5, 7),
    ROW(map, mapping, BFLOAT16, 17, 1024),
    ROW(map, mapping, FLOAT16, 127, 131),
    ROW(map, turning, BFLOAT16, 120, 144),
    ROW(map, turning, COMPLEX64, 131, 127),
    ROW(random, drawing, FLOAT32, 301, 0),
    ROW(random, drawing, FLOAT64, 30, 0),
    ROW(random, drawing, INT16, 301, 9),
    ROW(random, counting, FLOAT32, 90),
    ROW(resample, resizing, FLOAT32, 5, 20),
    {NULL},
};
