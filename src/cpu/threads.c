/* One parallel-for, on the host program's threads or on a small pool of our own. */
#include "cpu/cpu.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* Below this many elements for each thread, waking one costs more than it saves. */
enum { GRAIN = 32768, SPINS = 20000 };

static struct {
  pthread_mutex_t turn; /* held by the thread whose job is running */
  pthread_mutex_t lock;
  pthread_cond_t posted;
  int worker_count;
  bool started;
  wk_task *task;
  void *context;
  atomic_llong unclaimed, unfinished;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
          .worker_count = 0};

static int processor_count(void) {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return (int)wk_greater(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static int own_thread_count(void) {
  static atomic_int count;
  if (count == 0) count = processor_count();
  return count;
}

/* A claimed part keeps its job unfinished, so `task` and `context` cannot change under it. */
static void work(void) {
  long long left = pool.unclaimed;
  while (left > 0) {
    if (!atomic_compare_exchange_weak(&pool.unclaimed, &left, left - 1)) continue;
    pool.task(pool.context, left - 1, left);
    pool.unfinished--;
    left = pool.unclaimed;
  }
}

static void *serve(void *unused) {
  (void)unused;
  for (;;) {
    /* Ops come in bursts, and waking from sleep takes longer than a small one runs. */
    for (int spin = 0; spin < SPINS && pool.unclaimed == 0; spin++)
      if (spin % 64 == 0) sched_yield();
    pthread_mutex_lock(&pool.lock);
    while (pool.unclaimed == 0)
      pthread_cond_wait(&pool.posted, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
    work();
  }
  return NULL;
}

/* Threads do not survive a fork, so the child starts its own. */
static void forget_workers(void) {
  pthread_mutex_init(&pool.turn, NULL);
  pthread_mutex_init(&pool.lock, NULL);
  pthread_cond_init(&pool.posted, NULL);
  pool.worker_count = 0;
  pool.unclaimed = 0;
}

static void start_workers(void) {
  if (!pool.started) pthread_atfork(NULL, NULL, forget_workers);
  pool.started = true;
  for (pthread_t thread; pool.worker_count + 1 < own_thread_count(); pool.worker_count++) {
    if (pthread_create(&thread, NULL, serve, NULL) != 0) return;
    pthread_detach(thread);
  }
}

static void own_run(int64_t count, wk_task *task, void *context) {
  if (pthread_mutex_trylock(&pool.turn) != 0) {
    task(context, 0, count);
    return;
  }
  start_workers();
  pool.task = task;
  pool.context = context;
  pool.unfinished = count;
  pthread_mutex_lock(&pool.lock);
  pool.unclaimed = count;
  pthread_cond_broadcast(&pool.posted);
  pthread_mutex_unlock(&pool.lock);
  work();
  while (pool.unfinished > 0)
    sched_yield();
  pthread_mutex_unlock(&pool.turn);
}

static const wk_thread_pool own_pool = {own_thread_count, own_run};
static const wk_thread_pool *_Atomic threads = &own_pool;

void wk_cpu_set_thread_pool(const wk_thread_pool *lent) {
  threads = lent ? lent : &own_pool;
}

int wk_cpu_thread_count(void) {
  return (int)wk_greater(threads->thread_count(), 1);
}

typedef struct shared_job {
  wk_job job;
  int64_t parts;
  atomic_bool starved;
} shared_job;

static int64_t start_of(const shared_job *shared, int64_t part) {
  int64_t count = shared->job.count;
  return count / shared->parts * part + wk_lesser(part, count % shared->parts);
}

/* Each thread keeps its work space, unless that is large. */
typedef struct space {
  int64_t size_bytes;
  _Alignas(64) char bytes[];
} space;

static pthread_key_t spaces;
static bool keeps_spaces;

static void start_keeping(void) {
  keeps_spaces = pthread_key_create(&spaces, free) == 0;
}

static space *take_space(int64_t size_bytes) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_keeping);
  space *kept = keeps_spaces ? pthread_getspecific(spaces) : NULL;
  if (kept) pthread_setspecific(spaces, NULL);
  if (kept && kept->size_bytes >= size_bytes) return kept;
  free(kept);
  void *fresh = NULL;
  if (posix_memalign(&fresh, _Alignof(space), sizeof(space) + (size_t)size_bytes) != 0) return NULL;
  ((space *)fresh)->size_bytes = size_bytes;
  return fresh;
}

static void return_space(space *used) {
  enum { MOST_BYTES = 4 << 20 };
  bool stays = keeps_spaces && used->size_bytes <= MOST_BYTES && !pthread_getspecific(spaces);
  if (!stays || pthread_setspecific(spaces, used) != 0) free(used);
}

static void run_parts(void *context, int64_t first, int64_t last) {
  shared_job *shared = context;
  const wk_job *job = &shared->job;
  space *own = job->scratch_bytes ? take_space(job->scratch_bytes) : NULL;
  if (job->scratch_bytes && !own) {
    shared->starved = true;
    return;
  }
  job->run(job->context, start_of(shared, first), start_of(shared, last), own ? own->bytes : NULL);
  if (own) return_space(own);
}

void wk_cpu_run(wk_scope *s, wk_job job) {
  if (!wk_ok(s)) return;
  shared_job shared = {job, job.count / wk_ceil_div(GRAIN, job.cost), false};
  shared.parts = shared.parts > 1 ? wk_lesser(shared.parts, wk_cpu_thread_count()) : 1;
  if (shared.parts == 1)
    run_parts(&shared, 0, 1);
  else
    threads->run(shared.parts, run_parts, &shared);
  if (shared.starved)
    wk_fail(s, WK_ERROR_MEMORY, "out of host memory: asked for %zu bytes of work space",
            (size_t)job.scratch_bytes);
}
