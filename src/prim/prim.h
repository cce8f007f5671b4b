/* The primitives on tensors. Each function turns any strides into a command that meets the terms
 * of command.h, and ends empty cases. The caller has checked shapes, dtypes and devices. */
#pragma once

#include "core/layout.h"
#include "prim/command.h"
