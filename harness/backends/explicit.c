/* What the two backends that free explicitly share: with no collector, there is little to do. */
#include "benchmarks/workloads/layer/mutator.h"
#include "harness/backend.h"

void backend_start(const struct midden_options *options, struct job *job, struct task *tasks)
{
    (void)options;
    (void)job;
    (void)tasks;
}

void backend_stop(void) {}

void backend_settle(void) {}

uint64_t backend_now_ns(void) { return workload_now_ns(); }

void object_pin(struct mutator *mutator, void *object)
{
    (void)mutator;
    (void)object;
}

void object_unpin(struct mutator *mutator, void *object) __attribute__((alias("object_pin")));
void finalizer_add(struct mutator *mutator, void *object) __attribute__((alias("object_pin")));

uint64_t object_hash(struct mutator *mutator, void *object)
{
    (void)mutator;
    return scramble((uintptr_t)object);
}

void *finalizer_take(struct mutator *mutator)
{
    (void)mutator;
    return NULL;
}

void mutator_collect(struct mutator *mutator) { (void)mutator; }

void *mutator_blocking_call(struct mutator *mutator, void *(*call)(void *), void *data)
{
    (void)mutator;
    return call(data);
}
