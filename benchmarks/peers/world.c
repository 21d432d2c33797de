/* Stops the mutators at the workloads' safepoints, and tells the meter of each pause.
 *
 * A thread writes `safe` and then reads `world_stopping`; the collector does the reverse. All four
 * are sequentially consistent, so at least one of the two sees the other. */
#include "benchmarks/workloads/layer/mutator.h"

#include "harness/backend.h"
#include "harness/common/support.h"
#include "harness/runner/meter.h"
#include "world.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Keeps each mutator off the cache lines of the others. */
enum { MUTATOR_ALIGNMENT_BYTES = 128 };

atomic_bool world_stopping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t became_safe = PTHREAD_COND_INITIALIZER, resumed = PTHREAD_COND_INITIALIZER;

static struct {
    struct job *job;
    struct task *tasks;
    char *mutators;
    size_t stride_bytes;
    _Atomic uint64_t collections; /* written under the lock */
    struct midden_span pause;     /* the collecting thread's */
} world;

size_t world_mutator_count(void) { return world.job->tasks; }

struct mutator *world_mutator(size_t index)
{
    return (struct mutator *)(world.mutators + index * world.stride_bytes);
}

void world_create(struct job *job, struct task *tasks, size_t mutator_bytes)
{
    world.job = job;
    world.tasks = tasks;
    world.stride_bytes = (mutator_bytes / MUTATOR_ALIGNMENT_BYTES + 1) * MUTATOR_ALIGNMENT_BYTES;
    size_t bytes = job->tasks * world.stride_bytes;
    world.mutators = memset(checked(aligned_alloc(MUTATOR_ALIGNMENT_BYTES, bytes)), 0, bytes);
    for (size_t i = 0; i < job->tasks; i++)
        peer_thread_of(world_mutator(i))->safe = true;
}

void world_enter_safe(struct peer_thread *thread)
{
    thread->safe = true;
    if (world_stopping) {
        pthread_mutex_lock(&lock);
        pthread_cond_signal(&became_safe);
        pthread_mutex_unlock(&lock);
    }
}

static void await_resumption(void)
{
    pthread_mutex_lock(&lock);
    while (world_stopping)
        pthread_cond_wait(&resumed, &lock);
    pthread_mutex_unlock(&lock);
}

void world_leave_safe(struct peer_thread *thread)
{
    for (thread->safe = false; world_stopping; thread->safe = false) {
        world_enter_safe(thread);
        await_resumption();
    }
}

void world_yield(struct peer_thread *thread)
{
    world_enter_safe(thread);
    world_leave_safe(thread);
}

void world_await_collection(struct peer_thread *thread)
{
    /* The collection cannot end before this thread is safe. */
    uint64_t before = world.collections;
    world_enter_safe(thread);
    pthread_mutex_lock(&lock);
    while (world.collections == before)
        pthread_cond_wait(&resumed, &lock);
    pthread_mutex_unlock(&lock);
    world_leave_safe(thread);
}

void world_stop(void)
{
    world.pause = (struct midden_span){.is_pause = true, .request_ns = backend_now_ns()};
    pthread_mutex_lock(&lock);
    world_stopping = true;
    for (size_t i = 0; i < world_mutator_count(); i++)
        while (!peer_thread_of(world_mutator(i))->safe)
            pthread_cond_wait(&became_safe, &lock);
    pthread_mutex_unlock(&lock);
    world.pause.start_ns = backend_now_ns();
    meter_event(&(struct midden_event){.kind = MIDDEN_EVENT_SPAN_BEGIN, .span = &world.pause});
}

void world_resume(void)
{
    world.pause.end_ns = backend_now_ns();
    meter_event(&(struct midden_event){.kind = MIDDEN_EVENT_SPAN_END, .span = &world.pause});
    pthread_mutex_lock(&lock);
    world.collections++;
    world_stopping = false;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&resumed);
}

uint64_t world_collections(void) { return world.collections; }

void world_visit_frames(const struct peer_thread *thread, range_visitor visit, void *data)
{
    for (const struct frame *frame = thread->frames; frame; frame = frame->previous)
        visit(frame->slots, frame->count, data);
}

void world_visit_shared_roots(range_visitor visit, void *data)
{
    visit(world.job->roots, WORKLOAD_ROOTS, data);
    for (size_t i = 0; i < world.job->tasks; i++)
        visit(world.tasks[i].roots, WORKLOAD_ROOTS, data);
}

uint64_t backend_now_ns(void) { return workload_now_ns(); }

void backend_settle(void) { await_resumption(); }

/* Neither peer can give its heap back, and no mutator is left to start a collection. */
void backend_stop(void) { await_resumption(); }

void *mutator_blocking_call(struct mutator *mutator, void *(*call)(void *), void *data)
{
    world_enter_safe(peer_thread_of(mutator));
    void *result = call(data);
    world_leave_safe(peer_thread_of(mutator));
    return result;
}
