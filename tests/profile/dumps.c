/* The dump file, SIGQUIT, the watchdog, and files that cannot be written. */
#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int is_ready[2], may_go;

static void dump(const char *reason)
{
    struct midden_error error;
    CHECK_THAT(midden_threads_dump(vm.heap, reason, &error), "%s", error.message);
}

static void *stay(void *ready)
{
    flag_set(ready);
    flag_await(&may_go);
    return NULL;
}

/* Low addresses are outside every heap, and make the text the same each time. */
static void embrace(size_t index)
{
    midden_thread_name(vm.mutator, index ? "bob" : "alice");
    midden_call_enter_request(vm.mutator, label("POST"));
    enter("transfer");
    midden_lock_acquired(vm.mutator, (void *)(0x100 + 0x100 * index));
    enter("deposit");
    midden_lock_elided(vm.mutator, NULL);
    midden_wait_begin(vm.mutator, MIDDEN_THREAD_LOCKING, (void *)(0x200 - 0x100 * index));
    gc_blocking(vm.mutator, stay, &is_ready[index]);
}

static void embrace_as_bob(size_t index) { embrace(index + 1); }

PlanTest(dumps, sigquit_writes_one_that_names_the_deadlock, ONE_WORKER)
{
    vm_start("heap-size=4M, thread-dump-file=%s", scratch_file());
    struct crew *first = crew_start(1, embrace);
    flag_await(&is_ready[0]);
    struct crew *second = crew_start(1, embrace_as_bob);
    flag_await(&is_ready[1]);
    CHECK_EQ(raise(SIGQUIT), 0);
    while (!strstr(scratch_text(), "End of dump"))
        nap(200);
    flag_set(&may_go);
    crew_join(first);
    crew_join(second);

    const char *text = scratch_text();
    CHECK(strstr(text, "Midden thread dump (version 1) at ") == text);
    CHECK_CONTAINS(text, " s: SIGQUIT\n");
    CHECK_CONTAINS(text, "\n\"alice\" #2 locking\n"
                         "    at deposit\n"
                         "    - waiting to lock <0x200>, held by \"bob\" #3\n"
                         "    - locked <0x0> (elided)\n"
                         "    at transfer\n"
                         "    - locked <0x100>\n"
                         "    in request POST\n");
    CHECK_CONTAINS(text, "\nDeadlock 1:\n"
                         "    \"alice\" #2 is waiting to lock <0x200>, held by \"bob\" #3\n"
                         "    \"bob\" #3 is waiting to lock <0x100>, held by \"alice\" #2\n"
                         "\nEnd of dump: 3 threads, 1 deadlock\n");
}

static void on_quit(int number)
{
    (void)number;
    midden_threads_dump_later(vm.heap); /* NOLINT(bugprone-signal-handler, cert-sig30-c) */
}

PlanTest(dumps, sigquit_is_taken_only_if_free_and_is_given_back, ONE_WORKER)
{
    signal(SIGQUIT, SIG_DFL);
    vm_start("heap-size=4M, thread-dump-file=%s", scratch_file());
    vm_stop();
    CHECK(signal(SIGQUIT, on_quit) == SIG_DFL);
    vm_start("heap-size=4M, thread-dump-file=%s", scratch_file());
    CHECK_EQ(raise(SIGQUIT), 0);
    while (!strstr(scratch_text(), "End of dump"))
        nap(200);
    CHECK_CONTAINS(scratch_text(), "s: on request\n");
    vm_stop();
    CHECK(signal(SIGQUIT, SIG_DFL) == on_quit);
}

