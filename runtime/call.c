#include "runtime/call.h"

void *oc_out_of_memory(OcCall *call, size_t bytes) {
  call->status = OC_OUT_OF_MEMORY;
  oc_message_add(&call->message, "cannot allocate %zu bytes", bytes);
  return NULL;
}
