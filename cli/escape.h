/* Printing text that may come from a file. */
#pragma once

#include "text/utf8.h"

#include <stdio.h>

/* What could steer a terminal is written as \xNN, apart from the characters in `kept`. */
void print_escaped(FILE *to, span text, const char *kept);

/* The same on one line, padded with spaces to `width`. */
void print_name(FILE *to, const char *name, int width);

/* The same for an error, with a newline after it. Unless it is a compiler's log, only the indented
 * items of a list get lines of their own, so that no name can pass for another message. */
void print_message(FILE *to, const char *message, bool is_log);

/* In quotes. Bytes that are not UTF-8 become U+FFFD. */
void print_json_string(FILE *to, const char *text);
