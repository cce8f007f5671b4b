/* The wick command. */
#include "commands.h"
#include "escape.h"
#include "figures.h"
#include "output_file.h"

#include <ctype.h>
#include <string.h>
#include <wick/wick.h>

static int print_version(wk_scope *s, const arguments *given) {
  (void)s, (void)given;
  printf("wick %s\n", wk_version());
  return SUCCESS;
}

static const subcommand *const commands[] = {
    &devices_command,  &ops_command,
    &selftest_command, &inspect_command,
    &run_command,      &generate_command,
    &bench_command,    &(subcommand){"--version", "", "print the version", .run = print_version},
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
    print_message(stderr, s->message, s->status == WK_ERROR_DEVICE);
    if (status == SUCCESS) status = FAILURE;
  }
  if (status == MISUSE && c) print_usage(stderr, c);
  if (status == MISUSE && !c) print_commands(stderr);
  wk_scope_close(s);
  return status;
}
