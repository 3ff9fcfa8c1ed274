#include "runtime/watch.h"

static bool poll_if_due(OcWatch *watch, int64_t work) {
  if (watch->caller != oc_thread_id())
    return false;
  watch->work += work;
  if (watch->work < OC_WORK_PER_POLL)
    return false;
  watch->work = 0;
  return watch->poll && watch->poll(watch->user);
}

bool oc_should_stop(OcWatch *watch, int64_t work) {
  if (__atomic_load_n(&watch->has_stopped, __ATOMIC_RELAXED))
    return true;
  if (!oc_is_cancelled(watch->cancellation) && !poll_if_due(watch, work))
    return false;
  __atomic_store_n(&watch->has_stopped, true, __ATOMIC_RELAXED);
  return true;
}
