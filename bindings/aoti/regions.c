/* A failed check must not return, and an exception that leaves a parallel region ends the process.
 * So a thread jumps out of the region instead, and takes the others along at their next barrier. */
#include "regions.h"

#include "core/library.h"

#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>

#define FUNCTIONS(X)                                                                               \
  X(void, parallel, "GOMP_parallel", (void (*)(void *), void *, unsigned, unsigned))               \
  X(void, barrier, "GOMP_barrier", (void))                                                         \
  X(int, most_threads, "omp_get_max_threads", (void))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } omp;

typedef struct region {
  void (*body)(void *);
  void *context;
  atomic_int failed_phase; /* the first in which a check failed. Barriers divide the phases. */
  char message[256];
} region;

typedef struct member {
  region *region;
  int phase;
  jmp_buf exit;
} member;

static _Thread_local member *me;

/* The barrier at the end meets those of the threads that fail in the last phase. */
static void take_part(void *shared) {
  member *outer = me;
  member self = {shared};
  me = &self;
  if (!setjmp(self.exit)) {
    self.region->body(self.region->context);
    omp.barrier();
  }
  me = outer;
}

/* A quicker thread may have failed in the next phase by now, and then waits at the next barrier. */
void wk_aoti_meet(void) {
  omp.barrier();
  if (me && me->region->failed_phase <= me->phase++) longjmp(me->exit, 1);
}

static void fail(const char *message) {
  if (me) {
    if (atomic_compare_exchange_strong(&me->region->failed_phase, &(int){INT_MAX}, me->phase))
      snprintf(me->region->message, sizeof me->region->message, "%s", message);
    wk_aoti_meet();
  }
  wk_shim_call call = wk_shim_begin();
  wk_fail(call.s, WK_ERROR_INDEX, "%s", message);
  wk_shim_end(call);
}

/* Its caller is not ready for an exception either. The model runs on until its next call fails. */
void wk_aoti_fork(void (*body)(void *), void *context, unsigned threads, unsigned flags) {
  const wk_scope *s = wk_shim_lent_scope();
  if (s && !wk_ok(s)) return;
  region shared = {body, context, INT_MAX};
  omp.parallel(take_part, &shared, threads, flags);
  if (shared.failed_phase != INT_MAX) fail(shared.message);
}

SHIM(void, check)
(bool holds, const char *function, const char *file, uint32_t line, const char *message) {
  (void)function, (void)file, (void)line;
  if (holds) return;
  fail(message);
  wk_shim_throw(message);
}

typedef struct job {
  wk_task *task;
  void *context;
  int64_t count, share;
  _Atomic int64_t next;
} job;

static void work_on(void *shared) {
  job *j = shared;
  for (int64_t first = 0; (first = atomic_fetch_add(&j->next, j->share)) < j->count;)
    j->task(j->context, first, wk_lesser(first + j->share, j->count));
}

static void run_job(int64_t count, wk_task *task, void *context) {
  job j = {task, context, count, wk_ceil_div(count, omp.most_threads())};
  omp.parallel(work_on, &j, 0, 0);
}

static void start(void) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  static wk_thread_pool pool;
  void *library = wk_library_open((const char *[]){"libgomp.so.1", NULL});
  if (!library || wk_library_bind(library, symbols, WK_COUNT(symbols), &omp)) return;
  pool = (wk_thread_pool){omp.most_threads, run_job};
  wk_cpu_set_thread_pool(&pool);
}

void wk_regions_start(wk_scope *s) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  if (!omp.most_threads)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the model needs libgomp.so.1, which was not found");
}
