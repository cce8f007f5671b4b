/* A stand-in for Metal and the Objective-C runtime, for tests on x86-64 Linux. README.md says what
 * it checks. It shares no header with the driver. One lock is held over every message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* Metal's limits on Apple's GPUs. */
enum {
  SLOTS = 31,
  MAX_INLINE_BYTES = 4096,
  MAX_THREADS = 1024,
  MAX_GROUP_MEMORY_BYTES = 32768,
  MAX_COMMAND_BUFFERS = 64,
  LANES = 32,
};

/* Reports a misuse of Metal, and ends the process with status 70. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The number in the environment variable `name`. */
long setting(const char *name, long otherwise);

typedef struct size3 {
  size_t width, height, depth;
} size3;

/* A message's arguments and its result, where the calling convention puts them. */
typedef struct message {
  uintptr_t words[4];
  size3 sizes[2];
} message;

typedef struct reply {
  uintptr_t word;
  double real;
} reply;

#define REPLY(value) ((reply){(uintptr_t)(value), 0})
#define METHOD(name) static reply name(void *self, const message *m)

typedef struct method {
  const char *selector;
  reply (*run)(void *self, const message *m);
  long since_macos;
} method;

typedef struct kind {
  const char *name;
  size_t size_bytes;
  const method *methods; /* up to one with no selector */
  void (*destroy)(void *self);
  bool (*may_remain)(const void *self); /* at exit; NULL if none may */
} kind;

/* The head of every object. A dead one is never freed, so any later use is noticed. */
typedef struct object {
  const kind *kind;
  int references;
  int held; /* of those, by other objects of the stand-in */
  struct object *next;
} object;

bool always(const void *self);
void *create(const kind *of);
void *autoreleased(void *self);

/* An argument that must be a live object of this kind. */
void *argument(uintptr_t word, const kind *of);

/* References between the stand-in's own objects. */
void *hold(void *self);
void drop(void *self);

/* foundation.c. A string or an error is autoreleased, and an array is owned. */
typedef struct string {
  object head;
  char *text;
} string;

extern const kind string_kind;
extern object string_class;
string *new_string(const char *text);
void *new_error(long code, const char *text);
void *new_array(void *element);

/* device.c */
typedef struct buffer {
  object head;
  char *contents, *mapping;
  size_t size_bytes, mapping_bytes;
} buffer;

extern const kind buffer_kind;

/* library.c. A kernel's parameters are as compile.py describes them. */
enum { THREAD_POSITION = -1, GROUP_POSITION = -2, GRID_POSITION = -3, MAX_PARAMETERS = 36 };
typedef struct reflection {
  long max_threads, parameter_count;
  struct parameter {
    long slot; /* or a position, whose `size_bytes` tell a vector from a number */
    long size_bytes, is_written;
  } parameters[];
} reflection;

typedef struct pipeline {
  object head;
  char *name;
  void *module;
  void (*entry)(void);
  const reflection *reflection;
  char *group_memory;
  size_t group_memory_bytes, max_threads;
} pipeline;

extern const kind pipeline_kind;
extern object options_class;
reply new_library(void *self, const message *m);
reply new_pipeline(void *self, const message *m);

/* queue.c */
reply new_queue(void *self, const message *m);
reply new_event(void *self, const message *m);

/* threads.c */
typedef struct binding {
  char *data;
  size_t size_bytes;
} binding;

typedef struct dispatch {
  pipeline *pipeline;
  binding bindings[SLOTS];
  size3 grid, group; /* in threads. The groups at the grid's edges may be smaller. */
} dispatch;

void run_dispatch(const dispatch *work);