PlanTest(dumps, the_last_shows_who_is_attached_at_the_end, ONE_WORKER)
{
    struct midden_error error;
    vm_start("heap-size=4M, thread-dump-file=%s", scratch_file());
    vm_stop();
    CHECK_CONTAINS(scratch_text(), "s: end of run\n\nEnd of dump: 0 threads, 0 deadlocks\n");

    vm_start("heap-size=4M, thread-dump-file=%s", scratch_file());
    enter("exit");
    CHECK(midden_heap_close_outputs(vm.heap, NULL));
    CHECK(!midden_threads_dump(vm.heap, "late", &error));
    CHECK_CONTAINS(error.message, "closed");
    vm_stop();
    CHECK_CONTAINS(scratch_text(), "s: end of run\n\n\"thread-1\" #1 running\n    at exit\n");
    CHECK_EQ(count_in(scratch_text(), "End of dump"), 1);
}

PlanTest(dumps, a_deep_stack_is_cut_but_keeps_its_locks, ONE_WORKER)
{
    vm_start("heap-size=4M, thread-dump-file=%s", scratch_file());
    enter("first");
    enter("holder");
    midden_lock_acquired(vm.mutator, (void *)0x100);
    for (int i = 0; i < 1256; i++)
        enter("deep");
    dump("line\nbreak");
    CHECK_CONTAINS(scratch_text(), "s: line?break\n");
    CHECK_EQ(count_in(scratch_text(), "at deep"), 256);
    CHECK_CONTAINS(scratch_text(), "    ... 1000 frames\n    at holder\n    - locked <0x100>\n"
                                   "    ... 1 frame\n\n");
}

/* It goes on changing its record, and comes to no safepoint until it may. */
static void straggle(size_t index)
{
    midden_thread_name(vm.mutator, "straggler");
    enter("outer");
    midden_lock_acquired(vm.mutator, (void *)0x100);
    enter("spin");
    flag_set(&is_ready[index]);
    while (!__atomic_load_n(&may_go, __ATOMIC_ACQUIRE)) {
        enter("spin");
        leave();
        usleep(50);
    }
}

static char last_report[1024];

static void on_slow_safepoint(const char *report, void *count)
{
    snprintf(last_report, sizeof last_report, "%s", report);
    if (++*(int *)count == 2)
        flag_set(&may_go);
}

PlanTest(dumps, the_watchdog_names_a_thread_that_has_not_stopped, COLLECTS)
{
    static int reports;
    vm_start("heap-size=4M, safepoint-timeout=1, thread-dump-file=%s", scratch_file());
    midden_heap_on_slow_safepoint(vm.heap, on_slow_safepoint, &reports);
    struct crew *crew = crew_start(1, straggle);
    flag_await(&is_ready[0]);
    collect(MIDDEN_COLLECT_FULL);
    crew_join(crew);
    CHECK_GE(reports, 2);
    CHECK_EQ(count_in(scratch_text(), "Slow safepoint at "), reports);
    CHECK_CONTAINS(scratch_text(), last_report);
    CHECK_CONTAINS(scratch_text(),
                   " ms for 1 thread\n\"straggler\" #2 running, not at a safepoint");
    CHECK_CONTAINS(scratch_text(), " frames deep, with 1 lock\n    at spin\n");
    CHECK(!strstr(scratch_text(), "thread-1"));

    reports = 0;
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(reports, 0);
}

PlanTest(dumps, one_is_written_though_a_thread_never_stops, FEW_PLANS)
{
    vm_start("heap-size=4M, thread-dump-file=%s", scratch_file());
    struct crew *crew = crew_start(1, straggle);
    flag_await(&is_ready[0]);
    dump("stuck");
    CHECK_CONTAINS(scratch_text(), "\"thread-1\" #1 running\n");
    CHECK_CONTAINS(scratch_text(), "\"straggler\" #2 running, not at a safepoint");
    flag_set(&may_go);
    collect(MIDDEN_COLLECT_FULL);
    crew_join(crew);
}

static void straggle_until_dumped(size_t index)
{
    flag_set(&is_ready[index]);
    scratch_await("Slow safepoint");
    CHECK_EQ(raise(SIGQUIT), 0);
    scratch_await("End of dump");
}

