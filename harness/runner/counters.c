/* Splits performance counts at the ends of each span.
 *
 * The whole process is counted. What passes in a pause is the collector's, and what passes outside
 * any span is the mutators'. In a concurrent phase both run, so then the mutator threads are also
 * counted alone, and the collector gets the rest. Those counters are off at other times, since
 * a processor has few. */
#include "counters.h"

#include "harness/common/support.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each takes a descriptor for each kind. */
enum { MAX_MUTATORS = 128 };

const struct counter_kind hardware_counters[COUNTERS_MAX] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branch_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
};

struct reading {
    uint64_t value, enabled_ns, running_ns;
};

struct gauge {
    int fd;
    struct reading last;
};

struct counter {
    const struct counter_kind *kind;
    struct gauge process, mutators[MAX_MUTATORS];
    size_t mutator_count;
    bool lacks_a_mutator; /* so a concurrent phase cannot be split */
    bool spoiled;
    uint64_t running_ns;
    double mutator_total, collector_total;
};

struct counters {
    struct counter each[COUNTERS_MAX];
    size_t count;
    bool in_pause;
    unsigned concurrent_phases;
};

static int open_event(const struct counter_kind *kind, bool whole_process)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = kind->type,
        .config = kind->config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = whole_process,
        .disabled = !whole_process,
        .exclude_kernel = true, /* so that it needs no privilege */
        .exclude_hv = true,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

struct counters *counters_create(const struct counter_kind kinds[COUNTERS_MAX])
{
    struct counters *counters = checked(calloc(1, sizeof *counters));
    for (; counters->count < COUNTERS_MAX && kinds[counters->count].name; counters->count++) {
        struct counter *counter = &counters->each[counters->count];
        counter->kind = &kinds[counters->count];
        counter->process.fd = open_event(counter->kind, true);
    }
    return counters;
}

void counters_destroy(struct counters *counters)
{
    for (size_t i = 0; i < counters->count; i++) {
        struct counter *counter = &counters->each[i];
        if (counter->process.fd >= 0)
            close(counter->process.fd);
        for (size_t j = 0; j < counter->mutator_count; j++)
            close(counter->mutators[j].fd);
    }
    free(counters);
}

void counters_add_mutator(struct counters *counters)
{
    for (size_t i = 0; i < counters->count; i++) {
        struct counter *counter = &counters->each[i];
        bool room = counter->process.fd >= 0 && counter->mutator_count < MAX_MUTATORS;
        int fd = room ? open_event(counter->kind, false) : -1;
        if (fd >= 0)
            counter->mutators[counter->mutator_count++].fd = fd;
        else
            counter->lacks_a_mutator = true;
    }
}

/* The count since the last reading, scaled up if the kernel had to share the counter out. */
static double advance(struct counter *counter, struct gauge *gauge)
{
    struct reading now, last = gauge->last;
    if (read(gauge->fd, &now, sizeof now) != sizeof now) {
        counter->spoiled = true;
        return 0;
    }
    if (now.running_ns <= last.running_ns)
        return 0;
    gauge->last = now;
    counter->running_ns += now.running_ns - last.running_ns;
    return (double)(now.value - last.value) * (double)(now.enabled_ns - last.enabled_ns) /
           (double)(now.running_ns - last.running_ns);
}

void counters_update(struct counters *counters)
{
    for (size_t i = 0; i < counters->count; i++) {
        struct counter *counter = &counters->each[i];
        if (counter->process.fd < 0)
            continue;
        double all = advance(counter, &counter->process), mutators = all;
        if (counters->concurrent_phases) {
            counter->spoiled |= counter->lacks_a_mutator;
            mutators = 0;
            for (size_t j = 0; j < counter->mutator_count; j++)
                mutators += advance(counter, &counter->mutators[j]);
        }
        if (counters->in_pause)
            mutators = 0;
        if (mutators > all)
            mutators = all;
        counter->mutator_total += mutators;
        counter->collector_total += all - mutators;
    }
}

void counters_restart(struct counters *counters)
{
    counters_update(counters);
    for (size_t i = 0; i < counters->count; i++) {
        struct counter *counter = &counters->each[i];
        counter->mutator_total = counter->collector_total = 0;
        counter->running_ns = 0;
        counter->spoiled = false;
    }
}

void counters_span(struct counters *counters, bool is_pause, bool begins)
{
    counters_update(counters);
    if (is_pause) {
        counters->in_pause = begins;
        return;
    }
    counters->concurrent_phases += begins ? 1 : -1;
    for (size_t i = 0; i < counters->count; i++)
        for (size_t j = 0; j < counters->each[i].mutator_count; j++)
            ioctl(counters->each[i].mutators[j].fd,
                  counters->concurrent_phases ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

json_t *counters_json(const struct counters *counters)
{
    json_t *mutator = json_object(), *collector = json_object();
    bool any = false;
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->each[i];
        bool counted = counter->running_ns && !counter->spoiled;
        any |= counted;
        json_object_set_new(
            mutator, counter->kind->name,
            json_figure(counted ? (uint64_t)counter->mutator_total : MIDDEN_ABSENT));
        json_object_set_new(
            collector, counter->kind->name,
            json_figure(counted ? (uint64_t)counter->collector_total : MIDDEN_ABSENT));
    }
    json_t *split = json_pack("{so so}", "mutator", mutator, "collector", collector);
    if (any)
        return split;
    json_decref(split);
    return json_null();
}
