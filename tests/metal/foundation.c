/* Strings, errors, and arrays of one element. */
#include "stand_in.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

METHOD(text) {
  return REPLY(((string *)self)->text);
}

/* The text is wiped, so that a pointer which outlives its string shows. */
static void destroy_string(void *self) {
  char *old = ((string *)self)->text;
  explicit_bzero(old, strlen(old));
  free(old);
}

const kind string_kind = {"NSString", sizeof(string), (const method[]){{"UTF8String", text}, {0}},
                          destroy_string};

string *new_string(const char *text) {
  string *self = create(&string_kind);
  self->text = strdup(text);
  return autoreleased(self);
}

static bool is_utf8(const char *text) {
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  if (!utf8) fail("the C.UTF-8 locale is missing");
  locale_t before = uselocale(utf8);
  bool valid = mbstowcs(NULL, text, 0) != (size_t)-1;
  freelocale(uselocale(before));
  return valid;
}

METHOD(string_with) {
  const char *given = (const char *)m->words[0];
  if (!given || m->words[1] != 4) fail("expected text in UTF-8");
  return REPLY(is_utf8(given) ? new_string(given) : NULL);
}

object string_class = {
    &(const kind){"the class NSString", 0,
                  (const method[]){{"stringWithCString:encoding:", string_with}, {0}}},
    1};

typedef struct error {
  object head;
  long code;
  string *description;
} error;

METHOD(code) {
  return REPLY(((error *)self)->code);
}

METHOD(description) {
  return REPLY(((error *)self)->description);
}

static void destroy_error(void *self) {
  drop(((error *)self)->description);
}

static const kind error_kind = {
    "NSError", sizeof(error),
    (const method[]){{"code", code}, {"localizedDescription", description}, {0}}, destroy_error};

void *new_error(long code, const char *text) {
  error *self = create(&error_kind);
  self->code = code;
  self->description = hold(new_string(text));
  return autoreleased(self);
}

typedef struct array {
  object head;
  void *element; /* NULL if it is empty */
} array;

METHOD(count) {
  return REPLY(((array *)self)->element != NULL);
}

METHOD(element) {
  if (m->words[0] >= count(self, m).word) fail("index %zu is beyond an array", m->words[0]);
  return REPLY(((array *)self)->element);
}

static void destroy_array(void *self) {
  drop(((array *)self)->element);
}

static const kind array_kind = {
    "NSArray", sizeof(array), (const method[]){{"count", count}, {"objectAtIndex:", element}, {0}},
    destroy_array};

void *new_array(void *element) {
  array *self = create(&array_kind);
  self->element = element ? hold(element) : NULL;
  return self;
}
