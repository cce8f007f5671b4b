/* A convolution as a product whose rows are windows. Nothing is unfolded: with its channels last,
 * the input has a run of adjacent elements for each tap, and the loops are given
 * their addresses. */
#pragma once

#include "cpu/product.h"

/* Whether groups fill a register better than the output channels of one do. */
static inline bool wk_cpu_is_depthwise(const wk_convolution_command *c) {
  return c->in_channels == 1 && c->out_channels < wk_lesser(8, c->groups);
}

/* The input has its channels last. It is in the compute type, or else the phase is depthwise, and
 * then whole registers of channels can be read. */
void wk_cpu_convolve_phase(wk_scope *s, const wk_convolution_command *phase);

/* Another way, for wide images with their channels outside and one input channel in a group. */
bool wk_cpu_suits_planes(const wk_convolution_command *command);
void wk_cpu_convolve_planes(wk_scope *s, const wk_convolution_command *command);

/* How far a tap is from the corner of its window: on each axis, in the input and in the weight. */
typedef struct wk_tap {
  int64_t moves[WK_AXES], input, weight;
} wk_tap;

wk_tap wk_tap_at(const wk_convolution_command *phase, int64_t index);

/* Some taps of a phase's windows, from one input channel on. */
typedef struct wk_windows {
  const wk_convolution_command *phase;
  const wk_tap *taps;
  int64_t channel;
  const char *zeros; /* what the padding reads */
  wk_cursor place;   /* in the loop of wk_convolution_places() */
} wk_windows;

/* Gives a band its runs, one for each tap, from the next places. */
void wk_windows_next(wk_windows *windows, const wk_band *band);
