// Checks a call's inputs against the model's, and makes them contiguous.

#pragma once

#include "runtime/call.h"

/// Sets the input's state, or else the call's status and message.
void oc_accept_input(OcCall *call, size_t number);
