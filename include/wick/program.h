/* A program is a model that torch.export saved, ready to run on one device.
 *
 * The first run with inputs of some sizes records and optimizes the work. Later runs with those
 * sizes replay it. One thread uses a program at a time. */
#ifndef WICK_PROGRAM_H
#define WICK_PROGRAM_H

#include <wick/types.h>

/* What is done to a graph to make it fast. WICK_SKIP_PASSES takes these names in lower case. */
typedef enum wk_pass {
  WK_PASS_RECOGNIZE = 1, /* finds norms, rotary embeddings and attention among smaller ops */
  WK_PASS_IN_PLACE = 2,  /* writes results where they would be copied to */
  WK_PASS_FUSE = 4,      /* computes elementwise ops inside their neighbours */
  WK_PASS_JOIN = 8,      /* makes one kernel of products that share an input */
  WK_PASS_PRUNE = 16,    /* drops work that nothing needs */
  WK_PASS_FOLD = 32,     /* does work that depends on no input only once */
  WK_PASS_ARENA = 64,    /* lets temporaries that never meet share memory */
  WK_PASS_REPLAY = 128,  /* without this, ops run one by one, and only the first pass applies */
} wk_pass;

/* Zero is the default of every field. */
typedef struct wk_program_options {
  unsigned skipped_passes; /* bits of wk_pass */

  /* Called now and then while weights go to the device. */
  void (*progress)(void *context, size_t done_bytes, size_t total_bytes);

  /* Asked for each storage that the archive names but does not hold, by its `path_name`. It gives
   * NULL if there is none. The bytes are never written, and must outlive the program on the cpu
   * device. On others only the load and wk_program_reset() read them. */
  const void *(*find_storage)(void *context, const char *name, size_t *size_bytes);
  void *context;
} wk_program_options;

/* Loads a .pt2 file, which must not change while the program lives: on the cpu device its weights
 * are used where they lie. A NULL device means the default one, and `options` may be NULL. The
 * caller destroys the result, which is NULL after a failure. */
WK_API wk_program *wk_program_load(wk_scope *s, wk_device *device, const char *path,
                                   const wk_program_options *options);

/* The same from such a file's bytes, which must outlive the program, and which it never writes. */
WK_API wk_program *wk_program_load_memory(wk_scope *s, wk_device *device, const void *data,
                                          size_t size_bytes, const wk_program_options *options);

/* Queued work and results stay valid. */
WK_API void wk_program_destroy(wk_program *program);

WK_API wk_device *wk_program_device(const wk_program *program);

/* Whether a graph may call this, named as in a file: "torch.ops.aten.add.Tensor", "_operator.add".
 */
WK_API bool wk_program_has_op(const char *target);

/* An input or an output. Nested containers are flattened in PyTorch's order. An argument that the
 * export fixed to a constant is no input. */
typedef struct wk_port {
  const char *name;
  wk_dtype dtype;      /* none for an output that is None */
  bool is_number;      /* a Python number, which travels as wk_tensor_number() */
  bool is_written;     /* a run may change this input's elements */
  const char *shape;   /* for people, as in "[1, s0, 2*s0]" */
  wk_dims least, most; /* the bounds of each size; INT64_MAX where there is no upper one */
} wk_port;

/* The Nth, or NULL past the last. It is borrowed from the program. */
WK_API const wk_port *wk_program_input(const wk_program *program, int index);
WK_API const wk_port *wk_program_output(const wk_program *program, int index);

/* One of the `extra_files` of torch.export.save, borrowed from the program, or NULL. */
WK_API const void *wk_program_extra(const wk_program *program, const char *name,
                                    size_t *size_bytes);

/* Queues one run, and stores the first `output_count` outputs, which belong to `s`. An output that
 * is None is NULL. The inputs lie on the program's device, with any strides, and are checked
 * against the exported dtypes and sizes. As in PyTorch, a model may write its inputs. */
WK_API void wk_program_run(wk_scope *s, wk_program *program, wk_tensors inputs, wk_tensor **outputs,
                           int output_count);

/* Gives the tensors that runs write, such as a KV cache, the values that they were saved with. */
WK_API void wk_program_reset(wk_scope *s, wk_program *program);

typedef enum wk_program_figure {
  WK_PROGRAM_WEIGHT_BYTES,
  WK_PROGRAM_STATE_BYTES, /* what wk_program_reset() restores */
  WK_PROGRAM_WORK_BYTES,  /* the arena and the folded constants, so far */
  WK_PROGRAM_RECORDINGS,  /* how often work had to be recorded, so far */
  WK_PROGRAM_KERNELS,     /* in the latest run, if it was a replay */
} wk_program_figure;

WK_API size_t wk_program_measure(const wk_program *program, wk_program_figure figure);

#endif
