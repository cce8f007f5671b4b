/* The part of Metal and Foundation that the driver uses, as Objective-C messages sent from C, so
 * that building needs no SDK. iOS has all of it. tests/metal/test_apple_headers.py holds the
 * selectors, their types and the constants against Apple's metal-cpp. */
#pragma once

#include "core/library.h"
#include "core/scope.h"

typedef struct wk_objc_object *wk_id;
typedef struct wk_objc_selector *wk_selector;

typedef struct wk_grid {
  size_t width, height, depth;
} wk_grid;

enum {
  UTF8StringEncoding = 4,
  GPUFamilyApple7 = 1007,
  ResourceStorageModeShared = 0,
  LanguageVersion3_1 = 196609,
  MathModeSafe = 0,
  MathFloatingPointFunctionsPrecise = 1,
  CommandBufferStatusError = 5,
  CommandBufferErrorOutOfMemory = 8,
};

/* X(result, name, "selector", (parameters)). On arm64 a variadic call puts its arguments elsewhere
 * than a method looks for them, so each message has its exact prototype. */
#define TO wk_id, wk_selector
#define WK_MESSAGES(X)                                                                             \
  X(wk_id, alloc, "alloc", (TO))                                                                   \
  X(wk_id, init, "init", (TO))                                                                     \
  X(wk_id, retain, "retain", (TO))                                                                 \
  X(void, release, "release", (TO))                                                                \
  X(bool, responds, "respondsToSelector:", (TO, wk_selector))                                      \
  X(wk_id, string, "stringWithCString:encoding:", (TO, const char *, size_t))                      \
  X(const char *, text, "UTF8String", (TO))                                                        \
  X(size_t, count, "count", (TO))                                                                  \
  X(wk_id, element, "objectAtIndex:", (TO, size_t))                                                \
  X(long, code, "code", (TO))                                                                      \
  X(wk_id, description, "localizedDescription", (TO))                                              \
                                                                                                   \
  X(wk_id, name, "name", (TO))                                                                     \
  X(bool, supports_family, "supportsFamily:", (TO, long))                                          \
  X(uint64_t, working_set_bytes, "recommendedMaxWorkingSetSize", (TO))                             \
  X(size_t, max_buffer_bytes, "maxBufferLength", (TO))                                             \
  X(wk_id, new_queue, "newCommandQueue", (TO))                                                     \
  X(wk_id, new_event, "newSharedEvent", (TO))                                                      \
  X(wk_id, new_buffer, "newBufferWithLength:options:", (TO, size_t, size_t))                       \
  X(void *, contents, "contents", (TO))                                                            \
                                                                                                   \
  X(void, set_language, "setLanguageVersion:", (TO, size_t))                                       \
  X(void, set_fast_math, "setFastMathEnabled:", (TO, bool))                                        \
  X(void, set_math_mode, "setMathMode:", (TO, long))                                               \
  X(void, set_math_functions, "setMathFloatingPointFunctions:", (TO, long))                        \
  X(wk_id, new_library, "newLibraryWithSource:options:error:", (TO, wk_id, wk_id, wk_id *))        \
  X(wk_id, new_function, "newFunctionWithName:", (TO, wk_id))                                      \
  X(wk_id, new_pipeline, "newComputePipelineStateWithFunction:error:", (TO, wk_id, wk_id *))       \
  X(size_t, max_threads, "maxTotalThreadsPerThreadgroup", (TO))                                    \
  X(size_t, lanes, "threadExecutionWidth", (TO))                                                   \
                                                                                                   \
  X(wk_id, command_buffer, "commandBuffer", (TO))                                                  \
  X(wk_id, encoder, "computeCommandEncoder", (TO))                                                 \
  X(void, set_pipeline, "setComputePipelineState:", (TO, wk_id))                                   \
  X(void, set_bytes, "setBytes:length:atIndex:", (TO, const void *, size_t, size_t))               \
  X(void, set_buffer, "setBuffer:offset:atIndex:", (TO, wk_id, size_t, size_t))                    \
  X(void, dispatch, "dispatchThreadgroups:threadsPerThreadgroup:", (TO, wk_grid, wk_grid))         \
  X(void, dispatch_threads, "dispatchThreads:threadsPerThreadgroup:", (TO, wk_grid, wk_grid))      \
  X(void, end_encoding, "endEncoding", (TO))                                                       \
  X(void, signal, "encodeSignalEvent:value:", (TO, wk_id, uint64_t))                               \
  X(uint64_t, signaled, "signaledValue", (TO))                                                     \
  X(void, commit, "commit", (TO))                                                                  \
  X(void, wait, "waitUntilCompleted", (TO))                                                        \
  X(size_t, status, "status", (TO))                                                                \
  X(wk_id, error, "error", (TO))                                                                   \
  X(double, end_time, "GPUEndTime", (TO))

#define WK_MESSAGE_FIELD(result, name, text, parameters)                                           \
  struct {                                                                                         \
    result(*send) parameters;                                                                      \
    wk_selector selector;                                                                          \
  } name;
extern struct wk_messages { WK_MESSAGES(WK_MESSAGE_FIELD) } wk_messages;

/* A message without arguments, and one with them. A message to NULL does nothing and gives 0.
 *
 * The sender owns what `alloc`, `retain` and the `new_` messages give. Any other object lasts only
 * until the thread's innermost pool closes, and every message needs such a pool. */
#define TELL(receiver, name) wk_messages.name.send(receiver, wk_messages.name.selector)
#define SEND(receiver, name, ...)                                                                  \
  wk_messages.name.send(receiver, wk_messages.name.selector, __VA_ARGS__)

#define WK_APPLE_FUNCTIONS(X)                                                                      \
  X(void, send, "objc_msgSend", (void))                                                            \
  X(wk_selector, selector, "sel_registerName", (const char *))                                     \
  X(wk_id, class_named, "objc_getClass", (const char *))                                           \
  X(void *, open_pool, "objc_autoreleasePoolPush", (void))                                         \
  X(void, close_pool, "objc_autoreleasePoolPop", (void *))                                         \
  X(wk_id, new_default_device, "MTLCreateSystemDefaultDevice", (void))

extern struct wk_apple {
  WK_APPLE_FUNCTIONS(WK_FUNCTION_FIELD)
  wk_id (*new_device_list)(void); /* NULL before iOS 18 */
} wk_apple;

/* Opens the frameworks, and fills in the two structs. */
bool wk_apple_start(wk_scope *s);

/* To and from NSString, within the pool. Text that is not UTF-8 gives NULL. */
wk_id wk_apple_string(const char *text);
const char *wk_apple_text(wk_id string);

/* An NSError's text, within the pool. The error may be NULL. */
const char *wk_apple_reason(wk_id error);
