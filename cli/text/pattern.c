#include "pattern.h"

#include "core/library.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_PATTERN_BYTES = 1 << 13, MOST_HEAP_KIB = 1 << 18 };

/* PCRE2's constants. */
enum {
  OPTION_AUTO_CALLOUT = 0x4,
  OPTION_MULTILINE = 0x400,
  OPTION_PROPERTIES = 0x20000,
  OPTION_UTF = 0x80000,
  OPTION_NEVER_BYTE = 0x100000,
  OPTION_IS_VALID = 0x40000000,
  ERROR_NO_MATCH = -1,
  ERROR_CALLOUT = -37,
};

#define FUNCTIONS(X)                                                                               \
  X(void *, compile, "pcre2_compile_8", (const char *, size_t, uint32_t, int *, size_t *, void *)) \
  X(void, free_code, "pcre2_code_free_8", (void *))                                                \
  X(void *, create_match, "pcre2_match_data_create_8", (uint32_t, void *))                         \
  X(void, free_match, "pcre2_match_data_free_8", (void *))                                         \
  X(void *, create_settings, "pcre2_match_context_create_8", (void *))                             \
  X(void, free_settings, "pcre2_match_context_free_8", (void *))                                   \
  X(int, limit_heap, "pcre2_set_heap_limit_8", (void *, uint32_t))                                 \
  X(int, set_callout, "pcre2_set_callout_8", (void *, int (*)(void *, void *), void *))            \
  X(int, match, "pcre2_match_8", (void *, const char *, size_t, size_t, uint32_t, void *, void *)) \
  X(size_t *, bounds, "pcre2_get_ovector_pointer_8", (void *))                                     \
  X(int, explain, "pcre2_get_error_message_8", (int, char *, size_t))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } pcre;

static bool open_pcre(wk_scope *s) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  static const char *const names[] = {"libpcre2-8.so.0", "/opt/homebrew/lib/libpcre2-8.0.dylib",
                                      "libpcre2-8.0.dylib", NULL};
  if (pcre.explain) return wk_ok(s);
  void *library = wk_library_open(names);
  if (!library || wk_library_bind(library, symbols, WK_COUNT(symbols), &pcre))
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "text needs the library PCRE2, which was not found. Its package is called "
            "libpcre2-8-0 or pcre2");
  return wk_ok(s);
}

static void fail_with_code(wk_scope *s, int code) {
  char reason[128] = "";
  if (code == ERROR_CALLOUT)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the tokenizer's pattern takes too long on this text");
  pcre.explain(code, reason, sizeof reason);
  wk_fail(s, WK_ERROR_UNSUPPORTED, "PCRE2 failed on the tokenizer's pattern: %s", reason);
}

/* The patterns are written for Oniguruma. PCRE2 takes a few of its forms in another sense: a set
 * within a set, an intersection of sets, \h, and a count that is repeated. With \K, older versions
 * can give a match that ends before it starts. */
static bool has_other_sense(const char *source) {
  bool is_in_set = false;
  for (const char *at = source; *at; at++) {
    if (at[0] == '\\' && at[1]) {
      at++;
      if (strchr("hHK", *at)) return true;
      if (at[1] == '{' && strchr("pPx", *at) && strchr(at, '}')) at = strchr(at, '}');
    } else if (is_in_set) {
      if (*at == '[' || strncmp(at, "&&", 2) == 0) return true;
      is_in_set = *at != ']';
    } else {
      if (strncmp(at, "}+", 2) == 0) return true;
      is_in_set = *at == '[';
    }
  }
  return false;
}

pattern pattern_compile(wk_scope *s, span source) {
  pattern p = {0};
  if (source.size > MOST_PATTERN_BYTES)
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json has a pattern of %zu bytes, and the limit is %d",
            source.size, MOST_PATTERN_BYTES);
  else if (strlen(source.data) < source.size || has_other_sense(source.data))
    wk_fail(s, WK_ERROR_UNSUPPORTED, "PCRE2 would misread the tokenizer's pattern %.200s",
            source.data);
  if (!open_pcre(s)) return p;
  int code = 0;
  uint32_t options =
      OPTION_UTF | OPTION_PROPERTIES | OPTION_MULTILINE | OPTION_NEVER_BYTE | OPTION_AUTO_CALLOUT;
  p.code = pcre.compile(source.data, source.size, options, &code, &(size_t){0}, NULL);
  if (!p.code) fail_with_code(s, code);
  p.match = pcre.create_match(1, NULL);
  p.settings = pcre.create_settings(NULL);
  if (p.match && p.settings)
    pcre.limit_heap(p.settings, MOST_HEAP_KIB);
  else
    wk_fail(s, WK_ERROR_MEMORY, "out of host memory for a pattern");
  return p;
}

void pattern_free(pattern p) {
  if (p.code) pcre.free_code(p.code);
  if (p.match) pcre.free_match(p.match);
  if (p.settings) pcre.free_settings(p.settings);
}

static double processor_seconds(void) {
  struct timespec time = {0};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

deadline deadline_for(span text) {
  return (deadline){processor_seconds() + 0.25 + 20e-6 * (double)text.size};
}

/* PCRE2 calls this before each step. */
static int check_deadline(void *step, void *context) {
  (void)step;
  enum { STEPS_A_LOOK = 256 };
  deadline *due = context;
  bool is_late = ++due->step_count % STEPS_A_LOOK == 0 && processor_seconds() > due->seconds;
  return is_late ? ERROR_CALLOUT : 0;
}

/* PCRE2 holds U+180E to be a space, which Unicode no longer does. So it gets a copy with U+200B in
 * that place, which is of the same class and length. */
static char *copy_for_matching(wk_scope *s, span text) {
  char *copy = wk_host_alloc(s, text.size + 1);
  if (!copy) return NULL;
  memcpy(copy, text.data, text.size);
  for (char *at = copy; (at = memmem(at, text.size - (size_t)(at - copy), "\xe1\xa0\x8e", 3));)
    memcpy(at, (char[]){'\xe2', '\x80', '\x8b'}, 3);
  return copy;
}

void pattern_split(wk_scope *s, pattern p, deadline *due, span text, piece_visitor *visit,
                   void *context) {
  char *subject = copy_for_matching(s, text);
  pcre.set_callout(p.settings, check_deadline, due);
  size_t done = 0;
  for (size_t from = 0; from < text.size && wk_ok(s);) {
    int code = pcre.match(p.code, subject, text.size, from, OPTION_IS_VALID, p.match, p.settings);
    if (code < ERROR_NO_MATCH) fail_with_code(s, code);
    if (code < 0) break;
    size_t start = pcre.bounds(p.match)[0];
    size_t end = pcre.bounds(p.match)[1];
    if (start > done) visit(s, context, span_part(text, done, start));
    if (end > start) visit(s, context, span_part(text, start, end));
    done = from = end;
    if (end == start && end < text.size) utf8_next(text, &from);
  }
  if (done < text.size && wk_ok(s)) visit(s, context, span_part(text, done, text.size));
  free(subject);
}
