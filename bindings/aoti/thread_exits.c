#include "thread_exits.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct duty {
  struct duty *next;
  void (*destroy)(void *);
  void *object;
  const void *library;
  uint64_t thread;
} duty;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static duty *duties;

/* Unlike a pthread_t, it is never that of a thread that has ended. */
static uint64_t thread_number(void) {
  static _Atomic uint64_t count;
  static _Thread_local uint64_t mine;
  return mine ? mine : (mine = ++count);
}

static const void *library_of(const void *part) {
  Dl_info found;
  return dladdr(part, &found) ? found.dli_fbase : NULL;
}

int wk_aoti_at_exit(void (*destroy)(void *), void *object, void *library_part) {
  duty *added = malloc(sizeof *added);
  if (!added) return -1;
  *added = (duty){NULL, destroy, object, library_of(library_part), thread_number()};
  pthread_mutex_lock(&lock);
  added->next = duties;
  duties = added;
  pthread_mutex_unlock(&lock);
  return 0;
}

void wk_thread_exits_finish(const void *library_part) {
  const void *library = library_of(library_part);
  pthread_mutex_lock(&lock);
  for (duty **link = &duties; *link;) {
    duty *each = *link;
    if (each->library != library) {
      link = &each->next;
      continue;
    }
    *link = each->next;
    if (each->thread == thread_number()) each->destroy(each->object);
    free(each);
  }
  pthread_mutex_unlock(&lock);
}
