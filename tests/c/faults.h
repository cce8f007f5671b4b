/* Makes the Nth allocation, compile or launch fail. Host allocations are caught by the linker's
 * --wrap, so this needs the static library. */
#pragma once

#include <wick/wick.h>

typedef enum fault_kind { HOST_ALLOCATION, DEVICE_ALLOCATION, COMPILE, LAUNCH } fault_kind;

/* Puts the hooks into one device. */
void faults_install(wk_device *device);

/* Has every kernel compiled anew when it is next used. */
void faults_forget_kernels(void);

/* Lets `passing` of a kind pass. Then one fails, or all do. */
void faults_arm(fault_kind kind, int64_t passing, bool persists);

/* Gives how many of that kind were attempted since. */
int64_t faults_disarm(void);

/* The kernels that were compiled, and are neither in the device's cache nor unloaded. */
int faults_lost_kernels(void);
