/* `wick devices` and `wick ops`: what there is to run on, and what can run. */
#include "commands.h"

#include <stdio.h>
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

const subcommand devices_command = {
    "devices", "", "list each driver's devices, or say why it has none", .run = list_devices};

const subcommand ops_command = {
    "ops", "", "list the ATen overloads that wick computes, with their C functions",
    .run = list_ops};
