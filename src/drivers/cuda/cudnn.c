/* Convolutions, and the gradients of their weights, through cuDNN 9's graph interface. A transposed
 * one is the gradient of a plain one with respect to its input. */
#include "drivers/cuda/cuda.h"
#include "drivers/cuda/plans.h"

#include <stdlib.h>

enum { /* the kinds of descriptor */
       CONVOLUTION = 1,
       ENGINE = 2,
       CONFIGURATION = 3,
       HEURISTICS = 4,
       PLAN = 5,
       FORWARD = 10,
       FILTER = 11,
       BACKWARD = 12,
       GRAPH = 15,
       ADDRESSES = 16,
       TENSOR = 17,
};

enum { /* their attributes */
       CONVOLUTION_COMPUTE_TYPE = 100,
       CONVOLUTION_MODE = 101,
       CONVOLUTION_DILATIONS = 102,
       CONVOLUTION_STRIDES = 103,
       CONVOLUTION_PADDINGS_AFTER = 104,
       CONVOLUTION_PADDINGS_BEFORE = 105,
       CONVOLUTION_AXES = 106,
       HEURISTICS_MODE = 200,
       HEURISTICS_GRAPH = 201,
       HEURISTICS_RESULTS = 202,
       CONFIGURATION_ENGINE = 300,
       PLAN_HANDLE = 400,
       PLAN_CONFIGURATION = 401,
       PLAN_WORKSPACE_BYTES = 402,
       FORWARD_ALPHA =
           700, /* and then beta, the convolution, the weight, its input and its output */
       BACKWARD_ALPHA = 706,
       FILTER_ALPHA = 712,
       GRAPH_HANDLE = 800,
       GRAPH_OPERATIONS = 801,
       TENSOR_ALIGNMENT = 900,
       TENSOR_DATA_TYPE = 901,
       TENSOR_SIZES = 902,
       TENSOR_STRIDES = 903,
       TENSOR_ID = 906,
       ADDRESSES_IDS = 1000,
       ADDRESSES_DATA = 1001,
       ADDRESSES_WORKSPACE = 1003,
       ENGINE_NOTES = 1303,
};

enum { /* the types of attributes */
       AS_HANDLE = 0,
       AS_DATA_TYPE = 1,
       AS_INT64 = 3,
       AS_FLOAT = 4,
       AS_DOUBLE = 5,
       AS_POINTER = 6,
       AS_CONVOLUTION_MODE = 7,
       AS_HEURISTICS_MODE = 8,
       AS_NOTE = 11,
       AS_DESCRIPTOR = 15,
};

enum { CROSS_CORRELATION = 1, RANK_QUICKLY = 0, RANK_FALLBACKS = 2 };
enum { USES_TENSOR_CORES = 0, ROUNDS_INPUTS = 1, SUMS_ROUGHLY = 2, IS_NONDETERMINISTIC = 4 };
enum { PLAN_COUNT = 1024, CANDIDATES = 48, MOST_NOTES = 16, SPARE_WORKSPACE_BYTES = 16 << 20 };

#define FUNCTIONS(X)                                                                               \
  X(int, create_handle, "cudnnCreate", (cu_handle *))                                              \
  X(int, set_stream, "cudnnSetStream", (cu_handle, cu_handle))                                     \
  X(int, create, "cudnnBackendCreateDescriptor", (int, cu_handle *))                               \
  X(int, destroy, "cudnnBackendDestroyDescriptor", (cu_handle))                                    \
  X(int, set, "cudnnBackendSetAttribute", (cu_handle, int, int, int64_t, const void *))            \
  X(int, get, "cudnnBackendGetAttribute", (cu_handle, int, int, int64_t, int64_t *, void *))       \
  X(int, finalize, "cudnnBackendFinalize", (cu_handle))                                            \
  X(int, execute, "cudnnBackendExecute", (cu_handle, cu_handle, cu_handle))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } dnn;
static bool found;

enum { WEIGHT, IN, OUT, TENSORS };
static const int64_t ids[TENSORS] = {'w', 'i', 'o'};

/* All that the choice of an engine depends on. */
typedef struct problem {
  int64_t dtype, operation, refused_notes, axis_count;
  int64_t strides[WK_AXES], paddings[WK_AXES], dilations[WK_AXES];
  struct stored {
    int64_t sizes[2 + WK_AXES], strides[2 + WK_AXES], alignment;
  } tensors[TENSORS];
} problem;

typedef struct plan {
  problem problem;
  cu_handle descriptor; /* NULL if cuDNN refused the problem */
  int64_t workspace_bytes;
} plan;

