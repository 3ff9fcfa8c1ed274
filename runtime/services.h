// What a model's entry function calls: one function for each op of the `rt`
// dialect. Those that can fail return null, having set the call's status.
// Their integers have 64 bits on every platform.

#pragma once

#include "runtime/call.h"

const void *oc_rt_input(OcCall *call, uint64_t number);
int64_t oc_rt_input_size(OcCall *call, uint64_t number, uint64_t axis);

/// Replaces each of the slots' sizes by its offset, and returns the arena.
void *oc_rt_arena(OcCall *call, uint64_t *slots, uint64_t count);
void *oc_rt_reserve(OcCall *call, uint64_t block, uint64_t bytes);

void *oc_rt_extend(OcCall *call, uint64_t block, uint64_t kept, uint64_t bytes);
void oc_rt_copy(OcCall *call, void *target, const void *source, uint64_t bytes,
                const char *nodes);
void oc_rt_swap(OcCall *call, uint64_t block);
void *oc_rt_block(OcCall *call, uint64_t block);
void *oc_rt_output(OcCall *call, uint64_t number, uint64_t bytes);
void *oc_rt_output_shape(OcCall *call, uint64_t number, const int64_t *shape);

/// After a failure, names a node: the one of that `number` in `nodes`, where
/// each ends with a zero byte.
void oc_rt_blame(OcCall *call, const char *nodes, uint64_t number);
void oc_rt_fail(OcCall *call, const char *pattern, const int64_t *values);

uint64_t oc_rt_random_key(OcCall *call, uint64_t stream, uint64_t has_own_seed);

void *oc_rt_poll(OcCall *call);

/// `words` is as for `oc_call_operator`.
void *oc_rt_call(OcCall *call, uint64_t node, uint64_t block, int64_t *words);

/// `row` and `frame` are as `launch_table.h` says. `words` has room for the
/// row's. It names the node after a failure itself.
void *oc_rt_launch(OcCall *call, const int64_t *row, const uint64_t *frame,
                   OcWord *words);
