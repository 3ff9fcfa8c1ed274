// Each thread starts with its own range of the tasks, so that consecutive
// kernels find their data in the same core's cache, and then helps the others.
//
// A worker enters a job through a gate, which the caller closes once no task is
// left to take. So a worker that wakes late is never waited for.

#include "runtime/threads.h"

#include "runtime/block.h"
#include "runtime/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/// Long enough to bridge the serial kernels between two parallel ones.
enum { SPIN_NANOSECONDS = 500 * 1000 };
/// Between two offers of the core to other threads.
enum { SPINS_PER_YIELD = 128 };
/// The gate counts the workers inside in its other bits.
enum { GATE_OPEN = 1 << 30 };

typedef struct Member {
  alignas(OC_CACHE_LINE) _Atomic int64_t next;
  int64_t end;
  OcThreads *pool;
  pthread_t thread;
} Member;

struct OcThreads {
  /// Counts the jobs. Workers wait for it to change.
  alignas(OC_CACHE_LINE) _Atomic uint32_t generation;
  _Atomic uint32_t sleepers;
  atomic_bool stopping;
  OcJob job;

  alignas(OC_CACHE_LINE) _Atomic uint32_t gate;

  /// The members that have a thread. The first is the caller.
  alignas(OC_CACHE_LINE) uint32_t started;
  pid_t process;
  Member members[];
};

static void relax(unsigned spins) {
  if (spins % SPINS_PER_YIELD == 0)
    sched_yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

/// Takes half of what is left of a range at a time, and one range after
/// another.
static void work(OcThreads *pool, uint32_t self) {
  const OcJob *job = &pool->job;
  char *scratch = job->scratch + self * job->scratch_stride;
  oc_prepare_scratch(scratch, job->scratch_stride);
  for (uint32_t i = 0; i < job->threads; ++i) {
    Member *owner = &pool->members[(self + i) % job->threads];
    int64_t begin = atomic_load_explicit(&owner->next, memory_order_relaxed);
    while (begin < owner->end) {
      int64_t left = owner->end - begin;
      int64_t end = begin + (left < 2 * job->grain ? left : left / 2);
      if (atomic_compare_exchange_weak(&owner->next, &begin, end)) {
        job->kernel(job->arguments, scratch, begin, end);
        begin = end;
      }
    }
  }
}

static uint32_t await_generation(OcThreads *pool, uint32_t seen) {
  int64_t deadline = 0;
  for (unsigned spins = 1; atomic_load(&pool->generation) == seen; ++spins) {
    relax(spins);
    if (spins % SPINS_PER_YIELD != 0)
      continue;
    if (deadline == 0) {
      deadline = oc_nanoseconds() + SPIN_NANOSECONDS;
    } else if (oc_nanoseconds() > deadline) {
      atomic_fetch_add(&pool->sleepers, 1);
      syscall(SYS_futex, &pool->generation, FUTEX_WAIT_PRIVATE, seen, NULL);
      atomic_fetch_sub(&pool->sleepers, 1);
    }
  }
  return atomic_load(&pool->generation);
}

static void next_generation(OcThreads *pool) {
  atomic_fetch_add(&pool->generation, 1);
  if (atomic_load(&pool->sleepers) > 0)
    syscall(SYS_futex, &pool->generation, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void *serve(void *argument) {
  Member *member = argument;
  OcThreads *pool = member->pool;
  uint32_t self = (uint32_t)(member - pool->members);
  for (uint32_t seen = atomic_load(&pool->generation);
       !atomic_load(&pool->stopping); seen = await_generation(pool, seen)) {
    if ((atomic_fetch_add(&pool->gate, 1) & GATE_OPEN) &&
        self < pool->job.threads)
      work(pool, self);
    atomic_fetch_sub(&pool->gate, 1);
  }
  return NULL;
}

static void start_workers(OcThreads *pool, uint32_t threads) {
  // The host program's signals are not for these threads.
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  for (; pool->started < threads; ++pool->started) {
    Member *member = &pool->members[pool->started];
    member->pool = pool;
    if (pthread_create(&member->thread, NULL, serve, member) != 0)
      break;
  }
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

OcThreads *oc_threads_create(uint32_t threads) {
  size_t bytes = sizeof(OcThreads) + threads * sizeof(Member);
  void *pool = NULL;
  if (posix_memalign(&pool, OC_CACHE_LINE, bytes) != 0)
    return NULL;
  memset(pool, 0, bytes);
  oc_threads_check_fork(pool);
  return pool;
}

void oc_threads_check_fork(OcThreads *pool) {
  pid_t process = getpid();
  if (pool->process == process)
    return;
  pool->process = process;
  pool->started = 1;
  atomic_store(&pool->sleepers, 0);
  atomic_store(&pool->gate, 0);
}

void oc_threads_destroy(OcThreads *pool) {
  if (!pool)
    return;
  oc_threads_check_fork(pool);
  atomic_store(&pool->stopping, true);
  next_generation(pool);
  for (uint32_t i = 1; i < pool->started; ++i)
    pthread_join(pool->members[i].thread, NULL);
  free(pool);
}

void oc_threads_run(OcThreads *pool, const OcJob *job) {
  if (pool->started < job->threads)
    start_workers(pool, job->threads);
  pool->job = *job;
  int64_t share = job->tasks / job->threads, extra = job->tasks % job->threads;
  for (int64_t i = 0, begin = 0; i < job->threads; ++i) {
    atomic_store_explicit(&pool->members[i].next, begin, memory_order_relaxed);
    begin += share + (i < extra);
    pool->members[i].end = begin;
  }
  atomic_fetch_or(&pool->gate, GATE_OPEN);
  next_generation(pool);
  work(pool, 0);
  atomic_fetch_and(&pool->gate, ~GATE_OPEN);
  for (unsigned spins = 1; atomic_load(&pool->gate) != 0; ++spins)
    relax(spins);
}
