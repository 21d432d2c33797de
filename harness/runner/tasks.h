/* Runs the steps of a job on its threads. */
#ifndef HARNESS_TASKS_H
#define HARNESS_TASKS_H

#include "benchmarks/workloads/layer/workload.h"

/* An array of job->tasks, to be freed with free(). */
struct task *tasks_create(struct job *job);

/* Takes them through setup, the metered run and teardown. Returns the checksum. */
uint64_t tasks_run(struct job *job, struct task *tasks);

#endif
