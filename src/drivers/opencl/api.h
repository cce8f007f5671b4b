/* The part of OpenCL 1.2 that the driver uses, declared here so that building needs no SDK. */
#pragma once

#include "core/library.h"

typedef void *cl_handle;

enum {
  CL_DEVICE_TYPE_GPU = 4,
  CL_DEVICE_TYPE = 0x1000,
  CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
  CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
  CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
  CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
  CL_DEVICE_NAME = 0x102B,
  CL_DRIVER_VERSION = 0x102D,
  CL_DEVICE_EXTENSIONS = 0x1030,
  CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 128,
  CL_MEM_READ_WRITE = 1,
  CL_QUEUE_PROFILING_ENABLE = 2,
  CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
  CL_COMPLETE = 0,
  CL_PROFILING_COMMAND_END = 0x1283,
  CL_PROGRAM_BINARY_SIZES = 0x1165,
  CL_PROGRAM_BINARIES = 0x1166,
  CL_PROGRAM_BUILD_LOG = 0x1183,
  CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
  CL_OUT_OF_HOST_MEMORY = -6,
};

/* The last three parameters of a queued call are its events, which an in-order queue can omit. */
#define CL_EVENTS unsigned, const cl_handle *, cl_handle *

#define WK_OPENCL_FUNCTIONS(X)                                                                     \
  X(int, platforms, "clGetPlatformIDs", (unsigned, cl_handle *, unsigned *))                       \
  X(int, devices, "clGetDeviceIDs", (cl_handle, uint64_t, unsigned, cl_handle *, unsigned *))      \
  X(int, device_info, "clGetDeviceInfo", (cl_handle, unsigned, size_t, void *, size_t *))          \
  X(cl_handle, context, "clCreateContext",                                                         \
    (const intptr_t *, unsigned, const cl_handle *, void *, void *, int *))                        \
  X(int, release_context, "clReleaseContext", (cl_handle))                                         \
  X(cl_handle, queue, "clCreateCommandQueue", (cl_handle, cl_handle, uint64_t, int *))             \
  X(cl_handle, buffer, "clCreateBuffer", (cl_handle, uint64_t, size_t, void *, int *))             \
  X(int, release_buffer, "clReleaseMemObject", (cl_handle))                                        \
  X(int, write, "clEnqueueWriteBuffer",                                                            \
    (cl_handle, cl_handle, unsigned, size_t, size_t, const void *, CL_EVENTS))                     \
  X(int, read, "clEnqueueReadBuffer",                                                              \
    (cl_handle, cl_handle, unsigned, size_t, size_t, void *, CL_EVENTS))                           \
  X(cl_handle, from_source, "clCreateProgramWithSource",                                           \
    (cl_handle, unsigned, const char **, const size_t *, int *))                                   \
  X(cl_handle, from_binary, "clCreateProgramWithBinary",                                           \
    (cl_handle, unsigned, const cl_handle *, const size_t *, void *const *, int *, int *))         \
  X(int, build, "clBuildProgram",                                                                  \
    (cl_handle, unsigned, const cl_handle *, const char *, void *, void *))                        \
  X(int, build_info, "clGetProgramBuildInfo",                                                      \
    (cl_handle, cl_handle, unsigned, size_t, void *, size_t *))                                    \
  X(int, program_info, "clGetProgramInfo", (cl_handle, unsigned, size_t, void *, size_t *))        \
  X(int, release_program, "clReleaseProgram", (cl_handle))                                         \
  X(cl_handle, kernel, "clCreateKernel", (cl_handle, const char *, int *))                         \
  X(int, release_kernel, "clReleaseKernel", (cl_handle))                                           \
  X(int, set_argument, "clSetKernelArg", (cl_handle, unsigned, size_t, const void *))              \
  X(int, launch, "clEnqueueNDRangeKernel",                                                         \
    (cl_handle, cl_handle, unsigned, const size_t *, const size_t *, const size_t *, CL_EVENTS))   \
  X(int, marker, "clEnqueueMarkerWithWaitList", (cl_handle, CL_EVENTS))                            \
  X(int, event_info, "clGetEventInfo", (cl_handle, unsigned, size_t, void *, size_t *))            \
  X(int, event_time, "clGetEventProfilingInfo", (cl_handle, unsigned, size_t, void *, size_t *))   \
  X(int, finish_events, "clWaitForEvents", (unsigned, const cl_handle *))                          \
  X(int, release_event, "clReleaseEvent", (cl_handle))                                             \
  X(int, flush, "clFlush", (cl_handle))                                                            \
  X(int, finish, "clFinish", (cl_handle))
