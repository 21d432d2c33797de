/* Keeps the mutator threads in step. They detach between steps, so that a thread that is done
 * holds up no pause, and so that the heap's totals are exact at both ends of the timed region. */
#include "tasks.h"

#include "harness/backend.h"
#include "harness/common/support.h"
#include "meter.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct runner_thread {
    pthread_t id;
    struct task *task;
    pthread_barrier_t *barrier;
    uint64_t checksum;
};

struct task *tasks_create(struct job *job)
{
    struct task *tasks = checked(aligned_alloc(_Alignof(struct task), job->tasks * sizeof *tasks));
    for (unsigned i = 0; i < job->tasks; i++)
        tasks[i] =
            (struct task){.job = job, .index = i, .rng = {scramble(scramble(job->seed) + i)}};
    return tasks;
}

static void untimed_step(struct task *task, void (*step)(struct mutator *, struct task *))
{
    if (!step)
        return;
    struct mutator *mutator = backend_attach(task);
    step(mutator, task);
    backend_detach(mutator);
}

static void set_timed(bool timed)
{
    if (backend.set_timed)
        backend.set_timed(timed);
}

static void *thread_main(void *data)
{
    struct runner_thread *thread = data;
    struct task *task = thread->task;
    const struct workload *workload = task->job->workload;

    meter_add_mutator();
    pthread_barrier_wait(thread->barrier);
    untimed_step(task, workload->setup);
    pthread_barrier_wait(thread->barrier);
    if (task->index == 0) {
        backend_settle();
        set_timed(true);
        meter_begin();
        task->job->start_ns = workload_now_ns();
    }
    pthread_barrier_wait(thread->barrier);

    struct mutator *mutator = backend_attach(task);
    thread->checksum = workload->run(mutator, task);
    backend_detach(mutator);

    pthread_barrier_wait(thread->barrier);
    if (task->index == 0) {
        set_timed(false);
        meter_end();
    }
    pthread_barrier_wait(thread->barrier);
    untimed_step(task, workload->teardown);
    return NULL;
}

uint64_t tasks_run(struct job *job, struct task *tasks)
{
    unsigned count = job->tasks;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count);
    struct runner_thread *threads = checked(calloc(count, sizeof *threads));

    /* So that a failure in setup has figures to report. */
    meter_begin();
    for (unsigned i = 0; i < count; i++) {
        threads[i] = (struct runner_thread){.task = &tasks[i], .barrier = &barrier};
        int error = i ? pthread_create(&threads[i].id, NULL, thread_main, &threads[i]) : 0;
        if (error)
            die(STATUS_FAILED, "cannot start mutator thread %u: %s", i + 1, strerror(error));
    }
    thread_main(&threads[0]);

    uint64_t checksum = threads[0].checksum;
    for (unsigned i = 1; i < count; i++) {
        pthread_join(threads[i].id, NULL);
        checksum += threads[i].checksum;
    }
    pthread_barrier_destroy(&barrier);
    free(threads);
    return checksum;
}
