/* A worker's allocator for copies. */
#include "worker.h"

void md_worker_begin(struct md_worker *worker)
{
    const struct md_context *context = worker->trace->context;
    /* A window would let copies past the planted failures, and unpoison what stays unused. */
    bool one_by_one = context->options.test_copy_failure || md_asan_present();
    worker->copier = (struct md_allocator){.space = worker->trace->collection->copy_to,
                                           .claimant = MD_FOR_COLLECTOR,
                                           .fast_path = one_by_one ? NULL : &worker->copy_window};
    worker->list.bottom = worker->list.top = worker->list.start;
    worker->counts = (struct md_work_counts){0};
    worker->failed_bytes = SIZE_MAX;
    worker->busy_ns = 0;
}

void md_worker_end(struct md_worker *worker)
{
    if (worker->copier.space)
        worker->copier.space->policy->retire(&worker->copier);
    worker->counts.copied_bytes = worker->copier.handed_bytes;
}

void *md_worker_allocate(struct md_worker *worker, size_t bytes)
{
    size_t fail_every = worker->trace->context->options.test_copy_failure;
    if (!worker->copier.space || worker->trace->holding || bytes >= worker->failed_bytes ||
        (fail_every && ++worker->copy_attempts % fail_every == 0))
        return NULL;
    void *copy = worker->copier.space->policy->allocate(&worker->copier, bytes);
    if (!copy)
        worker->failed_bytes = bytes;
    return copy;
}
