/* Names the tasks, dumps them as the timed region ends, and picks the top contexts. */
#include "inspect.h"

#include "harness/common/support.h"

#include <midden/heap.h>
#include <midden/options.h>
#include <midden/profile.h>
#include <midden/threads.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { TOP_CONTEXTS = 10 };

static struct midden_heap *heap;
static bool dumps, is_timed; /* the tasks' barriers order them */
static pthread_barrier_t finish_line;

static struct words option_words(const char *name)
{
    struct words value = {""};
    midden_options_get(midden_heap_options(heap), name, value.text, sizeof value.text);
    return value;
}

static void on_slow_safepoint(const char *report, void *data)
{
    (void)data;
    fputs(report, stderr);
}

void inspect_start(struct midden_heap *new_heap, const struct job *job)
{
    heap = new_heap;
    dumps = *option_words("thread-dump-file").text;
    pthread_barrier_init(&finish_line, NULL, job->tasks);
    midden_heap_on_slow_safepoint(heap, on_slow_safepoint, NULL);
}

void inspect_stop(void) { pthread_barrier_destroy(&finish_line); }

void inspect_set_timed(bool timed)
{
    is_timed = timed;
    (timed ? midden_profile_reset : midden_profile_stop)(heap);
}

void inspect_attach(struct midden_mutator *mutator, const struct task *task)
{
    if (midden_hooks_are_on(mutator))
        midden_thread_name(mutator, words("task-%u", task->index).text);
}

/* A failed write sticks to the file, and is reported when that is closed. */
static void *dump_when_all_are_done(void *data)
{
    if (pthread_barrier_wait(&finish_line) != 0)
        midden_threads_dump(heap, "end of run", NULL);
    pthread_barrier_wait(&finish_line);
    return data;
}

/* A detached mutator is in no dump, so the last one has to be written before any task goes. */
void inspect_detach(struct midden_mutator *mutator)
{
    if (!dumps || !is_timed)
        return;
    midden_wait_begin(mutator, MIDDEN_THREAD_PARKED, NULL);
    midden_blocking_call(mutator, dump_when_all_are_done, NULL);
    midden_wait_end(mutator);
}

static json_t *costs_json(const uint64_t *costs)
{
    json_t *object = checked(json_object());
    for (enum midden_metric metric = 0; midden_metric_label(metric); metric++)
        json_object_set_new(object, midden_metric_label(metric), json_figure(costs[metric]));
    return object;
}

static json_t *context_json(const struct midden_context *context)
{
    size_t bytes = midden_context_path(context, NULL, 0) + 1;
    char *path = checked(malloc(bytes));
    midden_context_path(context, path, bytes);
    json_t *object =
        json_pack("{so so}", "path", json_text(path), "self", costs_json(context->self));
    free(path);
    return object;
}

static json_t *top_json(const struct midden_profile *profile, enum midden_metric metric)
{
    const struct midden_context *top[TOP_CONTEXTS + 1], *context;
    size_t count = 0;
    for (size_t i = 1; (context = midden_profile_at(profile, i)); i++) {
        size_t place = count;
        for (; place > 0 && top[place - 1]->self[metric] < context->self[metric]; place--)
            top[place] = top[place - 1];
        top[place] = context;
        count += count < TOP_CONTEXTS;
    }
    json_t *list = checked(json_array());
    for (size_t i = 0; i < count && top[i]->self[metric] > 0; i++)
        json_array_append_new(list, context_json(top[i]));
    return list;
}

void inspect_report(json_t *result)
{
    if (strcmp(option_words("hooks").text, "profile") != 0)
        return;
    struct midden_error error;
    struct midden_profile *profile = midden_profile_take(heap, &error);
    if (!profile)
        die(STATUS_FAILED, "%s", error.message);
    struct words chosen = option_words("profile-metric");
    enum midden_metric metric = 0;
    while (strcmp(midden_metric_label(metric), chosen.text) != 0)
        metric++;
    json_object_set_new(result, "profile",
                        json_pack("{ss so so}", "metric", chosen.text, "total",
                                  costs_json(midden_profile_at(profile, 0)->total), "top",
                                  top_json(profile, metric)));
    midden_profile_destroy(profile);
}
