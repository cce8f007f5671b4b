/* The Objective-C runtime: messages, reference counts and autorelease pools. */
#include "stand_in.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object *objects;

enum { POOL_CAPACITY = 4096 };
static _Thread_local struct {
  object *entries[POOL_CAPACITY]; /* NULL begins a pool */
  size_t count;
} pools;

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("stand-in Metal: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  fflush(stdout);
  _exit(70);
}

long setting(const char *name, long otherwise) {
  const char *text = getenv(name);
  return text ? strtol(text, NULL, 10) : otherwise;
}

bool always(const void *self) {
  return true;
}

void *create(const kind *of) {
  object *self = calloc(1, of->size_bytes);
  if (!self) fail("out of memory");
  *self = (object){of, 1, 0, objects};
  return objects = self;
}

static void release(object *self) {
  if (self->references <= self->held) fail("over-release of %s", self->kind->name);
  if (--self->references == 0 && self->kind->destroy) self->kind->destroy(self);
}

void *hold(void *self) {
  ((object *)self)->references++;
  ((object *)self)->held++;
  return self;
}

void drop(void *self) {
  if (!self) return;
  ((object *)self)->held--;
  release(self);
}

static void push(object *entry) {
  if (pools.count == POOL_CAPACITY) fail("leak: an autorelease pool is never drained");
  pools.entries[pools.count++] = entry;
}

void *autoreleased(void *self) {
  push(self);
  return self;
}

void *argument(uintptr_t word, const kind *of) {
  object *given = (object *)word;
  if (!given || given->kind != of)
    fail("expected %s, got %s", of->name, given ? given->kind->name : "nil");
  if (given->references == 0) fail("use of a deallocated %s", of->name);
  return given;
}

EXPORT void *objc_autoreleasePoolPush(void) {
  push(NULL);
  return (void *)&pools.entries[pools.count - 1];
}

EXPORT void objc_autoreleasePoolPop(void *pool) {
  size_t start = ((uintptr_t)pool - (uintptr_t)pools.entries) / sizeof(object *);
  if (start >= pools.count || pools.entries[start]) fail("pop of a pool that this thread lacks");
  pthread_mutex_lock(&lock);
  while (pools.count > start) {
    object *entry = pools.entries[--pools.count];
    if (entry) release(entry);
  }
  pthread_mutex_unlock(&lock);
}

EXPORT void *objc_getClass(const char *name) {
  if (strcmp(name, "NSString") == 0) return &string_class;
  if (strcmp(name, "MTLCompileOptions") == 0) return &options_class;
  fail("unknown class %s", name);
}

/* A selector is its text, which is kept in a list so that it is no leak. */
EXPORT const char *sel_registerName(const char *name) {
  static struct selector {
    struct selector *next;
    char text[];
  } * selectors;
  struct selector *fresh = malloc(sizeof *fresh + strlen(name) + 1);
  if (!fresh) fail("out of memory");
  memcpy(fresh->text, name, strlen(name) + 1);
  fresh->next = __atomic_exchange_n(&selectors, fresh, __ATOMIC_RELAXED);
  return fresh->text;
}

static const method *find_method(const object *self, const char *selector) {
  for (const method *entry = self->kind->methods; entry && entry->selector; entry++)
    if (strcmp(entry->selector, selector) == 0)
      return !entry->since_macos || entry->since_macos <= setting("STAND_IN_MACOS", 15) ? entry
                                                                                        : NULL;
  return NULL;
}

static reply deliver(object *self, const char *selector, const message *m) {
  if (self->references == 0) fail("%s sent to a deallocated %s", selector, self->kind->name);
  if (pools.count == 0) fail("%s sent to %s with no autorelease pool", selector, self->kind->name);
  if (strcmp(selector, "retain") == 0) {
    self->references++;
    return REPLY(self);
  }
  if (strcmp(selector, "release") == 0) {
    release(self);
    return REPLY(0);
  }
  if (strcmp(selector, "respondsToSelector:") == 0)
    return REPLY(find_method(self, (const char *)m->words[0]) != NULL);
  const method *found = find_method(self, selector);
  if (!found) fail("unknown selector %s sent to %s", selector, self->kind->name);
  return found->run(self, m);
}

/* On x86-64 this one prototype receives them all: words come in registers, large structs on the
 * stack, and a reply fills both result registers. */
EXPORT reply objc_msgSend(object *self, const char *selector, uintptr_t a, uintptr_t b, uintptr_t c,
                          uintptr_t d, size3 first, size3 second) {
  if (!self) return REPLY(0);
  pthread_mutex_lock(&lock);
  reply result = deliver(self, selector, &(message){{a, b, c, d}, {first, second}});
  pthread_mutex_unlock(&lock);
  return result;
}

/* For tests of what a driver may cache, and so may still hold at exit. */
EXPORT int stand_in_count(const char *name, bool dead_too) {
  int count = 0;
  pthread_mutex_lock(&lock);
  for (const object *each = objects; each; each = each->next)
    count += (dead_too || each->references > 0) && strcmp(each->kind->name, name) == 0;
  pthread_mutex_unlock(&lock);
  return count;
}

__attribute__((destructor)) static void find_leaks(void) {
  if (pools.count) fail("leak of an autorelease pool");
  for (const object *each = objects; each; each = each->next) {
    int owned = each->references - each->held;
    bool may_remain = each->kind->may_remain && each->kind->may_remain(each);
    if (owned > (may_remain ? 1 : 0)) fail("leak of %s", each->kind->name);
  }
}
