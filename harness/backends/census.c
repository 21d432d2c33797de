/* The backend that measures peak live bytes: malloc and free, with a ledger. It is never timed.
 *
 * Threads may reach their peaks at once, however they happened to interleave here. So the peak of
 * a step is what was live before it plus the sum of each task's own highest growth, which does
 * not depend on timing. That fails if an object is made by one task and freed by another within
 * a step; then all that can be given is the peak that was seen. */
#include "benchmarks/workloads/layer/mutator.h"
#include "harness/backend.h"
#include "harness/common/support.h"

const struct backend backend = {.name = "census", .baseline = true, .can_pin = true};

/* An object dies young if it is freed before allocation reaches the next multiple of this. */
enum { NURSERY_BYTES = 4 << 20 };

/* Precedes each object. */
struct label {
    uint32_t step, task;
    uint64_t nursery; /* how many had been filled at its birth */
};

/* These are reported for the `run` step alone. */
struct activity {
    uint64_t objects, stores, died_young_bytes;
};

static _Thread_local struct {
    struct label label;
    int64_t growth_bytes, peak_growth_bytes;
    uint64_t allocated_bytes;
    struct activity activity;
    bool has_run;
} mine;

/* Tasks settle their accounts here at the end of a step. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    unsigned settled;
    int64_t live_bytes, step_growth_bytes, step_peak_bytes, peak_bytes;
    uint64_t allocated_bytes;
    struct activity activity;
} ledger;

/* Relaxed: these are counts, which are read after the threads have met. */
static int64_t seen_live_bytes, seen_peak_bytes;
static uint64_t clock_bytes; /* allocated in this step, by all tasks */
static bool tasks_share;

void *census_allocate(size_t bytes)
{
    struct label *label = malloc(sizeof *label + bytes);
    if (!label)
        return NULL;
    *label = mine.label;
    label->nursery = __atomic_add_fetch(&clock_bytes, bytes, __ATOMIC_RELAXED) / NURSERY_BYTES;
    mine.activity.objects++;
    mine.allocated_bytes += bytes;
    mine.growth_bytes += (int64_t)bytes;
    if (mine.growth_bytes > mine.peak_growth_bytes)
        mine.peak_growth_bytes = mine.growth_bytes;

    int64_t live = __atomic_add_fetch(&seen_live_bytes, (int64_t)bytes, __ATOMIC_RELAXED);
    int64_t peak = __atomic_load_n(&seen_peak_bytes, __ATOMIC_RELAXED);
    while (live > peak && !__atomic_compare_exchange_n(&seen_peak_bytes, &peak, live, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return label + 1;
}

void census_free(void *object)
{
    if (!object)
        return;
    struct label *label = (struct label *)object - 1;
    if (label->step == mine.label.step && label->task != mine.label.task)
        __atomic_store_n(&tasks_share, true, __ATOMIC_RELAXED);
    if (label->step == mine.label.step &&
        label->nursery == __atomic_load_n(&clock_bytes, __ATOMIC_RELAXED) / NURSERY_BYTES)
        mine.activity.died_young_bytes += object_bytes(object);
    mine.growth_bytes -= (int64_t)object_bytes(object);
    __atomic_sub_fetch(&seen_live_bytes, (int64_t)object_bytes(object), __ATOMIC_RELAXED);
    free(label);
}

void census_store(size_t slots) { mine.activity.stores += slots; }

struct mutator *backend_attach(struct task *task)
{
    mine.label = (struct label){mine.label.step + 1, task->index, 0};
    mine.activity = (struct activity){0};
    mine.growth_bytes = mine.peak_growth_bytes = 0;
    mine.allocated_bytes = 0;
    return (struct mutator *)task;
}

void backend_detach(struct mutator *mutator)
{
    const struct job *job = ((struct task *)mutator)->job;
    pthread_mutex_lock(&lock);
    if (job->start_ns && !mine.has_run) {
        mine.has_run = true;
        ledger.activity.objects += mine.activity.objects;
        ledger.activity.stores += mine.activity.stores;
        ledger.activity.died_young_bytes += mine.activity.died_young_bytes;
    }
    ledger.allocated_bytes += mine.allocated_bytes;
    ledger.step_growth_bytes += mine.growth_bytes;
    ledger.step_peak_bytes += mine.peak_growth_bytes;
    if (++ledger.settled == job->tasks) {
        if (ledger.live_bytes + ledger.step_peak_bytes > ledger.peak_bytes)
            ledger.peak_bytes = ledger.live_bytes + ledger.step_peak_bytes;
        ledger.live_bytes += ledger.step_growth_bytes;
        ledger.step_growth_bytes = ledger.step_peak_bytes = 0;
        ledger.settled = 0;
        __atomic_store_n(&clock_bytes, 0, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
}

void backend_stats(struct midden_stats *stats)
{
    pthread_mutex_lock(&lock);
    stats->allocated_bytes = ledger.allocated_bytes;
    pthread_mutex_unlock(&lock);
}

void backend_report(json_t *result)
{
    pthread_mutex_lock(&lock);
    bool shared = __atomic_load_n(&tasks_share, __ATOMIC_RELAXED);
    int64_t peak = shared ? __atomic_load_n(&seen_peak_bytes, __ATOMIC_RELAXED) : ledger.peak_bytes;
    json_object_set_new(result, "measured_live_bytes", json_integer(peak));
    json_object_set_new(result, "unfreed_bytes", json_integer(ledger.live_bytes));
    json_object_set_new(result, "tasks_share", json_boolean(shared));
    json_object_set_new(result, "allocated_objects", json_figure(ledger.activity.objects));
    json_object_set_new(result, "stores", json_figure(ledger.activity.stores));
    json_object_set_new(result, "died_young_bytes", json_figure(ledger.activity.died_young_bytes));
    json_object_set_new(result, "nursery_bytes", json_figure(NURSERY_BYTES));
    pthread_mutex_unlock(&lock);
}
