/* The clock, and the waits that let collections go ahead. */
#include "benchmarks/workloads/layer/mutator.h"

#include <errno.h>
#include <time.h>

enum { NS_PER_SECOND = 1000000000 };

struct waiting {
    pthread_cond_t *condition;
    pthread_mutex_t *lock;
};

uint64_t workload_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void *take_lock(void *lock)
{
    pthread_mutex_lock(lock);
    return NULL;
}

void block_on_lock(struct mutator *mutator, pthread_mutex_t *lock)
{
    mutator_blocking_call(mutator, take_lock, lock);
}

static void *await_signal(void *data)
{
    struct waiting *waiting = data;
    pthread_cond_wait(waiting->condition, waiting->lock);
    return NULL;
}

void block_on_condition(struct mutator *mutator, pthread_cond_t *condition, pthread_mutex_t *lock)
{
    mutator_blocking_call(mutator, await_signal, &(struct waiting){condition, lock});
}

static void *await_time(void *due)
{
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL) == EINTR)
        continue;
    return NULL;
}

void block_until(struct mutator *mutator, uint64_t due_ns)
{
    struct timespec due = {(time_t)(due_ns / NS_PER_SECOND), (long)(due_ns % NS_PER_SECOND)};
    if (workload_now_ns() < due_ns)
        mutator_blocking_call(mutator, await_time, &due);
}