PlanTest(dumps, one_is_written_while_a_pause_is_stuck, FEW_PLANS)
{
    vm_start("heap-size=4M, safepoint-timeout=1, thread-dump-file=%s", scratch_file());
    struct crew *crew = crew_start(1, straggle_until_dumped);
    flag_await(&is_ready[0]);
    enter("collector");
    collect(MIDDEN_COLLECT_FULL);
    crew_join(crew);
    CHECK_CONTAINS(scratch_text(), "SIGQUIT\n\n\"thread-1\" #1 running\n    at collector\n\n"
                                   "\"thread-2\" #2 running, not at a safepoint");
}

PlanTest(dumps, a_profile_that_lacks_a_thread_is_an_error, FEW_PLANS)
{
    struct midden_error error;
    vm_start("heap-size=4M, profile-file=%s", scratch_file());
    struct crew *crew = crew_start(1, straggle);
    flag_await(&is_ready[0]);
    CHECK(!midden_heap_close_outputs(vm.heap, &error));
    CHECK_CONTAINS(error.message, "lacks a thread");
    CHECK_CONTAINS(scratch_text(), "thread-1 ");
    flag_set(&may_go);
    crew_join(crew);
}

PlanTest(dumps, a_full_disk_is_an_error, ONE_WORKER)
{
    struct midden_error error;
    vm_start("heap-size=4M, thread-dump-file=/dev/full");
    CHECK(!midden_threads_dump(vm.heap, "now", &error));
    CHECK_CONTAINS(error.message, "thread-dump-file: cannot write /dev/full: No space left");
    CHECK(!midden_heap_close_outputs(vm.heap, NULL));
    vm_stop();

    vm_start("heap-size=4M, profile-file=/dev/full, profile-metric=allocated");
    leaf(1);
    CHECK(!midden_heap_close_outputs(vm.heap, &error));
    CHECK_CONTAINS(error.message, "profile-file: cannot write /dev/full: No space left");
}

PlanTest(dumps, bad_settings_fail_the_heap_and_say_why, ONE_WORKER)
{
    static const char *const cases[][2] = {
        {"profile-file=/no/such/file", "option profile-file: cannot write /no/such/file"},
        {"thread-dump-file=/no/such/file", "option thread-dump-file: cannot write /no/such/file"},
        {"hooks=profile, profile-time=off, profile-metric=cpu", "\"cpu\" is not gathered"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct midden_error error;
        struct midden_options *options = vm_options(cases[i][0]);
        CHECK(!gc_create(options, &error));
        CHECK_CONTAINS(error.message, cases[i][1]);
        midden_options_destroy(options);
    }
}

PlanTest(dumps, a_forked_child_has_its_own_threads_and_leaves_the_file_alone,
         WITHOUT_TSAN | ONE_WORKER)
{
    signal(SIGQUIT, SIG_DFL);
    vm_start("heap-size=8M, hooks=profile, profile-sample=64, thread-dump-file=%s", scratch_file());
    struct crew *crew = crew_start(1, embrace);
    flag_await(&is_ready[0]);
    churn(KIB);
    midden_fork_prepare(vm.mutator);
    pid_t child = child_fork();
    if (child == 0) {
        midden_fork_child(vm.mutator);
        shake();
        struct midden_threads *threads = midden_threads_take(vm.heap, NULL);
        CHECK(threads && midden_threads_at(threads, 0) && !midden_threads_at(threads, 1));
        CHECK_GT(profile_take()->total[MIDDEN_METRIC_ALLOCATED], 512 * KIB);
        CHECK(!midden_threads_dump(vm.heap, "child", NULL));
        CHECK(signal(SIGQUIT, SIG_DFL) == SIG_DFL);
        vm_stop();
        _exit(0);
    }
    midden_fork_parent(vm.mutator);
    CHECK_EQ(child_wait(child), 0);
    CHECK_EQ(strlen(scratch_text()), 0);
    dump("parent");
    CHECK_CONTAINS(scratch_text(), "End of dump: 2 threads");
    flag_set(&may_go);
    crew_join(crew);
}
