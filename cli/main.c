/* The wick command. */
#include "commands.h"

#include <stdio.h>
#include <string.h>
#include <wick/wick.h>

static const char usage[] =
    "usage: wick COMMAND\n"
    "\n"
    "  devices    list each driver's devices, or say why it has none\n"
    "  ops        list the ATen overloads that wick computes, with their C functions\n"
    "  selftest [--device D] [SUBJECT...]\n"
    "             check a device against the cpu backend, and print a table for a bug report.\n"
    "             D is a driver, or one of its devices as in cuda:1. A subject is a line of the "
    "table\n"
    "  --version  print the version\n"
    "  --help     print this\n"
    "\n"
    "WICK_DEVICE=metal|cuda|opencl|cpu chooses the driver.\n";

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
static int list_devices(void) {
  wk_scope *s = wk_scope_open();
  const char *chosen = wk_driver_default(s);
  wk_device_get(s, chosen, 0);
  for (int i = 0; wk_driver_name(i); i++) {
    wk_scope *trial = wk_scope_open();
    print_driver(trial, wk_driver_name(i), chosen && strcmp(chosen, wk_driver_name(i)) == 0);
    wk_scope_close(trial);
  }
  int status = wk_ok(s) ? SUCCESS : FAILURE;
  if (status) fprintf(stderr, "wick: %s\n", wk_scope_message(s));
  wk_scope_close(s);
  return status;
}

static int list_ops(void) {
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

static int print_version(void) {
  printf("wick %s\n", wk_version());
  return SUCCESS;
}

static int print_usage(void) {
  fputs(usage, stdout);
  return SUCCESS;
}

/* A command has one of the two functions. */
static const struct {
  const char *name;
  int (*run)(void);
  int (*run_with)(int count, char **arguments);
} commands[] = {
    {"devices", list_devices},    {"ops", list_ops},       {"selftest", NULL, selftest},
    {"--version", print_version}, {"--help", print_usage}, {"-h", print_usage},
};

int main(int argc, char **argv) {
  for (size_t i = 0; argc > 1 && i < sizeof commands / sizeof commands[0]; i++) {
    if (strcmp(argv[1], commands[i].name) != 0) continue;
    const char *last = argv[argc - 1];
    if (argc > 2 && (strcmp(last, "--help") == 0 || strcmp(last, "-h") == 0)) return print_usage();
    if (argc > 2 && commands[i].run) {
      fprintf(stderr, "wick: %s takes no arguments, got \"%s\"\n", argv[1], argv[2]);
      return MISUSE;
    }
    int status = commands[i].run ? commands[i].run() : commands[i].run_with(argc - 2, argv + 2);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    perror("wick: cannot write the output");
    return FAILURE;
  }
  if (argc > 1) fprintf(stderr, "wick: unknown command \"%s\"\n\n", argv[1]);
  fputs(usage, stderr);
  return MISUSE;
}
