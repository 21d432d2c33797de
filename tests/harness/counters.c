/* The splitting of performance counts. Page faults stand in for the hardware's events, since a
 * test can cause a known number of them, on any machine. */
#include "harness/runner/counters.h"

#include <criterion/criterion.h>

#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STRAY_FAULTS = 200 };

static const struct counter_kind kinds[COUNTERS_MAX] = {
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"unknown", PERF_TYPE_SOFTWARE, 9999},
};

/* A sanitizer would take faults of its own, in its shadow of the pages. */
__attribute__((no_sanitize("address"))) static void *fault(void *count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = (size_t)count * page;
    volatile char *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < bytes; i += page)
        memory[i] = 1;
    munmap((void *)memory, bytes);
    return NULL;
}

static void fault_here(size_t count) { fault((void *)count); }

static void fault_on_a_worker(size_t count)
{
    pthread_t worker;
    cr_assert_eq(pthread_create(&worker, NULL, fault, (void *)count), 0);
    pthread_join(worker, NULL);
}

static void expect_split(struct counters *counters, json_int_t mutator, json_int_t collector)
{
    counters_update(counters);
    json_t *split = counters_json(counters);
    counters_destroy(counters);
    if (json_is_null(split))
        cr_skip_test("perf_event_open is not allowed here");
    const char *sides[] = {"mutator", "collector"};
    json_int_t least[] = {mutator, collector};
    for (size_t i = 0; i < 2; i++) {
        json_t *side = json_object_get(split, sides[i]);
        json_int_t count = json_integer_value(json_object_get(side, "faults"));
        cr_expect(count >= least[i] && count < least[i] + STRAY_FAULTS, "%s: %lld", sides[i],
                  count);
        cr_expect(json_is_null(json_object_get(side, "unknown")));
    }
    json_decref(split);
}

Test(counters, a_pause_is_the_collectors_on_whichever_thread)
{
    struct counters *counters = counters_create(kinds);
    counters_add_mutator(counters);
    fault_here(8000);
    counters_restart(counters);
    fault_here(500);
    counters_span(counters, true, true);
    fault_here(1000);
    fault_on_a_worker(2000);
    counters_span(counters, true, false);
    fault_here(4000);
    expect_split(counters, 4500, 3000);
}

Test(counters, a_concurrent_phase_is_split_by_thread)
{
    struct counters *counters = counters_create(kinds);
    counters_add_mutator(counters);
    counters_restart(counters);
    fault_here(500);
    counters_span(counters, false, true);
    fault_here(1000);
    fault_on_a_worker(2000);
    counters_span(counters, true, true);
    fault_here(4000);
    counters_span(counters, true, false);
    counters_span(counters, false, false);
    fault_here(8000);
    expect_split(counters, 9500, 6000);
}

Test(counters, counters_that_the_system_refuses_are_null_and_not_zero)
{
    const struct counter_kind refused[COUNTERS_MAX] = {kinds[1]};
    struct counters *counters = counters_create(refused);
    counters_add_mutator(counters);
    counters_span(counters, true, true);
    counters_update(counters);
    cr_assert(json_is_null(counters_json(counters)));
    counters_destroy(counters);
}
