/* The `malloc` baseline. Linking jemalloc makes it the malloc that the workloads call. */
#include "harness/backend.h"

#include <jemalloc/jemalloc.h>

#include <stdatomic.h>

const struct backend backend = {.name = "malloc", .baseline = true, .can_pin = true};

static _Atomic uint64_t allocated_bytes;
static _Thread_local uint64_t bytes_at_attach;

/* jemalloc keeps this count anyway, so it costs the timed region nothing. */
static uint64_t thread_allocated_bytes(void)
{
    uint64_t bytes = 0;
    size_t size = sizeof bytes;
    mallctl("thread.allocated", &bytes, &size, NULL, 0);
    return bytes;
}

struct mutator *backend_attach(struct task *task)
{
    bytes_at_attach = thread_allocated_bytes();
    return (struct mutator *)task;
}

void backend_detach(struct mutator *mutator)
{
    (void)mutator;
    allocated_bytes += thread_allocated_bytes() - bytes_at_attach;
}

void backend_stats(struct midden_stats *stats)
{
    /* The count stays at 0 if a sanitizer or LD_PRELOAD has put another malloc first. */
    if (thread_allocated_bytes())
        stats->allocated_bytes = allocated_bytes;
}

void backend_report(json_t *result) { (void)result; }
