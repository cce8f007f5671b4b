/* The wick command. */
#include "commands.h"
#include "terminal.h"

#include <ctype.h>
#include <string.h>
#include <wick/wick.h>

static void print_driver(wk_scope *s, const char *driver, bool chosen) {
  int count = wk_device_count(s, driver);
  for (int i = 0; i < count; i++) {
    wk_device *device = wk_device_get(s, driver, i);
    if (!device) break;
    printf("%c %-7s %d  %s, %.1f GiB%s\n", chosen ? '*' : ' ', driver, i, wk_device_name(device),
           (double)wk_memory_bytes(device, WK_MEMORY_TOTAL) / 0x1p30,
           wk_device_has_dtype(device, WK_FLOAT64) ? "" : ", no float64");
  }
  if (!wk_ok(s)) printf("  %-7s -  %s\n", driver, wk_scope_message(s));
}

/* Fails if the driver that programs would get cannot start. */
static int list_devices(wk_scope *s, const arguments *given) {
  (void)given;
  const char *chosen = wk_driver_default(s);
  wk_device_get(s, chosen, 0);
  for (int i = 0; wk_driver_name(i); i++) {
    wk_scope *trial = wk_scope_open();
    print_driver(trial, wk_driver_name(i), chosen && strcmp(chosen, wk_driver_name(i)) == 0);
    wk_scope_close(trial);
  }
  return SUCCESS;
}

static int list_ops(wk_scope *s, const arguments *given) {
  (void)s, (void)given;
  for (int i = 0; wk_op_at(i); i++) {
    const wk_op *op = wk_op_at(i);
    printf("%-32s %s(", wk_op_name(op), wk_op_function(op));
    for (int a = 0; a < wk_op_argument_count(op); a++) {
      const char *fallback = wk_op_argument_default(op, a, NULL);
      printf("%s%s%s%s", a ? ", " : "", wk_op_argument_name(op, a), fallback ? "=" : "",
             fallback ? fallback : "");
    }
    puts(")");
  }
  return SUCCESS;
}

static int print_version(wk_scope *s, const arguments *given) {
  (void)s, (void)given;
  printf("wick %s\n", wk_version());
  return SUCCESS;
}

static const subcommand *const commands[] = {
    &(subcommand){"devices", "", "list each driver's devices, or say why it has none",
                  .run = list_devices},
    &(subcommand){"ops", "", "list the ATen overloads that wick computes, with their C functions",
                  .run = list_ops},
    &selftest_command,
    &inspect_command,
    &run_command,
    &generate_command,
    &bench_command,
    &(subcommand){"--version", "", "print the version", .run = print_version},
};

static void print_commands(FILE *to) {
  fputs("usage: wick COMMAND [--help]\n\n", to);
  for (int i = 0; i < WK_COUNT(commands); i++)
    fprintf(to, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
  fputs("\nWICK_DEVICE=metal|cuda|opencl|cpu chooses the driver.\n", to);
}

static void print_usage(FILE *to, const subcommand *c) {
  fprintf(to, "usage: wick %s%s%s\n", c->name, *c->synopsis ? " " : "", c->synopsis);
}

static int start(wk_scope *s, const subcommand *c, int count, char **list) {
  arguments given = parse_arguments(s, c->options, count, list);
  if (given.wants_help) {
    wk_scope_clear(s);
    print_usage(stdout, c);
    printf("\n%c%s.\n", toupper(*c->summary), c->summary + 1);
    if (c->details) printf("\n%s", c->details);
    return SUCCESS;
  }
  if (given.count && !*c->synopsis)
    wk_fail(s, WK_ERROR_VALUE, "%s takes no arguments, got \"%s\"", c->name, given.words[0]);
  return wk_ok(s) ? c->run(s, &given) : MISUSE;
}

static const subcommand *find_command(const char *name) {
  for (int i = 0; i < WK_COUNT(commands); i++)
    if (strcmp(name, commands[i]->name) == 0) return commands[i];
  return NULL;
}

int main(int argc, char **argv) {
  seconds_so_far();
  wk_scope *s = wk_scope_open();
  const subcommand *c = argc > 1 ? find_command(argv[1]) : NULL;
  int status = MISUSE;
  if (c) {
    status = start(s, c, argc - 2, argv + 2);
  } else if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
    print_commands(stdout);
    status = SUCCESS;
  } else if (argc > 1) {
    wk_fail(s, WK_ERROR_VALUE, "unknown command \"%s\"", argv[1]);
  }
  flush_output(s);
  if (!wk_ok(s)) {
    fputs("wick: ", stderr);
    print_escaped(stderr, span_of(s->message), "\n");
    fputc('\n', stderr);
    if (status == SUCCESS) status = FAILURE;
  }
  if (status == MISUSE && c) print_usage(stderr, c);
  if (status == MISUSE && !c) print_commands(stderr);
  wk_scope_close(s);
  return status;
}
