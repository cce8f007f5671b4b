#include "escape.h"

#include "core/base.h"

static bool is_control(int32_t code) {
  bool turns_direction = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || turns_direction;
}

void print_escaped(FILE *to, span text, const char *kept) {
  for (size_t start = 0, end = 0; start < text.size; start = end) {
    int32_t code = utf8_next(text, &end);
    bool is_plain = !is_control(code) || (code > 0 && code < 0x20 && strchr(kept, code));
    for (size_t i = start; i < end; i++)
      fprintf(to, is_plain ? "%c" : "\\x%02x", (unsigned char)text.data[i]);
  }
}

void print_name(FILE *to, const char *name, int width) {
  enum { WIDEST = 48 }; /* or one long name would be paid for on every line */
  size_t length = strlen(name);
  print_escaped(to, (span){name, length}, "");
  fprintf(to, "%*s", (int)wk_greater(wk_lesser(width, WIDEST) - (int64_t)length, 0), "");
}

void print_json_string(FILE *to, const char *text) {
  span all = span_of(text);
  fputc('"', to);
  for (size_t start = 0, end = 0; start < all.size; start = end) {
    int32_t code = utf8_next(all, &end);
    if (is_control(code) || code == '"' || code == '\\')
      fprintf(to, "\\u%04x", code < 0 ? 0xfffd : (unsigned)code);
    else
      fwrite(text + start, 1, end - start, to);
  }
  fputc('"', to);
}

void print_message(FILE *to, const char *message, bool is_log) {
  for (const char *line = message, *end = NULL; line; line = *end ? end + 1 : NULL) {
    end = line + strcspn(line, "\n");
    print_escaped(to, (span){line, (size_t)(end - line)}, is_log ? "\t" : "");
    fputs(!*end || is_log || strncmp(end, "\n  ", 3) == 0 ? "\n" : "\\x0a", to);
  }
}
