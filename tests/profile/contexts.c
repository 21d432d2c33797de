/* The shape of the profile: contexts, recursion, requests, names, limits, and the file. */
#include "support.h"

#include <stdio.h>

static void call(const char *method, size_t leaves)
{
    enter(method);
    while (leaves-- > 0)
        leaf(0);
    leave();
}

PlanTest(contexts, a_method_is_charged_apart_for_each_chain_of_callers, ONE_WORKER)
{
    profiling_start("");
    for (int i = 0; i < 1000; i++) {
        enter("a");
        leaf(0);
        call("shared", 2);
        leave();
        enter("b");
        call("shared", 1);
        call("shared", 0);
        leave();
    }
    profile_take();
    CHECK_EQ(context_count(), 6);
    CHECK_EQ(SELF("main;a;shared", CALLS), 1000);
    CHECK_EQ(SELF("main;b;shared", CALLS), 2000);
    CHECK_EQ(SELF("main;a", ALLOCATED), 32000);
    CHECK_EQ(TOTAL("main;a", ALLOCATED), 96000);
    CHECK_EQ(SELF("main;b", ALLOCATED), 0);
    CHECK_EQ(SELF("main;b;shared", ALLOCATED), 32000);
    CHECK(context_at("main;b;shared")->caller == context_at("main;b"));
}

PlanTest(contexts, recursion_folds_but_reuse_of_a_method_does_not, ONE_WORKER)
{
    static const char *const chain[] = {"main", "map", "f", "map", "g"};
    profiling_start("");
    for (int i = 0; i < 20000; i++)
        enter(i < 10000 ? "down" : i % 2 ? "odd" : "even");
    midden_call_unwind(vm.mutator, 0);
    for (size_t i = 0; i < COUNT_OF(chain); i++)
        enter(chain[i]);
    profile_take();
    CHECK_EQ(SELF("main;down", CALLS), 10000);
    CHECK_EQ(TOTAL("main;down;even", CALLS), 10000);
    CHECK_EQ(SELF("main;down;even;odd", CALLS), 5000);
    CHECK_EQ(SELF("main;main;map;f;map;g", CALLS), 1);
    CHECK_EQ(context_count(), 2 + 4 + 5);
}

PlanTest(contexts, a_request_tags_all_that_it_calls, ONE_WORKER)
{
    profiling_start("");
    enter("serve");
    enter("handle");
    for (int i = 0; i < 3; i++) {
        midden_call_enter_request(vm.mutator, label(i ? "GET" : "PUT"));
        enter("serve");
        call("handle", 1);
        midden_call_unwind(vm.mutator, 2);
    }
    profile_take();
    const struct midden_context *get = context_at("main;serve;handle;[request GET];serve;handle");
    CHECK(!strcmp(get->request, "GET") && !get->is_request && get->caller->caller->is_request);
    CHECK_EQ(get->self[MIDDEN_METRIC_ALLOCATED], 64);
    CHECK_EQ(TOTAL("main;serve;handle;[request PUT]", ALLOCATED), 32);
    CHECK(!context_at("main;serve;handle")->request);
}

PlanTest(contexts, what_has_no_room_goes_to_other_and_the_totals_stay_exact, ONE_WORKER)
{
    profiling_start("profile-contexts=10");
    for (int i = 0; i < 100; i++) {
        char name[16];
        snprintf(name, sizeof name, "m%d", i);
        call(name, 1);
    }
    call("m0", 1);
    profile_take();
    CHECK_EQ(context_count(), 12);
    CHECK_EQ(SELF("main;m0", CALLS), 2);
    CHECK_EQ(SELF("[other]", CALLS), 91);
    CHECK_EQ(TOTAL("", ALLOCATED), 101 * 32);
    vm_stop();

    profiling_start("");
    for (int i = 0; i < 1000; i++) {
        char name[16];
        snprintf(name, sizeof name, "m%d", i);
        enter(name);
    }
    CHECK_EQ(profile_take()->total[MIDDEN_METRIC_CALLS], 1000);
    CHECK_EQ(context_count(), 1 + 512 + 1);
}