struct wk_cudnn {
  cu_handle handle;
  plan plans[PLAN_COUNT];
};

/* The library finds its own parts, which lie beside it. */
static void load(void) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  void *library = wk_cuda_open_version("cudnn", 9);
  found = library && !wk_library_bind(library, symbols, WK_COUNT(symbols), &dnn);
}

/* A start that fails is not tried again. */
static struct wk_cudnn *start(wk_context *context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (found && !context->cudnn) {
    context->cudnn = calloc(1, sizeof *context->cudnn);
    cu_handle handle = NULL;
    if (context->cudnn && dnn.create_handle(&handle) == 0 &&
        dnn.set_stream(handle, context->stream) == 0)
      context->cudnn->handle = handle;
  }
  return context->cudnn && context->cudnn->handle ? context->cudnn : NULL;
}

typedef struct attribute {
  int name, type;
  int64_t count;
  const void *values;
} attribute;

static void destroy(cu_handle descriptor) {
  if (descriptor) dnn.destroy(descriptor);
}

/* A finished descriptor, or NULL. One that would hold a NULL descriptor is NULL too. */
static cu_handle make(int kind, const attribute *attributes, int count) {
  cu_handle made = NULL;
  bool failed = dnn.create(kind, &made) != 0;
  for (const attribute *a = attributes; a < attributes + count && !failed; a++)
    failed = (a->type == AS_DESCRIPTOR && !*(const cu_handle *)a->values) ||
             dnn.set(made, a->name, a->type, a->count, a->values) != 0;
  if (!failed && dnn.finalize(made) == 0) return made;
  destroy(made);
  return NULL;
}

#define MAKE(kind, ...)                                                                            \
  make(kind, (attribute[]){__VA_ARGS__}, WK_COUNT(((attribute[]){__VA_ARGS__})))

static int type_code(wk_dtype dtype) {
  static const int codes[WK_DTYPE_COUNT] = {
      [WK_FLOAT32] = 0, [WK_FLOAT64] = 1, [WK_FLOAT16] = 2, [WK_BFLOAT16] = 9};
  return codes[dtype];
}

static cu_handle make_tensor(const problem *what, int which) {
  const struct stored *x = &what->tensors[which];
  int type = type_code((wk_dtype)what->dtype);
  return MAKE(TENSOR, {TENSOR_DATA_TYPE, AS_DATA_TYPE, 1, &type},
              {TENSOR_SIZES, AS_INT64, 2 + what->axis_count, x->sizes},
              {TENSOR_STRIDES, AS_INT64, 2 + what->axis_count, x->strides},
              {TENSOR_ID, AS_INT64, 1, &ids[which]},
              {TENSOR_ALIGNMENT, AS_INT64, 1, &x->alignment});
}

static cu_handle make_convolution(const problem *what) {
  int type = type_code(wk_compute_dtype((wk_dtype)what->dtype));
  return MAKE(CONVOLUTION, {CONVOLUTION_COMPUTE_TYPE, AS_DATA_TYPE, 1, &type},
              {CONVOLUTION_MODE, AS_CONVOLUTION_MODE, 1, &(int){CROSS_CORRELATION}},
              {CONVOLUTION_AXES, AS_INT64, 1, &what->axis_count},
              {CONVOLUTION_PADDINGS_BEFORE, AS_INT64, what->axis_count, what->paddings},
              {CONVOLUTION_PADDINGS_AFTER, AS_INT64, what->axis_count, what->paddings},
              {CONVOLUTION_DILATIONS, AS_INT64, what->axis_count, what->dilations},
              {CONVOLUTION_STRIDES, AS_INT64, what->axis_count, what->strides});
}

static cu_handle make_operation(const problem *what, cu_handle convolution,
                                const cu_handle *tensors) {
  static const float floats[] = {0, 1};
  static const double doubles[] = {0, 1};
  bool is_double = what->dtype == WK_FLOAT64;
  int scalar = is_double ? AS_DOUBLE : AS_FLOAT;
  bool transposed = what->operation == BACKWARD;
  int first = transposed                  ? BACKWARD_ALPHA
              : what->operation == FILTER ? FILTER_ALPHA
                                          : FORWARD_ALPHA;
  return MAKE(
      (int)what->operation, {first, scalar, 1, is_double ? (const void *)&doubles[1] : &floats[1]},
      {first + 1, scalar, 1, is_double ? (const void *)&doubles[0] : &floats[0]},
      {first + 2, AS_DESCRIPTOR, 1, &convolution}, {first + 3, AS_DESCRIPTOR, 1, &tensors[WEIGHT]},
      {first + 4, AS_DESCRIPTOR, 1, &tensors[transposed ? OUT : IN]},
      {first + 5, AS_DESCRIPTOR, 1, &tensors[transposed ? IN : OUT]});
}

