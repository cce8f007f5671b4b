/* `wick inspect`: what a model takes and gives, its ops, and what they become. */
#include "commands.h"
#include "escape.h"
#include "figures.h"
#include "inputs.h"
#include "packages.h"
#include "profile.h"
#include "progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <wick/device.h>

static void print_bounds(const wk_port *port) {
  for (int d = 0; d < port->least.count; d++) {
    int64_t least = port->least.values[d];
    int64_t most = port->most.values[d];
    if (least == most) continue;
    printf(", size %d from %" PRId64, d, least);
    if (most < INT64_MAX) printf(" to %" PRId64, most);
  }
}

static void print_ports(const char *heading, const wk_program *program,
                        const wk_port *port_at(const wk_program *, int)) {
  int width = 0;
  for (int i = 0; port_at(program, i); i++)
    width = (int)wk_greater(width, (int64_t)strlen(port_at(program, i)->name));
  puts(heading);
  for (int i = 0; port_at(program, i); i++) {
    const wk_port *port = port_at(program, i);
    printf("%7d  ", i);
    print_name(stdout, port->name, width);
    fputs("  ", stdout);
    print_name(stdout, port->dtype ? show_port(port).text : wk_dtype_name(port->dtype), 0);
    print_bounds(port);
    putchar('\n');
  }
}

typedef struct tally {
  const char *target;
  int count;
} tally;

typedef struct tallies {
  tally *items;
  int count, total;
} tallies;

static void count_ops(wk_scope *s, const wk_graph *graph, tallies *all) {
  for (int n = 0; graph && n < graph->node_count; n++) {
    const wk_graph_node *node = &graph->nodes[n];
    int i = 0;
    while (i < all->count && strcmp(all->items[i].target, node->target) != 0)
      i++;
    if (i == all->count) all->items = wk_host_grow(s, all->items, all->count, sizeof(tally));
    if (!wk_ok(s)) return;
    if (i == all->count) all->items[all->count++] = (tally){node->target};
    all->items[i].count++;
    all->total++;
    count_ops(s, node->graphs[0], all);
    count_ops(s, node->graphs[1], all);
  }
}

static int compare_tallies(const void *first, const void *second) {
  const tally *a = first;
  const tally *b = second;
  return a->count == b->count ? strcmp(a->target, b->target) : b->count - a->count;
}

static void print_ops(wk_scope *s, const wk_program *program) {
  tallies all = {0};
  count_ops(s, wk_program_model(program)->graph, &all);
  if (all.count) qsort(all.items, (size_t)all.count, sizeof(tally), compare_tallies);
  printf("\nops: %d\n", all.total);
  for (int i = 0; i < all.count; i++) {
    printf("%7d  ", all.items[i].count);
    print_name(stdout, all.items[i].target, 0);
    putchar('\n');
  }
  free(all.items);
}

/* A dry run ends where the model reads a value, and a true one then takes its place. */
static void print_plan(wk_scope *s, wk_pool *pool, wk_program *program, named_tensors given) {
  wk_tensors inputs = match_or_invent_inputs(s, pool, program, given);
  if (!wk_ok(s)) return;
  profile run = watch_run(s, pool, program, inputs, true);
  if (s->status == WK_ERROR_UNSUPPORTED) {
    wk_scope_clear(s);
    run = watch_run(s, pool, program, inputs, false);
  }
  if (!wk_ok(s)) return;
  printf("\nkernels on %s: %d, for ", wk_device_driver(wk_program_device(program)), run.count);
  print_inputs(inputs, !given.count);
  print_kernels(s, pool, run, false);
  putchar('\n');
  print_memory(stdout, program, false);
}

static int inspect(wk_scope *s, const arguments *given) {
  const char *path = model_path(s, given, true);
  wk_device *device = option_device(s, given, "cpu");
  if (!wk_ok(s)) return early_status(s);
  if (wk_is_package(path)) {
    print_package(s, path);
    return SUCCESS;
  }

  wk_pool pool = {0};
  named_tensors inputs = read_inputs(s, &pool, given->words + 1, given->count - 1);
  wk_program *program = load_with_progress(s, device, path);
  if (program) {
    print_ports("inputs", program, wk_program_input);
    print_ports("\noutputs", program, wk_program_output);
    print_ops(s, program);
    print_plan(s, &pool, program, inputs);
  }
  wk_program_destroy(program);
  wk_pool_free(&pool);
  return SUCCESS;
}

const subcommand inspect_command = {
    "inspect",
    "MODEL.pt2 [INPUT...] [--device D]",
    "show a model's inputs, outputs, ops, kernels after fusion, and memory",
    OPTIONAL_INPUT_HELP
    "  --device D       whose kernels to show. The default is cpu, which copies no weights\n",
    {"--device"},
    inspect,
};
