#include "runtime/call.h"

#include <inttypes.h>

void oc_clear_status(OcCall *call) {
  call->status = OC_OK;
  oc_message_clear(&call->message);
}

OcMessage *oc_fail_call(OcCall *call, OcStatus status) {
  call->status = status;
  return &call->message;
}

void *oc_out_of_memory(OcCall *call, uint64_t bytes) {
  call->status = OC_OUT_OF_MEMORY;
  oc_message_add(&call->message, "cannot allocate %" PRIu64 " bytes", bytes);
  return NULL;
}

bool oc_heed_watch(OcCall *call) {
  if (!oc_should_stop(&call->watch, 0))
    return true;
  call->status = OC_CANCELLED;
  oc_message_add(&call->message, "%s", oc_status_text(OC_CANCELLED));
  return false;
}
