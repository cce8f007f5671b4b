/* CUDA graphs, by stream capture. Work is captured on a stream of its own, because another thread
 * may wait for the queue at any time, which would spoil a capture on it. */
#include "drivers/cuda/cuda.h"

#include <stdlib.h>

enum { STREAM_NON_BLOCKING = 1, CAPTURE_RELAXED = 2 };
enum { PROGRAMMATIC_STREAM_SERIALIZATION = 6, FIRST_PROGRAMMATIC_ARCHITECTURE = 90 };
enum { FIRST_PROGRAMMATIC_GRAPH_DRIVER = 12030 };

#define FUNCTIONS(X)                                                                               \
  X(int, create_stream, "cuStreamCreate", (cu_handle *, unsigned))                                 \
  X(int, begin_capture, "cuStreamBeginCapture_v2", (cu_handle, int))                               \
  X(int, end_capture, "cuStreamEndCapture", (cu_handle, cu_handle *))                              \
  X(int, instantiate, "cuGraphInstantiateWithFlags", (cu_handle *, cu_handle, unsigned long long)) \
  X(int, launch_graph, "cuGraphLaunch", (cu_handle, cu_handle))                                    \
  X(int, destroy_graph, "cuGraphDestroy", (cu_handle))                                             \
  X(int, destroy_instance, "cuGraphExecDestroy", (cu_handle))                                      \
  X(int, launch, "cuLaunchKernelEx", (const wk_cuda_launch *, cu_handle, const void **, void **))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } cu;
static bool is_bound, has_programmatic_graphs;

struct wk_captured {
  cu_handle instance;
  unsigned cudnn_epoch;
};

void wk_cuda_bind_graphs(void *library, int driver_version) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  is_bound = !wk_library_bind(library, symbols, WK_COUNT(symbols), &cu);
  has_programmatic_graphs = driver_version >= FIRST_PROGRAMMATIC_GRAPH_DRIVER;
}

/* The first kernel has none to follow, and one after a library's may follow what is no kernel. */
bool wk_cuda_may_start_early(wk_context *context, const wk_launch *launch) {
  bool follows_kernel = context->ends_in_own_kernel;
  context->ends_in_own_kernel = context->stream != context->queue;
  return follows_kernel && launch->may_start_early && has_programmatic_graphs &&
         context->architecture >= FIRST_PROGRAMMATIC_ARCHITECTURE;
}

int wk_cuda_start_early(const wk_context *context, cu_handle function, const wk_launch *launch,
                        const void **parameters) {
  wk_cuda_attribute early = {PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
  wk_cuda_launch how = {{(unsigned)launch->groups, 1, 1},
                        {(unsigned)launch->threads, 1, 1},
                        (unsigned)launch->group_bytes,
                        context->stream,
                        &early,
                        1};
  return cu.launch(&how, function, parameters, NULL);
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
  context->ends_in_own_kernel = false;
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