static bool is_acceptable(const problem *what, cu_handle configuration) {
  cu_handle engine = NULL;
  int notes[MOST_NOTES];
  int64_t count = 0;
  bool accepts = dnn.create(ENGINE, &engine) == 0 &&
                 dnn.get(configuration, CONFIGURATION_ENGINE, AS_DESCRIPTOR, 1, &count,
                         (void *)&engine) == 0 &&
                 dnn.get(engine, ENGINE_NOTES, AS_NOTE, MOST_NOTES, &count, notes) == 0;
  for (int64_t i = 0; accepts && i < wk_lesser(count, MOST_NOTES); i++)
    accepts = !(what->refused_notes >> notes[i] & 1);
  destroy(engine);
  return accepts;
}

/* Room to reorder and pad each tensor, but not to unfold one. */
static int64_t workspace_limit(const problem *what) {
  int64_t elements = 0;
  for (int i = 0; i < TENSORS; i++)
    elements += what->tensors[i].sizes[0] * what->tensors[i].strides[0];
  return 3 * elements * wk_width((wk_dtype)what->dtype) + SPARE_WORKSPACE_BYTES;
}

static void try_configuration(cu_handle handle, plan *p, cu_handle configuration) {
  if (!is_acceptable(&p->problem, configuration)) return;
  cu_handle made = MAKE(PLAN, {PLAN_HANDLE, AS_HANDLE, 1, &handle},
                        {PLAN_CONFIGURATION, AS_DESCRIPTOR, 1, &configuration});
  int64_t count = 0;
  if (made && dnn.get(made, PLAN_WORKSPACE_BYTES, AS_INT64, 1, &count, &p->workspace_bytes) == 0 &&
      p->workspace_bytes <= workspace_limit(&p->problem))
    p->descriptor = made;
  else
    destroy(made);
}

/* Takes the first engine in cuDNN's ranking that will do. */
static void choose(cu_handle handle, plan *p, cu_handle graph, int mode) {
  cu_handle heuristics = MAKE(HEURISTICS, {HEURISTICS_GRAPH, AS_DESCRIPTOR, 1, &graph},
                              {HEURISTICS_MODE, AS_HEURISTICS_MODE, 1, &mode});
  cu_handle candidates[CANDIDATES];
  int64_t room = 0;
  while (heuristics && room < CANDIDATES && dnn.create(CONFIGURATION, &candidates[room]) == 0)
    room++;
  int64_t count = 0;
  if (room &&
      dnn.get(heuristics, HEURISTICS_RESULTS, AS_DESCRIPTOR, room, &count, (void *)candidates) != 0)
    count = 0;
  for (int64_t i = 0; i < room; i++) {
    if (i < count && !p->descriptor) try_configuration(handle, p, candidates[i]);
    destroy(candidates[i]);
  }
  destroy(heuristics);
}

static void prepare(cu_handle handle, plan *p) {
  const problem *what = &p->problem;
  cu_handle tensors[] = {make_tensor(what, WEIGHT), make_tensor(what, IN), make_tensor(what, OUT)};
  cu_handle convolution = make_convolution(what);
  cu_handle operation = make_operation(what, convolution, tensors);
  cu_handle graph = MAKE(GRAPH, {GRAPH_HANDLE, AS_HANDLE, 1, &handle},
                         {GRAPH_OPERATIONS, AS_DESCRIPTOR, 1, &operation});
  choose(handle, p, graph, RANK_QUICKLY);
  if (!p->descriptor) choose(handle, p, graph, RANK_FALLBACKS);
  destroy(graph);
  destroy(operation);
  destroy(convolution);
  for (int i = 0; i < TENSORS; i++)
    destroy(tensors[i]);
}

static atomic_uint epoch;

unsigned wk_cudnn_epoch(void) {
  return epoch;
}

static void forget(void *old) {
  epoch += ((plan *)old)->descriptor != NULL;
  destroy(((plan *)old)->descriptor);
}

/* On tensor cores float32 is TF32. */
static int64_t refused_notes(const wk_convolution_command *c) {
  bool is_strict = c->out.at.dtype == WK_FLOAT32 && !c->allows_tf32;
  return 1 << ROUNDS_INPUTS | 1 << SUMS_ROUGHLY | is_strict << USES_TENSOR_CORES |
         c->deterministic << IS_NONDETERMINISTIC;
}