PlanTest(contexts, a_reset_forgets_the_past_but_not_the_open_frames, ONE_WORKER)
{
    profiling_start("profile-sample=8");
    call("before", 3);
    enter("open");
    vm.roots[0] = leaf(0);
    midden_profile_reset(vm.heap);
    call("after", 2);
    collect(MIDDEN_COLLECT_FULL);
    profile_take();
    CHECK(!context_find("main;before"));
    CHECK_EQ(SELF("main;open;after", ALLOCATED), 64);
    CHECK_EQ(TOTAL("", ALLOCATED), 64);
    CHECK_EQ(TOTAL("", CALLS), 1);
    if (has(COLLECTS))
        CHECK_EQ(SELF("main;open", SURVIVED), 0);

    midden_profile_stop(vm.heap);
    uint64_t wall_ns = profile_take()->total[MIDDEN_METRIC_WALL];
    leave();
    for (int i = 0; i < 300; i++)
        enter("stopped");
    leaf(0);
    CHECK_EQ(profile_take()->total[MIDDEN_METRIC_WALL], wall_ns);
    CHECK_EQ(TOTAL("", ALLOCATED), 64);

    midden_profile_reset(vm.heap);
    leaf(0);
    midden_call_unwind(vm.mutator, 0);
    profile_take();
    CHECK_EQ(SELF("main;stopped", ALLOCATED), 32);
}

static void work_as_one_of_two_kinds(size_t index)
{
    midden_thread_name(vm.mutator, index % 2 ? "odd" : "even");
    call("work", 1);
    crew_meet();
}

PlanTest(contexts, each_name_of_a_thread_has_a_tree_that_outlasts_it, ONE_WORKER)
{
    profiling_start("");
    struct crew *crew = crew_start(5, work_as_one_of_two_kinds);
    crew_meet();
    crew_join(crew);
    enter("f");
    leaf(0);
    midden_thread_name(vm.mutator, "renamed");
    call("g", 2);
    profile_take();
    CHECK_EQ(SELF("even;work", CALLS), 3);
    CHECK_EQ(SELF("odd;work", ALLOCATED), 64);
    CHECK_EQ(TOTAL("main;f", ALLOCATED), 32);
    CHECK_EQ(SELF("renamed;f;g", ALLOCATED), 64);
    CHECK(!context_find("thread-1") && !context_find("thread-2"));
}

PlanTest(contexts, the_file_has_a_clean_line_for_each_context_with_a_cost, ONE_WORKER)
{
    char long_name[400] = "";
    for (size_t i = 0; i < 150; i++)
        memcpy(long_name + 2 * i, "\xc3\xa9", 3);
    vm_start("heap-size=4M, profile-time=off, profile-file=%s", scratch_file());
    CHECK_EQ(label("a"), label("a"));
    CHECK_NE(label("a"), label("b"));
    midden_call_enter_request(vm.mutator, label("GET /"));
    call("a;b\nc", 2);
    call("", 1);
    call("idle", 0);
    call(long_name, 1);
    vm_stop();
    char expected[512];
    snprintf(expected, sizeof expected,
             "thread-1;[request GET /];a:b?c 64\n"
             "thread-1;[request GET /];[unknown] 32\n"
             "thread-1;[request GET /];%.254s 32\n",
             long_name);
    CHECK_THAT(strcmp(scratch_text(), expected) == 0, "%s", scratch_text());
}

PlanTest(contexts, each_metric_is_chosen_by_its_label, COLLECTS | ONE_WORKER)
{
    const char *name;
    for (enum midden_metric metric = 0; (name = midden_metric_label(metric)); metric++) {
        vm_start("heap-size=4M, profile-sample=8, profile-metric=%s, profile-file=%s", name,
                 scratch_file());
        enter("f");
        vm.roots[0] = leaf(0);
        leaf(1);
        collect(MIDDEN_COLLECT_FULL);
        midden_profile_stop(vm.heap);
        profile_take();
        char line[64];
        unsigned long long cost = context_at("thread-1;f")->self[metric];
        snprintf(line, sizeof line, cost ? "thread-1;f %llu\n" : "thread-1;f", cost);
        vm_stop();
        CHECK_EQ(count_in(scratch_text(), line), cost > 0);
    }
}
