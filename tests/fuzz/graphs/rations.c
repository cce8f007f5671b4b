/* Keeps each run of a model short. */
#include "graphs.h"
#include "prim/command.h"

enum { MEMORY_BYTES = 2 << 20, ALLOWANCE = 1 << 19, COMMAND_COST = 256, MOST_ELEMENTS = 1 << 14 };

static const wk_backend *plain;
static double allowance;
static size_t generator_bytes;

static bool spend(wk_scope *s, double cost) {
  allowance -= cost + COMMAND_COST;
  if (allowance < 0) wk_fail(s, WK_ERROR_DEVICE, "the allowance of work is spent");
  return wk_ok(s);
}

static double product(wk_dims factors) {
  double result = 1;
  for (int i = 0; i < factors.count; i++)
    result *= (double)wk_greater(factors.values[i], 1);
  return result;
}

static double places_of(const wk_loop *loop) {
  return product((wk_dims){loop->sizes, loop->rank});
}

/* What is left out takes no longer than its memory allows. */
static double cost_of(const wk_command *c) {
  switch (c->primitive) {
  case WK_PRIM_map:
    return places_of(&c->map.loop);
  case WK_PRIM_reduce:
  case WK_PRIM_select:
    return places_of(&c->reduce.loop) * (double)c->reduce.length;
  case WK_PRIM_index:
    return places_of(&c->index.loop);
  case WK_PRIM_matmul:
    return product(WK_DIMS(c->matmul.batch, c->matmul.m, c->matmul.n, c->matmul.k));
  case WK_PRIM_convolution:
  case WK_PRIM_filter_gradient: {
    const wk_convolution_command *v = &c->convolution;
    return product(WK_DIMS(v->batch, v->groups, v->in_channels, v->out_channels,
                           wk_convolution_area(v), wk_convolution_taps(v)));
  }
  case WK_PRIM_attention:
  case WK_PRIM_attention_gradient: {
    const wk_attention_command *a = &c->attention;
    return product(WK_DIMS(a->batch, a->key_heads, a->group, a->queries, a->keys, a->depth));
  }
  case WK_PRIM_flat:
    return 16 * (double)c->flat.count;
  default:
    return 0;
  }
}

static void submit(wk_scope *s, wk_device *device, const wk_command *command) {
  if (spend(s, cost_of(command))) plain->submit(s, device, command);
}

/* A loop may submit nothing, but reads its test in each pass. The linker puts this in between. */
// NOLINTBEGIN(bugprone-reserved-identifier)
wk_scalar __real_wk_tensor_item(wk_scope *s, wk_tensor *x);
wk_scalar __wrap_wk_tensor_item(wk_scope *s, wk_tensor *x) {
  spend(s, 0);
  return __real_wk_tensor_item(s, x);
}
// NOLINTEND(bugprone-reserved-identifier)

wk_device *rationed_device(wk_scope *s) {
  static wk_backend rationed;
  wk_device *device = wk_device_get(s, "cpu", 0);
  if (!plain) {
    plain = device->backend;
    rationed = *plain;
    rationed.submit = submit;
    wk_generator_state(s, &device->generator, device);
    generator_bytes = wk_memory_bytes(device, WK_MEMORY_ALLOCATED);
    device->backend = &rationed;
    device->allocator.max_buffer_bytes = MEMORY_BYTES; /* which binds a recording too */
  }
  wk_memory_set_limit(device, MEMORY_BYTES); /* also drops the cache, where ASan sees no misuse */
  allowance = ALLOWANCE;
  return device;
}

bool holds_buffers(wk_device *device) {
  return wk_memory_bytes(device, WK_MEMORY_ALLOCATED) > generator_bytes;
}

wk_tensor *input_for(wk_scope *s, wk_device *device, const wk_port *port, int64_t size) {
  if (port->is_number)
    return wk_tensor_number(s, port->dtype == WK_BOOL ? wk_scalar_bool(true) : wk_scalar_int(size));
  wk_shape shape = {0};
  for (int d = 0; d < port->least.count; d++)
    wk_shape_push(s, &shape,
                  wk_greater(port->least.values[d], wk_lesser(size, port->most.values[d])));
  if (product(wk_shape_dims(&shape)) > MOST_ELEMENTS)
    return wk_fail(s, WK_ERROR_MEMORY, "the input is too large");
  return wk_ones(s, wk_shape_dims(&shape), port->dtype, device);
}