static problem problem_of(const wk_convolution_command *c, int operation, int64_t batch,
                          const uintptr_t *addresses) {
  wk_sweep depth = c->axes[0];
  bool is_flat = depth.inputs == 1 && depth.outputs == 1 && depth.taps == 1 && depth.padding == 0;
  problem what = {c->out.at.dtype, operation, refused_notes(c), WK_AXES - is_flat};
  struct stored *x = what.tensors;
  x[IN] = (struct stored){{batch, c->groups * c->in_channels}, {c->in.batch, c->in.channel}};
  x[OUT] = (struct stored){{batch, c->groups * c->out_channels}, {c->out.batch, c->out.channel}};
  if (c->transposed)
    x[WEIGHT] = (struct stored){{x[IN].sizes[1], c->out_channels}, {c->weight.in, c->weight.out}};
  else
    x[WEIGHT] = (struct stored){{x[OUT].sizes[1], c->in_channels}, {c->weight.out, c->weight.in}};
  for (int i = is_flat, d = 0; i < WK_AXES; i++, d++) {
    what.strides[d] = c->axes[i].stride;
    what.paddings[d] = c->axes[i].padding;
    what.dilations[d] = c->axes[i].dilation;
    x[WEIGHT].sizes[2 + d] = c->axes[i].taps;
    x[WEIGHT].strides[2 + d] = c->weight.axes[i];
    x[IN].sizes[2 + d] = c->axes[i].inputs;
    x[IN].strides[2 + d] = c->in.axes[i];
    x[OUT].sizes[2 + d] = c->axes[i].outputs;
    x[OUT].strides[2 + d] = c->out.axes[i];
  }
  for (int i = 0; i < TENSORS; i++)
    x[i].alignment = (int64_t)1 << __builtin_ctzll(addresses[i] | 32);
  return what;
}

static bool run_images(wk_scope *s, struct wk_cudnn *cudnn, const wk_convolution_command *c,
                       int operation, int64_t first, int64_t batch) {
  static const wk_plan_kind kind = {PLAN_COUNT, sizeof(plan), sizeof(problem), forget};
  uintptr_t addresses[TENSORS] = {wk_cuda_address(c->weight.at, 0),
                                  wk_cuda_address(c->in.at, first * c->in.batch),
                                  wk_cuda_address(c->out.at, first * c->out.batch)};
  problem what = problem_of(c, operation, batch, addresses);
  bool is_new = false;
  plan *p = wk_plan_find(&kind, cudnn->plans, &what, &is_new);
  if (is_new) prepare(cudnn->handle, p);
  if (!p->descriptor) return false;

  wk_buffer *workspace = wk_buffer_create(s, c->out.at.buffer->device, (size_t)p->workspace_bytes);
  if (!workspace) return false;
  cu_handle given = MAKE(ADDRESSES, {ADDRESSES_IDS, AS_INT64, TENSORS, ids},
                         {ADDRESSES_DATA, AS_POINTER, TENSORS, addresses},
                         {ADDRESSES_WORKSPACE, AS_POINTER, 1, &workspace->address});
  bool ran = given && dnn.execute(cudnn->handle, p->descriptor, given) == 0;
  destroy(given);
  wk_buffer_release(workspace);
  if (!ran) {
    forget(p);
    p->descriptor = NULL;
  }
  return ran;
}

/* Most engines index in 32 bits. */
static int64_t most_images(const wk_convolution_command *c) {
  return INT32_MAX / wk_greater(c->in.batch, c->out.batch);
}

static bool run_in_parts(wk_scope *s, wk_context *context, const wk_convolution_command *c,
                         int operation) {
  int64_t most = most_images(c);
  if (!wk_is_float(c->out.at.dtype) || most == 0) return false;
  wk_cuda_enter(context);
  struct wk_cudnn *cudnn = start(context);
  bool ran = cudnn && dnn.set_stream(cudnn->handle, context->stream) == 0;
  for (int64_t first = 0; ran && first < c->batch; first += most)
    ran = run_images(s, cudnn, c, operation, first, wk_lesser(most, c->batch - first));
  return ran;
}

bool wk_cudnn_convolution(wk_scope *s, wk_context *context, const wk_convolution_command *command) {
  return run_in_parts(s, context, command, command->transposed ? BACKWARD : FORWARD);
}

/* Parts would have to be added in the weight's own dtype. */
bool wk_cudnn_filter_gradient(wk_scope *s, wk_context *context,
                              const wk_convolution_command *command) {
  return command->batch <= most_images(command) && run_in_parts(s, context, command, FILTER);
}
