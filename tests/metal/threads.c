/* Runs a dispatch. Threads are fibers, and each SIMD-group runs as far as it can before the next
 * starts, which is the schedule that a missing barrier survives least. */
#include "stand_in.h"

#include <pmmintrin.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { STACK_BYTES = 128 << 10, SHARE_BYTES = 16 };
typedef enum state { UNBORN, AT_BARRIER, SHARING, DONE } state;
typedef enum order { FORWARD, BACKWARD } order;
typedef uint32_t position __attribute__((vector_size(16)));

/* A fiber keeps its thread until that ends, so a kernel that never waits needs only one. */
typedef struct fiber {
  void *stack_pointer;
  struct fiber *next_idle;
} fiber;

typedef struct thread {
  state state;
  fiber *fiber;
  int operation; /* which SIMD-group function it is in */
  char offer[SHARE_BYTES];
} thread;

static struct {
  const dispatch *work;
  order order;
  uint32_t current;
  thread threads[MAX_THREADS];
  char shared[LANES][SHARE_BYTES];
  uintptr_t arguments[MAX_PARAMETERS];
  position vectors[2];
  position group, origin, sizes; /* of the group that runs */
  struct {
    long kind;
    uintptr_t *number; /* or NULL */
    position *vector;
  } positions[3];
  int position_count;
  bool has_simd, used_atomics;
  fiber scheduler, *idle;
} run;

/* swapcontext() makes a system call, and a kernel switches millions of times. */
enum { SAVED_REGISTERS = 6 };
void switch_to(fiber *from, fiber *to);
__asm__(".text; .hidden switch_to; .globl switch_to; switch_to:\n"
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n");

static position position_in(position sizes, uint64_t n) {
  if (n < sizes[0] || !sizes[0]) return (position){(uint32_t)n};
  uint64_t row = n / sizes[0];
  return (position){(uint32_t)(n % sizes[0]), (uint32_t)(row % sizes[1]),
                    (uint32_t)(row / sizes[1])};
}

static void place_thread(void) {
  position inside = position_in(run.sizes, run.current);
  for (int i = 0; i < run.position_count; i++) {
    long kind = run.positions[i].kind;
    position at = kind == GROUP_POSITION  ? run.group
                  : kind == GRID_POSITION ? run.origin + inside
                                          : inside;
    if (run.positions[i].number)
      *run.positions[i].number = at[0];
    else
      *run.positions[i].vector = at;
  }
}

/* Every parameter is a word, or a vector in a register of its own. So one prototype serves, and the
 * rest are ignored. */
static void call_kernel(void) {
  typedef struct {
    uintptr_t words[MAX_PARAMETERS - 6];
  } on_stack;
  typedef uintptr_t word;
  const word *a = run.arguments;
  place_thread();
  on_stack rest;
  memcpy(&rest, a + 6, sizeof rest);
  ((void (*)(word, word, word, word, word, word, on_stack, position,
             position))run.work->pipeline->entry)(a[0], a[1], a[2], a[3], a[4], a[5], rest,
                                                  run.vectors[0], run.vectors[1]);
}

static void fiber_main(void) {
  fiber *self = run.threads[run.current].fiber;
  for (;;) {
    call_kernel();
    run.threads[run.current].state = DONE;
    self->next_idle = run.idle;
    run.idle = self;
    switch_to(self, &run.scheduler);
  }
}

/* A new fiber sits on top of its stack, which looks as if it had switched away before its main. */
static fiber *take_fiber(void) {
  fiber *taken = run.idle;
  if (taken) {
    run.idle = taken->next_idle;
    return taken;
  }
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, 4096, PROT_NONE) != 0) fail("out of memory");
  taken = (fiber *)(stack + STACK_BYTES) - 1;
  uintptr_t *return_address = (uintptr_t *)taken - 2;
  *return_address = (uintptr_t)fiber_main;
  taken->stack_pointer = return_address - SAVED_REGISTERS;
  return taken;
}

static void step(uint32_t index) {
  thread *next = &run.threads[run.current = index];
  if (next->state == UNBORN) next->fiber = take_fiber();
  switch_to(&run.scheduler, next->fiber);
}

static void wait_as(state reason) {
  run.threads[run.current].state = reason;
  switch_to(run.threads[run.current].fiber, &run.scheduler);
}

/* What metal_stdlib is built on. */
EXPORT void stand_in_barrier(void) {
  wait_as(AT_BARRIER);
}

EXPORT uint32_t stand_in_lane(void) {
  return run.current % LANES;
}

/* Gives every lane's offer, each in SHARE_BYTES, once all of the SIMD-group have made theirs. */
EXPORT const void *stand_in_share(int operation, uint64_t first, uint64_t second) {
  if (!run.has_simd) fail("this GPU has no SIMD-group functions");
  thread *self = &run.threads[run.current];
  self->operation = operation;
  memcpy(self->offer, (uint64_t[]){first, second}, SHARE_BYTES);
  wait_as(SHARING);
  return run.shared;
}

EXPORT void stand_in_require(bool holds) {
  if (!holds) fail("in %s, lanes disagree about a SIMD-group's operand", run.work->pipeline->name);
}

/* An exchange may fail for no reason, so every third does. */
EXPORT bool stand_in_atomic_succeeds(void) {
  static unsigned count;
  run.used_atomics = true;
  return ++count % 3;
}

static uint64_t nth(uint64_t n, uint64_t count) {
  return run.order == FORWARD ? n : count - 1 - n;
}

