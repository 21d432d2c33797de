/* The Midden backend's use of thread dumps, the safepoint watchdog and the profiler. */
#ifndef HARNESS_INSPECT_H
#define HARNESS_INSPECT_H

#include "benchmarks/workloads/layer/workload.h"

#include <midden/base.h>

#include <jansson.h>

void inspect_start(struct midden_heap *heap, const struct job *job);
void inspect_stop(void);

/* Confines the profile to the timed region. No mutator is attached. */
void inspect_set_timed(bool timed);

/* Just after a task attaches, and just before any mutator detaches. The second is a safepoint. */
void inspect_attach(struct midden_mutator *mutator, const struct task *task);
void inspect_detach(struct midden_mutator *mutator);

/* Adds `profile` to a result, if the profiler is on. It waits for every mutator to stop. */
void inspect_report(json_t *result);

#endif
