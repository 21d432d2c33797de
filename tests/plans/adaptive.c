/* The nursery's growth, and pretenuring. */
#include "../support/graphs.h"

#define NEEDS (GENERATIONAL | STOPS_THE_WORLD | PRECISE)
#define SMALL_NURSERY "heap-size=8M, nursery-size=128K, tenure-age=1, "

enum { QUEUE = 4096, DATA_BYTES = 232 };

static bool is_on(const char *option)
{
    char text[8];
    CHECK(midden_options_get(midden_heap_options(vm.heap), option, text, sizeof text));
    return strcmp(text, "on") == 0;
}

static void start_with(const char *shortcut, const char *others)
{
    vm_start("%s%s=on", others, shortcut);
    if (!is_on(shortcut))
        check_skip("the plan has no such shortcut");
}

/* Each object lives for 1 MiB of allocation, and only an old array refers to it. */
static void pass_through_a_queue(size_t bytes)
{
    size_t count = bytes / (OBJECT_PREFIX_BYTES + DATA_BYTES) / QUEUE * QUEUE;
    if (!vm.roots[0])
        vm.roots[0] = MAKE(.kind = ARRAY, .slots = QUEUE);
    for (size_t id = 0; id < count; id++) {
        if (id >= QUEUE)
            CHECK_OBJECT(load(vm.roots[0], id % QUEUE), id - QUEUE);
        STORE_NEW(&vm.roots[0], id % QUEUE, .id = id, .data_bytes = DATA_BYTES);
    }
}

static uint64_t young_collections_in_churn(size_t bytes)
{
    uint64_t before = stats().young_collections;
    churn(bytes);
    return stats().young_collections - before;
}

PlanTest(adaptive, a_given_nursery_size_turns_the_shortcuts_off, NEEDS | ONE_WORKER)
{
    vm_start(SMALL_NURSERY);
    CHECK(!is_on("nursery-growth") && !is_on("pretenure"));
    pass_through_a_queue(12 * MIB);
    CHECK_GT(stats().young_collections, 40);
    CHECK(figure("grown_nursery_bytes") == 0 || figure("grown_nursery_bytes") == MIDDEN_ABSENT);
    CHECK(figure("pretenured_bytes") == 0 || figure("pretenured_bytes") == MIDDEN_ABSENT);
}

PlanTest(adaptive, a_nursery_grows_while_many_survive_and_then_shrinks, NEEDS | ONE_WORKER)
{
    start_with("nursery-growth", SMALL_NURSERY);
    pass_through_a_queue(12 * MIB);
    CHECK_LT(stats().young_collections, 20);
    CHECK_GT(figure("grown_nursery_bytes"), 4 * MIB);
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_FULL);
    churn(16 * MIB);
    CHECK_GE(young_collections_in_churn(MIB), 6);
}

PlanTest(adaptive, nothing_is_pretenured_if_mature_allocation_is_forbidden,
         NEEDS | AGES | ONE_WORKER)
{
    vm_start("heap-size=8M, allocate-mature=never, pretenure=on");
    pass_through_a_queue(24 * MIB);
    CHECK(!is_on("pretenure"));
    CHECK_EQ(figure("mature_allocated_bytes"), 0);
}

PlanTest(adaptive, pretenuring_starts_once_a_full_collection_finds_the_promoted_dead,
         NEEDS | ONE_WORKER)
{
    start_with("pretenure", SMALL_NURSERY);
    pass_through_a_queue(MIB);
    for (size_t id = 0; old_collections() == 0; id++)
        STORE_NEW(&vm.roots[0], id % QUEUE, .id = id, .data_bytes = DATA_BYTES);
    uint64_t young = stats().young_collections;
    pass_through_a_queue(4 * MIB);
    CHECK_EQ(stats().young_collections, young);
}

PlanTest(adaptive, live_data_that_only_grow_start_no_pretenuring, NEEDS | ONE_WORKER)
{
    start_with("pretenure", SMALL_NURSERY);
    while (old_collections() == 0)
        list_grow(&vm.roots[1], 64, 256);
    CHECK_GE(young_collections_in_churn(MIB), 6);
    CHECK_EQ(figure("pretenured_bytes"), 0);
}

static void store_into_an_old_object(void)
{
    STORE_NEW(&vm.roots[0], 0, .id = 7, .data_bytes = 16);
}

static void start_pretenuring(void)
{
    start_with("pretenure", SMALL_NURSERY);
    pass_through_a_queue(24 * MIB);
    CHECK_GT(figure("pretenured_bytes"), 4 * MIB);
    for (uint64_t young = SIZE_MAX; young != stats().young_collections;) {
        young = stats().young_collections;
        pass_through_a_queue(MIB);
    }
}

PlanTest(adaptive, a_trial_after_a_loss_promotes_in_place, NEEDS | AGES | ONE_WORKER)
{
    start_pretenuring();
    struct midden_stats before = stats();
    for (int turn = 0; stats().young_collections == before.young_collections; turn++) {
        CHECK_LT(turn, 17 * 8);
        pass_through_a_queue(MIB);
    }
    CHECK_GT(stats().promoted_bytes, before.promoted_bytes);
    CHECK_EQ(stats().copied_bytes, before.copied_bytes);
}

PlanTest(adaptive, pretenuring_ends_when_young_objects_die_again, NEEDS | ONE_WORKER)
{
    start_pretenuring();
    for (int turn = 0; young_collections_in_churn(MIB) < 6; turn++)
        CHECK_LT(turn, 17 * 8);
    /* The barrier is back. */
    store_into_an_old_object();
    churn(MIB);
    CHECK_OBJECT(load(vm.roots[0], 0), 7);
}

PlanTest(adaptive, a_young_collection_on_request_is_full_once_while_the_barrier_rests, NEEDS)
{
    start_pretenuring();
    uint64_t old = old_collections();
    store_into_an_old_object();
    collect(MIDDEN_COLLECT_YOUNG);
    CHECK_EQ(old_collections(), old + 1);
    uint64_t pretenured_bytes = figure("pretenured_bytes");
    churn(MIB);
    CHECK_OBJECT(load(vm.roots[0], 0), 7);
    pass_through_a_queue(16 * MIB);
    CHECK_EQ(figure("pretenured_bytes"), pretenured_bytes);
}
