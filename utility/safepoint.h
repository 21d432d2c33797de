/* Stops and restarts the mutators. Each is running, or else parked or blocked, and the world is
 * stopped when none is running. The lock orders a mutator's writes with the collector's. */
#ifndef MD_SAFEPOINT_H
#define MD_SAFEPOINT_H

#include "os.h"

struct md_thread {
    struct md_thread *next, *previous; /* in the order that they attached */
    uint8_t *stop;                     /* the flag that its fast path polls */
    bool running;                      /* under the world's lock */
    /* While it is not running, its registers and frames are in [stack_top, stack_base). */
    uintptr_t stack_top, stack_base;
    void *fake_stack; /* where AddressSanitizer keeps some of its locals */
};

struct md_world {
    pthread_mutex_t lock; /* for all that follows; the list is also stable while stopped */
    pthread_cond_t quiet, resumed;
    struct md_thread *first, *last;
    unsigned running;
    unsigned waiting; /* for the end of this stop; they count as running from that moment */
    bool stopping;
    uint64_t resumptions;
    /* For threads that do not poll. If not NULL, it is called under the lock once the flags are
     * set, to drive each running thread to a safepoint, and ends with md_world_await(). */
    void (*interrupt)(struct md_world *world);
    /* If not NULL, md_world_await() calls it first, under the lock. It may wait on `quiet`. */
    void (*watch)(struct md_world *world);
};

void md_world_init(struct md_world *world);
void md_world_destroy(struct md_world *world);

/* In the child of a fork, which was made with the world stopped by `survivor`. */
void md_world_reset(struct md_world *world, struct md_thread *survivor);

/* The thread is running when the first returns, and must be when it calls the second. */
void md_world_attach(struct md_world *world, struct md_thread *thread);
void md_world_detach(struct md_world *world, struct md_thread *thread);

/* Calls `call` with the thread's registers on its stack, and that stack recorded. A thread with
 * ambiguous roots must be inside such a call whenever it is not running. */
void *md_thread_with_stack(struct md_thread *thread, void *(*call)(void *), void *data);

/* The second waits out a stop. One after the other, they are a safepoint. */
void md_world_block(struct md_world *world, struct md_thread *thread);
void md_world_unblock(struct md_world *world, struct md_thread *thread);

/* If another stop is under way, waits that one out and returns false. */
bool md_world_stop(struct md_world *world, struct md_thread *self);

/* For a thread that is no mutator. It waits for its turn, unless *cancel becomes true and
 * md_world_wake() is then called. *request_ns is the clock when its turn came. */
bool md_world_stop_from_outside(struct md_world *world, const bool *cancel, uint64_t *request_ns);
void md_world_wake(struct md_world *world);

/* Under the lock: waits until no thread is running. */
void md_world_await(struct md_world *world);

/* Under the lock. Who sets it may resume the world before all have stopped. */
void md_world_set_stopping(struct md_world *world, bool stopping);

/* `self` is the thread that stopped the world, or NULL if it is no mutator. */
void md_world_resume(struct md_world *world, struct md_thread *self);

#endif
