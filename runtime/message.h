// The text that explains a failed call.

#pragma once

#include <stddef.h>
#include <stdint.h>

/// Text that does not fit is cut off.
typedef struct OcMessage {
  size_t length;
  char text[2048];
} OcMessage;

void oc_message_clear(OcMessage *message);
/// `format` is as for `printf`.
__attribute__((format(printf, 2, 3))) void
oc_message_add(OcMessage *message, const char *format, ...);
/// Adds "[2, 3]".
void oc_message_add_shape(OcMessage *message, const int64_t *shape,
                          uint32_t rank);
/// The same with "?" for a size of -1.
void oc_message_add_declared_shape(OcMessage *message, const int64_t *shape,
                                   uint32_t rank);
/// Adds `pattern` with each `{}` replaced by the next of `values`, and `{{` by
/// a brace.
void oc_message_add_pattern(OcMessage *message, const char *pattern,
                            const int64_t *values);
