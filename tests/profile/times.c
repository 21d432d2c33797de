/* Where time is charged. A slow machine only makes intervals longer, so each check is a bound that
 * holds however long they are. */
#include "support.h"

#include <time.h>
#include <unistd.h>

static uint64_t all_time_ns(const uint64_t *costs)
{
    return costs[MIDDEN_METRIC_WALL] + costs[MIDDEN_METRIC_LOCK] + costs[MIDDEN_METRIC_WAIT] +
           costs[MIDDEN_METRIC_SLEEP] + costs[MIDDEN_METRIC_PAUSE] + costs[MIDDEN_METRIC_OVERHEAD];
}

/* A preemption just after a stamp counts as overhead, so a lower bound has to allow for that. */
#define AT_LEAST(path, metric, ns) CHECK_GE(SELF(path, metric) + SELF(path, OVERHEAD), ns)

static uint64_t cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

static void wait_as(const char *method, enum midden_thread_state state)
{
    enter(method);
    midden_wait_begin(vm.mutator, state, NULL);
    nap(2000);
    midden_wait_end(vm.mutator);
    leave();
}

PlanTest(profile_times, each_kind_of_wait_has_its_own_account, ONE_WORKER)
{
    profiling_start("");
    wait_as("lock", MIDDEN_THREAD_LOCKING);
    wait_as("wait", MIDDEN_THREAD_WAITING);
    wait_as("park", MIDDEN_THREAD_PARKED);
    wait_as("sleep", MIDDEN_THREAD_SLEEPING);
    profile_take();
    AT_LEAST("main;lock", LOCK, 2 * MS);
    AT_LEAST("main;wait", WAIT, 2 * MS);
    AT_LEAST("main;park", WAIT, 2 * MS);
    AT_LEAST("main;sleep", SLEEP, 2 * MS);
    CHECK_EQ(TOTAL("", LOCK), SELF("main;lock", LOCK));
    CHECK_EQ(TOTAL("", SLEEP), SELF("main;sleep", SLEEP));
    CHECK_EQ(TOTAL("", WAIT), SELF("main;wait", WAIT) + SELF("main;park", WAIT));
    CHECK_EQ(TOTAL("", PAUSE), 0);
}

PlanTest(profile_times, the_accounts_add_up_to_the_time_that_passed, ONE_WORKER)
{
    profiling_start("");
    uint64_t outer_ns = now_ns();
    midden_profile_reset(vm.heap);
    uint64_t inner_ns = now_ns();
    for (int i = 0; i < 2000; i++) {
        enter("a");
        midden_call_enter_counted(vm.mutator, label("b"));
        leaf(0);
        midden_call_unwind(vm.mutator, 0);
    }
    shake();
    wait_as("sleep", MIDDEN_THREAD_SLEEPING);
    inner_ns = now_ns() - inner_ns;
    const struct midden_context *root = profile_take();
    CHECK_LE(all_time_ns(root->total), now_ns() - outer_ns);
    CHECK_GE(all_time_ns(root->total), inner_ns);
    CHECK_LE(TOTAL("", CPU), TOTAL("", WALL));
    CHECK_GE(SELF("main;a", OVERHEAD), 2000);
}

PlanTest(profile_times, cpu_time_leaves_out_time_off_the_processor, ONE_WORKER)
{
    profiling_start("");
    uint64_t start_ns = cpu_ns();
    midden_profile_reset(vm.heap);
    enter("idle");
    usleep(3000);
    leave();
    uint64_t idle_ns = cpu_ns() - start_ns;
    enter("busy");
    for (start_ns = cpu_ns(); cpu_ns() - start_ns < 3 * MS;)
        continue;
    leave();
    profile_take();
    AT_LEAST("main;idle", WALL, 3 * MS);
    CHECK_LE(SELF("main;idle", CPU), idle_ns);
    AT_LEAST("main;busy", CPU, 2 * MS);
}

static void lengthen_pause(const struct midden_event *event, void *data)
{
    (void)data;
    if (event->kind == MIDDEN_EVENT_SPAN_BEGIN)
        usleep(5000);
}

static int is_asleep, is_polling, pause_is_over;

static void *sleep_through(void *data)
{
    flag_set(&is_asleep);
    flag_await(&pause_is_over);
    return data;
}

static void wait_out_a_pause(size_t index)
{
    midden_thread_name(vm.mutator, index ? "poller" : "sleeper");
    if (index) {
        flag_set(&is_polling);
        while (!__atomic_load_n(&pause_is_over, __ATOMIC_ACQUIRE))
            gc_safepoint(vm.mutator);
    } else {
        midden_wait_begin(vm.mutator, MIDDEN_THREAD_SLEEPING, NULL);
        gc_blocking(vm.mutator, sleep_through, NULL);
    }
}

PlanTest(profile_times, a_pause_is_taken_out_for_every_thread, COLLECTS | ONE_WORKER)
{
    profiling_start("");
    CHECK(midden_listener_add(vm.heap, lengthen_pause, NULL));
    struct crew *crew = crew_start(2, wait_out_a_pause);
    flag_await(&is_asleep);
    flag_await(&is_polling);
    uint64_t start_ns = now_ns();
    enter("collector");
    collect(MIDDEN_COLLECT_FULL);
    leave();
    uint64_t elapsed_ns = now_ns() - start_ns;
    flag_set(&pause_is_over);
    crew_join(crew);
    profile_take();
    AT_LEAST("main;collector", PAUSE, stats().pause_total_ns);
    CHECK_LE(SELF("main;collector", WALL), elapsed_ns - 5 * MS);
    AT_LEAST("poller", PAUSE, 5 * MS);
    CHECK_EQ(SELF("sleeper", PAUSE), stats().pause_total_ns);
}

PlanTest(profile_times, a_counted_call_leaves_its_time_with_its_caller, ONE_WORKER)
{
    profiling_start("");
    enter("timed");
    midden_call_enter_counted(vm.mutator, label("counted"));
    leaf(0);
    usleep(2000);
    midden_call_unwind(vm.mutator, 0);
    profile_take();
    CHECK_EQ(SELF("main;timed;counted", CALLS), 1);
    CHECK_EQ(SELF("main;timed;counted", ALLOCATED), 32);
    CHECK_EQ(all_time_ns(context_at("main;timed;counted")->self), 0);
    AT_LEAST("main;timed", WALL, 2 * MS);
    vm_stop();

    profiling_start("profile-time=off");
    wait_as("sleep", MIDDEN_THREAD_SLEEPING);
    profile_take();
    CHECK_EQ(SELF("main;sleep", CALLS), 1);
    CHECK_EQ(SELF("main;sleep", SLEEP), MIDDEN_ABSENT);
    CHECK_EQ(TOTAL("", WALL), MIDDEN_ABSENT);
}
