// A worker enters a job through a gate, which the caller closes once no task is
// left to take. So a worker that wakes late is never waited for.

#include "runtime/os/thread_pool.h"

#include "runtime/block.h"
#include "runtime/os/os.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

/// Long enough to bridge the serial kernels between two parallel ones.
enum { SPIN_NANOSECONDS = 500 * 1000 };
/// Between two offers of the core to other threads.
enum { SPINS_PER_YIELD = 128 };
/// The gate counts the workers inside in its other bits.
enum { GATE_OPEN = 1 << 30 };

typedef struct OcThreads OcThreads;

typedef struct Member {
  OcThreads *pool;
  uintptr_t thread;
} Member;

struct OcThreads {
  OcPool interface;

  /// Counts the jobs. Workers wait for it to change.
  alignas(OC_CACHE_LINE) _Atomic uint32_t generation;
  _Atomic uint32_t sleepers;
  atomic_bool stopping;
  OcWork *work;
  void *argument;
  uint32_t count;

  alignas(OC_CACHE_LINE) _Atomic uint32_t gate;

  /// This process, the one in which a job is running if any is, and the one
  /// that the workers are in. They differ after a fork.
  alignas(OC_CACHE_LINE) _Atomic uint32_t process, busy;
  uint32_t home;
  /// The members that have a thread. The first is the caller.
  uint32_t started;
  Member members[];
};

static void relax(unsigned spins) {
  if (spins % SPINS_PER_YIELD == 0)
    oc_yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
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
      oc_futex_wait(&pool->generation, seen);
      atomic_fetch_sub(&pool->sleepers, 1);
    }
  }
  return atomic_load(&pool->generation);
}

static void next_generation(OcThreads *pool) {
  atomic_fetch_add(&pool->generation, 1);
  if (atomic_load(&pool->sleepers) > 0)
    oc_futex_wake_all(&pool->generation);
}

static void *serve(void *argument) {
  Member *member = argument;
  OcThreads *pool = member->pool;
  uint32_t self = (uint32_t)(member - pool->members);
  for (uint32_t seen = atomic_load(&pool->generation);
       !atomic_load(&pool->stopping); seen = await_generation(pool, seen)) {
    if ((atomic_fetch_add(&pool->gate, 1) & GATE_OPEN) && self < pool->count)
      pool->work(pool->argument, self);
    atomic_fetch_sub(&pool->gate, 1);
  }
  return NULL;
}

static void start_workers(OcThreads *pool, uint32_t threads) {
  for (; pool->started < threads; ++pool->started) {
    Member *member = &pool->members[pool->started];
    member->pool = pool;
    if (!oc_start_thread(&member->thread, serve, member))
      break;
  }
}

static void note_process(OcPool *interface) {
  atomic_store(&((OcThreads *)interface)->process, oc_process_id());
}

/// Forgets the workers if this process is a fork of the one that started them.
static void move_home(OcThreads *pool, uint32_t process) {
  if (pool->home == process)
    return;
  pool->home = process;
  pool->started = 1;
  atomic_store(&pool->sleepers, 0);
  atomic_store(&pool->gate, 0);
}

static void run_on_workers(OcPool *interface, OcWork *work, void *argument,
                           uint32_t count) {
  OcThreads *pool = (OcThreads *)interface;
  uint32_t process = atomic_load(&pool->process);
  if (atomic_exchange(&pool->busy, process) == process) {
    work(argument, 0);
    return;
  }
  move_home(pool, process);
  if (pool->started < count)
    start_workers(pool, count);
  pool->work = work;
  pool->argument = argument;
  pool->count = count;
  atomic_fetch_or(&pool->gate, GATE_OPEN);
  next_generation(pool);
  work(argument, 0);
  atomic_fetch_and(&pool->gate, ~GATE_OPEN);
  for (unsigned spins = 1; atomic_load(&pool->gate) != 0; ++spins)
    relax(spins);
  atomic_store_explicit(&pool->busy, 0, memory_order_release);
}

static void stop_workers(OcPool *interface) {
  OcThreads *pool = (OcThreads *)interface;
  move_home(pool, oc_process_id());
  atomic_store(&pool->stopping, true);
  next_generation(pool);
  for (uint32_t i = 1; i < pool->started; ++i)
    oc_join_thread(pool->members[i].thread);
  oc_release(pool);
}

OcPool *oc_threads_create(uint32_t threads) {
  threads = threads ? threads : oc_available_cpus();
  threads = threads < OC_MAX_THREADS ? threads : OC_MAX_THREADS;
  size_t bytes = sizeof(OcThreads) + threads * sizeof(Member);
  void *pool = oc_allocate(bytes);
  if (!pool)
    return NULL;
  memset(pool, 0, bytes);
  *(OcPool *)pool =
      (OcPool){threads, run_on_workers, note_process, stop_workers};
  note_process(pool);
  return pool;
}
