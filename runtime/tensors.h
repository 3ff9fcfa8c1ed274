// Checks and copies the tensors that a caller gives.

#pragma once

#include "runtime/call.h"

/// The bytes of the elements of `tensor`, if it is what `info` describes.
/// Otherwise it fails the call, naming that "input" or "state", and gives -1.
int64_t oc_check_tensor(OcCall *call, const char *kind, const OcValueInfo *info,
                        const OcTensor *tensor);

bool oc_is_contiguous(const OcTensor *tensor);

/// Writes the elements in row-major order. There must be some.
void oc_copy_tensor(const OcTensor *tensor, void *target);
