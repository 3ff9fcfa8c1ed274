// What a program does to a context's state between calls. `model.h` describes
// these functions.

#pragma once

#include "onnx_compile/model.h"

int64_t oc_rt_state_length(const OcContext *context);
void oc_rt_reset_state(OcContext *context);
OcStatus oc_rt_rewind_state(OcContext *context, int64_t length);
OcStatus oc_rt_reorder_state(OcContext *context, const int64_t *order,
                             size_t count);
OcStatus oc_rt_get_state(OcContext *context, size_t number, OcTensor *view);
OcStatus oc_rt_set_state(OcContext *context, size_t number,
                         const OcTensor *value);
