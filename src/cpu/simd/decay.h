/* The exponential, as a softmax needs it. */
#pragma once

#include "cpu/simd/prelude.h"

/* exp(x) for x <= 0, and 0 where that is subnormal. Unlike the C library's vector form, this is
 * inlined, and has no slow path for the masked scores that attention is full of. */
INLINE f32 decay_f32(f32 x) {
  const f32 rounder = 0x1.8p23F + 127; /* leaves a biased exponent in the sum's last bits */
  f32 sum = x * 1.44269504F + rounder;
  f32 whole = sum - rounder;
  f32 rest = x - whole * 0.693359375F + whole * 2.12194440e-4F;
  f32 tail = 0.499999886F +
             rest * (0.166665184F +
                     rest * (0.041669534F + rest * (0.00836892174F + rest * 0.00137513883F)));
  f32 power = (1 + rest * (1 + rest * tail)) * f32_of_bits(bits_of_f32(sum) << 23);
  return x < -87 ? 0 : power;
}

INLINE f64 decay_f64(f64 x) {
  f64 kept = x < -708 ? 0 : 1;
  return kept * exp(x < -708 ? -708 : x);
}