/* Returns where the SIMD-group stopped: at a barrier, or at its end. */
static state run_simd_group(uint32_t first, uint32_t count) {
  thread *lanes = &run.threads[first];
  for (;;) {
    for (uint32_t n = 0; n < count; n++)
      step(first + (uint32_t)nth(n, count));
    for (uint32_t lane = 0; lane < count; lane++) {
      if (lanes[lane].state != lanes[0].state || lanes[lane].operation != lanes[0].operation)
        fail("in %s, only some lanes reach a barrier or a SIMD-group function",
             run.work->pipeline->name);
      memcpy(run.shared[lane], lanes[lane].offer, SHARE_BYTES);
    }
    if (lanes[0].state != SHARING) return lanes[0].state;
  }
}

/* Threadgroup memory starts as garbage, which reads as NaN or as a huge index. */
static void run_group(void) {
  const dispatch *work = run.work;
  if (work->pipeline->group_memory_bytes)
    memset(work->pipeline->group_memory, 0xff, work->pipeline->group_memory_bytes);
  uint32_t threads = run.sizes[0] * run.sizes[1] * run.sizes[2];
  memset(run.threads, 0, threads * sizeof(thread));
  uint32_t count = (threads + LANES - 1) / LANES;
  for (uint32_t done = 0; done < count;) {
    done = 0;
    for (uint32_t n = 0; n < count; n++) {
      uint32_t first = (uint32_t)nth(n, count) * LANES;
      uint32_t rest = threads - first;
      done += run_simd_group(first, rest < LANES ? rest : LANES) == DONE;
    }
    if (done && done < count)
      fail("in %s, only some threads reach a barrier", work->pipeline->name);
  }
}

static void lay_out_arguments(void) {
  const reflection *kernel = run.work->pipeline->reflection;
  uintptr_t *number = run.arguments;
  position *vector = run.vectors;
  run.position_count = 0;
  for (const struct parameter *p = kernel->parameters;
       p < kernel->parameters + kernel->parameter_count; p++) {
    if (p->slot >= 0) {
      *number++ = (uintptr_t)run.work->bindings[p->slot].data;
      continue;
    }
    bool is_vector = p->size_bytes > (long)sizeof(uint32_t);
    if (is_vector && vector == run.vectors + 2) fail("only two positions can be vectors");
    run.positions[run.position_count].kind = p->slot;
    run.positions[run.position_count].number = is_vector ? NULL : number++;
    run.positions[run.position_count++].vector = is_vector ? vector++ : NULL;
  }
}

static position sides_of(size3 sizes) {
  return (position){(uint32_t)sizes.width, (uint32_t)sizes.height, (uint32_t)sizes.depth, 1};
}

static void run_grid(order chosen) {
  position grid = sides_of(run.work->grid);
  position whole = sides_of(run.work->group);
  position groups = (grid - 1) / whole + 1;
  uint64_t count = (uint64_t)groups[0] * groups[1] * groups[2];
  run.order = chosen;
  lay_out_arguments();
  for (uint64_t n = 0; n < count; n++) {
    run.group = position_in(groups, nth(n, count));
    run.origin = run.group * whole;
    run.sizes = grid - run.origin;
    for (int d = 0; d < 3; d++)
      if (run.sizes[d] > whole[d]) run.sizes[d] = whole[d];
    run_group();
  }
}

/* The buffers that the kernel may write, one after another: copied to `copy`, or back from it. */
static size_t copy_outputs(char *copy, bool back) {
  const reflection *kernel = run.work->pipeline->reflection;
  size_t total_bytes = 0;
  for (int i = 0; i < kernel->parameter_count; i++) {
    if (!kernel->parameters[i].is_written) continue;
    binding bound = run.work->bindings[kernel->parameters[i].slot];
    char *kept = copy ? copy + total_bytes : NULL;
    if (kept) memcpy(back ? bound.data : kept, back ? kept : bound.data, bound.size_bytes);
    total_bytes += bound.size_bytes;
  }
  return total_bytes;
}

/* Threads that cooperate must give the same bits in both orders, unless they use atomics. */
static void run_in_both_orders(void) {
  size_t size_bytes = copy_outputs(NULL, false);
  char *copies = malloc(2 * size_bytes + 1);
  if (!copies) fail("out of memory");
  copy_outputs(copies, false);
  run_grid(FORWARD);
  copy_outputs(copies + size_bytes, false);
  copy_outputs(copies, true);
  run_grid(BACKWARD);
  copy_outputs(copies, false);
  if (!run.used_atomics && memcmp(copies, copies + size_bytes, size_bytes) != 0)
    fail("the results of %s depend on the order of its threads: is a barrier missing?",
         run.work->pipeline->name);
  free(copies);
}

static void report_fault(int number) {
  fail("%s accessed memory out of bounds or misaligned", run.work->pipeline->name);
}

/* Metal may flush float32's denormals to zero, so this does. */
void run_dispatch(const dispatch *work) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP};
  static unsigned turn;
  struct sigaction before[4];
  for (int i = 0; i < 4; i++)
    sigaction(faults[i], &(struct sigaction){.sa_handler = report_fault}, &before[i]);
  unsigned control = _mm_getcsr();
  _mm_setcsr(control | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);

  run.work = work;
  run.has_simd = setting("STAND_IN_FAMILY", 7) >= 7;
  run.used_atomics = false;
  if (work->pipeline->group_memory_bytes)
    run_in_both_orders();
  else
    run_grid(turn++ % 2 ? BACKWARD : FORWARD);

  _mm_setcsr(control);
  for (int i = 0; i < 4; i++)
    sigaction(faults[i], &before[i], NULL);
}
