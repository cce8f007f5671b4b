/* CUDA graphs, by stream capture. Work is captured on a stream of its own, because another thread
 * may wait for the queue at any time, which would spoil a capture on it. */
#include "drivers/cuda/cuda.h"

#include <stdlib.h>

enum { STREAM_NON_BLOCKING = 1, CAPTURE_RELAXED = 2 };
enum { PROGRAMMATIC_STREAM_SERIALIZATION = 6, FIRST_PROGRAMMATIC_ARCHITECTURE = 90 };

#define FUNCTIONS(X)                                                                               \
  X(int, create_stream, "cuStreamCreate", (cu_handle *, unsigned))                                 \
  X(int, begin_capture, "cuStreamBeginCapture_v2", (cu_handle, int))                               \
  X(int, end_capture, "cuStreamEndCapture", (cu_handle, cu_handle *))                              \
  X(int, instantiate, "cuGraphInstantiateWithFlags", (cu_handle *, cu_handle, unsigned long long)) \
  X(int, launch_graph, "cuGraphLaunch", (cu_handle, cu_handle))                                    \
  X(int, destroy_graph, "cuGraphDestroy", (cu_handle))                                             \
  X(int, destroy_instance, "cuGraphExecDestroy", (cu_handle))

/* The first came with CUDA 12.3, as did programmatic launches in graphs. */
#define EARLY_FUNCTIONS(X)                                                                         \
  X(int, last_nodes, "cuStreamGetCaptureInfo_v3",                                                  \
    (cu_handle, int *, uint64_t *, cu_handle *, const cu_handle **, const void **, size_t *))      \
  X(int, node_type, "cuGraphNodeGetType", (cu_handle, int *))                                      \
  X(int, launch, "cuLaunchKernelEx", (const wk_cuda_launch *, cu_handle, const void **, void **))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } cu;
static struct { EARLY_FUNCTIONS(WK_FUNCTION_FIELD) } early;
static bool is_bound, has_early_starts;

struct wk_captured {
  cu_handle instance;
  unsigned cudnn_epoch;
};

void wk_cuda_bind_graphs(void *library) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  static const char *const early_symbols[] = {EARLY_FUNCTIONS(WK_FUNCTION_SYMBOL)};
  is_bound = !wk_library_bind(library, symbols, WK_COUNT(symbols), &cu);
  has_early_starts = !wk_library_bind(library, early_symbols, WK_COUNT(early_symbols), &early);
}

/* A capture may be empty so far, and a library may have ended it with a copy or a fill. */
static bool ends_in_kernel(const wk_context *context) {
  enum { KERNEL_NODE = 0 };
  const cu_handle *nodes = NULL;
  const void *edges = NULL;
  size_t count = 0;
  int type = -1;
  return early.last_nodes(context->capture, &(int){0}, NULL, NULL, &nodes, &edges, &count) == 0 &&
         count == 1 && early.node_type(nodes[0], &type) == 0 && type == KERNEL_NODE;
}

bool wk_cuda_may_start_early(const wk_context *context, const wk_launch *launch) {
  return launch->may_start_early && context->stream == context->capture && has_early_starts &&
         context->architecture >= FIRST_PROGRAMMATIC_ARCHITECTURE && ends_in_kernel(context);
}

int wk_cuda_start_early(const wk_context *context, cu_handle function, const wk_launch *launch,
                        const void **parameters) {
  wk_cuda_attribute attribute = {PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
  wk_cuda_launch how = {{(unsigned)launch->groups, 1, 1},
                        {(unsigned)launch->threads, 1, 1},
                        (unsigned)launch->group_bytes,
                        context->stream,
                        &attribute,
                        1};
  return early.launch(&how, function, parameters, NULL);
}

static bool begin(wk_context *context) {
  if (!is_bound) return false;
  wk_cuda_enter(context);
  if (!context->capture && cu.create_stream(&context->capture, STREAM_NON_BLOCKING) != 0)
    return false;
  if (cu.begin_capture(context->capture, CAPTURE_RELAXED) != 0) return false;
  context->stream = context->capture;
  return true;
}

static wk_captured *end(wk_context *context, bool is_wanted) {
  cu_handle graph = NULL;
  wk_cuda_enter(context);
  bool is_whole = cu.end_capture(context->capture, &graph) == 0;
  context->stream = context->queue;
  wk_captured *work = is_wanted && is_whole ? calloc(1, sizeof *work) : NULL;
  if (work && cu.instantiate(&work->instance, graph, 0) != 0) {
    free(work);
    work = NULL;
  }
  if (work) work->cudnn_epoch = wk_cudnn_epoch();
  if (graph) cu.destroy_graph(graph);
  return work;
}

static bool launch(wk_scope *s, wk_context *context, wk_captured *work) {
  if (work->cudnn_epoch != wk_cudnn_epoch()) return false;
  wk_cuda_enter(context);
  wk_cuda_check(s, cu.launch_graph(work->instance, context->queue), "launch a graph");
  return true;
}

static void discard(wk_context *context, wk_captured *work) {
  wk_cuda_enter(context);
  cu.destroy_instance(work->instance);
  free(work);
}

const wk_capturing wk_cuda_capturing = {begin, end, launch, discard};
