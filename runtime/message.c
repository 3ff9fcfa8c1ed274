#include "runtime/message.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

void oc_message_clear(OcMessage *message) {
  message->length = 0;
  message->text[0] = '\0';
}

void oc_message_add(OcMessage *message, const char *format, ...) {
  char *end = message->text + message->length;
  va_list values;
  va_start(values, format);
  vsnprintf(end, sizeof message->text - message->length, format, values);
  va_end(values);
  // A name from the model must not start a line in a log or steer a terminal.
  for (; *end; ++end, ++message->length)
    if ((unsigned char)*end < ' ')
      *end = '?';
}

static void add_sizes(OcMessage *message, const int64_t *shape, uint32_t rank,
                      bool is_declared) {
  oc_message_add(message, "[");
  for (uint32_t axis = 0; axis < rank; ++axis)
    if (is_declared && shape[axis] < 0)
      oc_message_add(message, "%s?", axis ? ", " : "");
    else
      oc_message_add(message, "%s%" PRId64, axis ? ", " : "", shape[axis]);
  oc_message_add(message, "]");
}

void oc_message_add_shape(OcMessage *message, const int64_t *shape,
                          uint32_t rank) {
  add_sizes(message, shape, rank, /*is_declared=*/false);
}

void oc_message_add_declared_shape(OcMessage *message, const int64_t *shape,
                                   uint32_t rank) {
  add_sizes(message, shape, rank, /*is_declared=*/true);
}

void oc_message_add_pattern(OcMessage *message, const char *pattern,
                            const int64_t *values) {
  for (const char *next = pattern; *next; ++next) {
    if (next[0] == '{' && next[1] == '}')
      oc_message_add(message, "%" PRId64, *values++);
    else
      oc_message_add(message, "%c", *next);
    if (next[0] == '{' && (next[1] == '}' || next[1] == '{'))
      ++next;
  }
}
