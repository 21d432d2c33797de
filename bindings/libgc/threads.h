/* Threads, and how they are stopped although they never poll.
 *
 * Outside the library, a signal takes a thread to a safepoint. Inside it the signal does nothing,
 * and the thread checks for a stop as it leaves. So no collection sees half an allocation, and no
 * stopped thread holds a lock of the library's. */
#ifndef LG_THREADS_H
#define LG_THREADS_H

#include "adapter.h"

/* Enough for the largest small object of any plan. */
#define LG_FREED_LISTS (MD_BLOCK_BYTES / 2 / MD_GRANULE_BYTES + 1)

/* What the thread has passed to GC_free() since the last collection. */
struct lg_freed {
    midden_word *lists[LG_FREED_LISTS]; /* by granules, linked through the first word */
    bool is_used;
};

/* Takes the words that a program's callback reports during a trace. */
struct lg_sink {
    void (*push)(struct lg_sink *sink, const midden_word *words, size_t count);
};

struct lg_thread {
    /* For the fast paths. Unless the thread is attached and not blocked, these two are empty
     * stand-ins, so that it takes the slow paths. */
    struct midden_mutator *fast;
    struct lg_freed *freed;
    volatile bool is_in_fast_path;
    volatile unsigned depth; /* of lg_enter() calls */

    struct md_mutator *mutator; /* NULL unless attached */
    struct lg_freed *own_freed;
    pthread_t id;
    bool is_registered;    /* it asked to be attached */
    uintptr_t blocked_top; /* not 0: it is in GC_do_blocking(), and its roots start here */
    unsigned lock_depth, exit_rounds, slow_allocations;
    int cancel_state;
    bool holds_gate, has_stopped_world, is_finalizing;
    struct lg_sink *sink;
};

extern _Thread_local struct lg_thread lg_self __attribute__((tls_model("initial-exec")));

/* Between these, which nest, the thread is a running mutator, and no collection starts unless it
 * reaches a safepoint of Midden's. The first attaches it, and makes the heap, if need be. */
void lg_enter(void);
void lg_leave(void);

/* The same, with the lock for the adapter's tables. A collection uses them without it. Its
 * holder must not allocate. */
void lg_lock(void);
void lg_unlock(void);

/* Runs `query`, which may take the library's locks, without attaching the thread. */
void lg_query(void (*query)(void *data), void *data);

/* Waits out a stop. */
void lg_park(void);

MD_INLINE void lg_enter_fast_path(void)
{
    lg_self.is_in_fast_path = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void *lg_park_holding(void *object);

/* Returns `object`, which is in a register from here on, where a collection will see it. */
MD_INLINE void *lg_leave_fast_path(const struct midden_mutator *fast, void *object)
{
    __asm__ volatile("" : "+r"(object) : : "memory");
    lg_self.is_in_fast_path = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return md_unlikely(md_load(&fast->stop)) ? lg_park_holding(object) : object;
}

MD_INLINE struct lg_thread *lg_thread_of(const struct md_mutator *mutator)
{
    return mutator->roots_data;
}

/* Once, when the heap has been made. */
void lg_threads_start(void);

/* Under the world's lock: signals the threads that are running, and waits for them to stop. */
void lg_threads_interrupt(struct md_world *world);

/* Returns LG_DUPLICATE if the thread is registered already. With 0, its stack is looked up. */
enum lg_result lg_threads_register(uintptr_t stack_base);

/* In pthreads.c: reports what threads have returned that nobody has joined yet. */
void lg_threads_visit_results(struct lg_sink *sink);

#endif
