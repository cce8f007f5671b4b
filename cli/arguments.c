#include "arguments.h"

#include "core/scalar.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wick/device.h>

wk_scalar parse_number(const char *word) {
  bool is_true = strcasecmp(word, "true") == 0;
  if (is_true || strcasecmp(word, "false") == 0) return wk_scalar_bool(is_true);
  if (!*word) return WK_NO_SCALAR;
  char *end = NULL;
  errno = 0;
  int64_t integer = strtoll(word, &end, 10);
  if (!*end && !errno) return wk_scalar_int(integer);
  double real = strtod(word, &end);
  return *end ? WK_NO_SCALAR : wk_scalar_float(real);
}

static int find_option(const char *const *options, const char *name, size_t length) {
  for (int i = 0; i < MAX_OPTIONS && options[i]; i++)
    if (strlen(options[i]) == length && strncmp(options[i], name, length) == 0) return i;
  return -1;
}

/* Returns whether it took `next` as the value. */
static bool take_option(wk_scope *s, arguments *given, const char *word, const char *next) {
  size_t length = strcspn(word, "=");
  int option = find_option(given->options, word, length);
  const char *value = word[length] ? word + length + 1 : next;
  if (option < 0)
    wk_fail(s, WK_ERROR_VALUE, "unknown option \"%.*s\"", (int)length, word);
  else if (!value)
    wk_fail(s, WK_ERROR_VALUE, "expected a value after %s", word);
  else if (given->values[option])
    wk_fail(s, WK_ERROR_VALUE, "%s was given twice", given->options[option]);
  else
    given->values[option] = value;
  return option >= 0 && !word[length];
}

arguments parse_arguments(wk_scope *s, const char *const options[MAX_OPTIONS], int count,
                          char **list) {
  arguments given = {options, .words = list};
  bool are_options_over = false;
  for (int i = 0; i < count; i++) {
    char *word = list[i];
    if (are_options_over || word[0] != '-' || parse_number(word).dtype)
      given.words[given.count++] = word;
    else if (strcmp(word, "--") == 0)
      are_options_over = true;
    else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
      given.wants_help = true;
    else
      i += take_option(s, &given, word, i + 1 < count ? list[i + 1] : NULL);
  }
  return given;
}

const char *option_text(const arguments *given, const char *name) {
  int option = find_option(given->options, name, strlen(name));
  return option < 0 ? NULL : given->values[option];
}

static bool parse_whole(const char *text, uint64_t *value) {
  char *end = NULL;
  errno = 0;
  *value = strtoull(text, &end, 10);
  return isdigit((unsigned char)*text) && !*end && !errno;
}

uint64_t option_whole(wk_scope *s, const arguments *given, const char *name, uint64_t otherwise) {
  const char *text = option_text(given, name);
  uint64_t value = otherwise;
  if (text && !parse_whole(text, &value))
    wk_fail(s, WK_ERROR_VALUE, "expected a whole number below 2^64 after %s, got \"%s\"", name,
            text);
  return value;
}

double option_real(wk_scope *s, const arguments *given, const char *name, double otherwise) {
  const char *text = option_text(given, name);
  if (!text) return otherwise;
  wk_scalar value = parse_number(text);
  if (value.dtype <= WK_BOOL || !isfinite(wk_scalar_to_double(value)))
    wk_fail(s, WK_ERROR_VALUE, "expected a number after %s, got \"%s\"", name, text);
  return wk_ok(s) ? wk_scalar_to_double(value) : otherwise;
}

wk_device *option_device(wk_scope *s, const arguments *given, const char *driver) {
  const char *text = option_text(given, "--device");
  if (!text) return wk_device_get(s, driver, 0);
  size_t length = strcspn(text, ":");
  uint64_t index = 0;
  if (text[length] && (!parse_whole(text + length + 1, &index) || index > INT_MAX))
    wk_fail(s, WK_ERROR_VALUE, "expected a device's number after the colon, got \"%s\"",
            text + length + 1);
  char name[64];
  snprintf(name, sizeof name, "%.*s", (int)length, text);
  return wk_device_get(s, name, (int)index);
}

const char *model_path(wk_scope *s, const arguments *given, bool takes_more) {
  if (given->count == 0) wk_fail(s, WK_ERROR_VALUE, "expected a model, as in MODEL.pt2");
  if (given->count > 1 && !takes_more)
    wk_fail(s, WK_ERROR_VALUE,
            "expected only a model, got \"%s\" too. Quote a value that has spaces",
            given->words[1]);
  return given->count ? given->words[0] : NULL;
}
