/* The GPU drivers of this build. */
#pragma once

#include "gpu/driver.h"

extern const wk_driver wk_metal_driver, wk_cuda_driver, wk_opencl_driver;
