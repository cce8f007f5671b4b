/* Convolutions. */
#pragma once

#include "prim/arguments.h"
#include "prim/loop.h"

typedef struct wk_convolution_command {
  wk_operand out;
} wk_convolution_command;
