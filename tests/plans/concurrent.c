/* Concurrent marking. A cycle cannot end without a safepoint, so whatever a test does straight
 * after starting one is done while marking is on. */
#include "../support/graphs.h"
#include "../support/process.h"
#include "../support/spans.h"

#include <sched.h>

enum { ROUNDS = 4, DETOUR_CELLS = 50000 };

/* Not a root: the marker reaches it only at the end of a long list. */
static value far;

static void start_with_a_far_object(enum kind kind, size_t slots)
{
    vm_start("heap-size=32M");
    far = vm.roots[0] = MAKE(.kind = kind, .slots = slots, .flags = traits.non_moving);
    list_grow(&vm.roots[0], DETOUR_CELLS, MIN_CELL_BYTES);
}

static void begin_cycle(void)
{
    midden_collection_wait(vm.mutator);
    marker_hold();
    collect(MIDDEN_COLLECT_CONCURRENT);
    CHECK_EQ(vm.mutator->marking != 0, has(CONCURRENT));
    marker_release();
}

static void hold_a_tree_weakly(void)
{
    store(far, 0, vm.roots[2] = tree_make(4));
    make_old();
    vm.roots[2] = 0;
}

static void end_cycle(void)
{
    midden_collection_wait(vm.mutator);
    CHECK(!vm.mutator->marking);
    CHECK_EQ(stats().concurrent_failures, 0);
    churn(512 * KIB);
}

PlanTest(concurrent, a_cycle_has_two_pauses_around_its_marking, CONCURRENT)
{
    start_with_a_far_object(RECORD, 1);
    spans_start();
    begin_cycle();
    spans_stop();
    CHECK_EQ(stats().concurrent_collections, 1);
    CHECK_EQ(old_collections(), 1);
    /* With generations, a young collection comes just before each. */
    size_t young = has(GENERATIONAL);
    CHECK_EQ(stats().pauses, 2 + 2 * young);
    CHECK_EQ(spans.ended[young].type, MIDDEN_TYPE_INITIAL_MARK);
    CHECK_GE(spans_of_type(MIDDEN_TYPE_CONCURRENT_MARK), 1);
    CHECK_EQ(spans_of_type(MIDDEN_TYPE_REMARK), 1);
    CHECK_EQ(spans_of_type(MIDDEN_TYPE_CONCURRENT_SWEEP), 1);
    for (size_t i = 0; i < spans.count; i++) {
        enum midden_type type = spans.ended[i].type;
        if (young && type == MIDDEN_TYPE_YOUNG) {
            CHECK_EQ(spans.ended[i].end_ns, spans.ended[i + 1].request_ns);
            continue;
        }
        CHECK_EQ(spans.ended[i].is_pause,
                 type == MIDDEN_TYPE_INITIAL_MARK || type == MIDDEN_TYPE_REMARK);
        CHECK_EQ(spans.ended[i].epoch, 1 + young);
    }
}

PlanTest(concurrent, a_cycle_reclaims_what_was_dead_when_it_began, PRECISE)
{
    vm_start("heap-size=16M");
    list_grow(&vm.roots[0], 10000, 64);
    vm.roots[0] = MAKE(.kind = WEAK, .slots = 1);
    CHECK(midden_finalizer_add(vm.mutator, object_of(store_leaf(&vm.roots[0], 0, 3)), NULL));
    begin_cycle();
    midden_collection_wait(vm.mutator);
    CHECK_EQ(load_weak(vm.roots[0], 0), traits.cleared);
    CHECK_OBJECT((value)midden_finalizer_take(vm.mutator, NULL), 3);
    CHECK_LE(stats().used_bytes, 4 * MIDDEN_BLOCK_BYTES);
}

PlanTest(concurrent, no_kind_of_store_can_hide_an_object, CONCURRENT)
{
    start_with_a_far_object(ARRAY, 3);
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < 3; i++)
            store_leaf(&far, i, i);
        begin_cycle();
        memcpy(&vm.roots[1], slots_of(far), 3 * sizeof(value));
        store(far, 0, 0);
        gc_compare_and_swap(vm.mutator, far, 1, vm.roots[2], 0);
        gc_write_range(vm.mutator, far, 2, &(value){0}, 1);
        /* Neither a new object nor the roots are scanned again. */
        vm.roots[4] = MAKE(.slots = 3);
        for (size_t i = 0; i < 3; i++) {
            gc_write_initial(vm.mutator, vm.roots[4], i, vm.roots[1 + i]);
            vm.roots[1 + i] = 0;
        }
        end_cycle();
        leaves_check(vm.roots[4]);
    }
}

static struct midden_handle *hideout;

static void hide_and_exit(size_t thread)
{
    (void)thread;
    crew_meet();
    crew_meet();
    hideout->value = (void *)load(far, 0);
    store(far, 0, 0);
}

PlanTest(concurrent, a_thread_that_exits_hands_over_what_it_overwrote, CONCURRENT)
{
    start_with_a_far_object(RECORD, 1);
    hideout = midden_handle_create(vm.mutator, NULL);
    for (size_t round = 0; round < ROUNDS; round++) {
        store_leaf(&far, 0, round);
        struct crew *crew = crew_start(1, hide_and_exit);
        crew_meet();
        begin_cycle();
        crew_meet();
        crew_join(crew);
        end_cycle();
        CHECK_OBJECT((value)hideout->value, round);
    }
}

PlanTest(concurrent, objects_of_every_space_that_are_born_while_marking_survive, CONCURRENT)
{
    start_with_a_far_object(RECORD, 1);
    begin_cycle();
    vm.roots[1] = MAKE(.slots = 5);
    store_leaf(&vm.roots[1], 0, 0);
    STORE_NEW(&vm.roots[1], 1, .id = 1, .data_bytes = 3 * MIDDEN_LINE_BYTES);
    STORE_NEW(&vm.roots[1], 2, .id = 2, .data_bytes = 100 * KIB);
    STORE_NEW(&vm.roots[1], 3, .id = 3, .flags = traits.non_moving);
    STORE_NEW(&vm.roots[1], 4, .id = 4, .flags = traits.immortal);
    end_cycle();
    leaves_check(vm.roots[1]);
}

PlanTest(concurrent, a_weak_load_while_marking_keeps_the_target_and_its_children, CONCURRENT)
{
    start_with_a_far_object(WEAK, 1);
    for (size_t round = 0; round < ROUNDS; round++) {
        hold_a_tree_weakly();
        begin_cycle();
        vm.roots[1] = load_weak(far, 0);
        end_cycle();
        tree_check(vm.roots[1], 4);
        CHECK_EQ(load_weak(far, 0), vm.roots[1]);
    }
}

PlanTest(concurrent, ephemerons_that_are_read_while_marking_stay_whole, CONCURRENT)
{
    start_with_a_far_object(EPHEMERONS, 6);
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < 6; i++)
            vm.roots[1 + i] = store_leaf(&far, i, i);
        make_old();
        memset(&vm.roots[1], 0, 6 * sizeof(value));
        begin_cycle();
        vm.roots[1] = load_weak(far, 0);
        vm.roots[2] = load_weak(far, 3);
        end_cycle();
        CHECK_EQ(load_weak(far, 0), vm.roots[1]);
        CHECK_OBJECT(load_weak(far, 1), 1);
        CHECK_OBJECT(vm.roots[2], 3);
        if (has(PRECISE))
            CHECK_EQ(load_weak(far, 5), traits.cleared);
    }
}

PlanTest(concurrent, weak_slots_that_are_written_while_marking_never_dangle, CONCURRENT)
{
    start_with_a_far_object(WEAK, 1);
    for (size_t round = 0; round < ROUNDS; round++) {
        vm.roots[1] = store_leaf(&far, 0, round);
        vm.roots[2] = leaf(100);
        make_old();
        vm.roots[1] = 0;
        begin_cycle();
        vm.roots[3] = MAKE(.kind = MIXED, .slots = MIXED_SLOTS);
        store(vm.roots[3], 2, load_weak(far, 0));
        store(vm.roots[3], 0, vm.roots[2]);
        store_leaf(&vm.roots[3], 1, 101);
        end_cycle();
        if (load_weak(vm.roots[3], 2) != traits.cleared)
            CHECK_OBJECT(load_weak(vm.roots[3], 2), round);
        CHECK_OBJECT(load_weak(vm.roots[3], 1), 101);
    }
}

PlanTest(concurrent, what_a_failed_swap_returns_from_a_weak_slot_is_kept, CONCURRENT)
{
    start_with_a_far_object(WEAK, 1);
    for (size_t round = 0; round < ROUNDS; round++) {
        hold_a_tree_weakly();
        begin_cycle();
        vm.roots[1] = gc_compare_and_swap(vm.mutator, far, 0, immediate(1), immediate(2));
        end_cycle();
        CHECK_EQ(load_weak(far, 0), vm.roots[1]);
        tree_check(vm.roots[1], 4);
    }
}

PlanTest(concurrent, weak_slots_that_are_copied_while_marking_never_dangle, CONCURRENT)
{
    start_with_a_far_object(WEAK, 1);
    for (size_t round = 0; round < ROUNDS; round++) {
        hold_a_tree_weakly();
        begin_cycle();
        vm.roots[1] = MAKE(.kind = WEAK, .slots = 2);
        gc_write_range(vm.mutator, vm.roots[1], 0, slots_of(far), 1);
        end_cycle();
        CHECK_EQ(load_weak(vm.roots[1], 0), load_weak(far, 0));
    }
}

PlanTest(concurrent, asking_for_a_cycle_that_is_running_lets_it_finish, CONCURRENT)
{
    start_with_a_far_object(RECORD, 1);
    begin_cycle();
    while (!__atomic_load_n(&vm.mutator->stop, __ATOMIC_RELAXED))
        sched_yield();
    collect(MIDDEN_COLLECT_CONCURRENT);
    /* The first cycle has had its remark. If it was over too, a second has begun. */
    CHECK(!vm.mutator->marking || old_collections() == 1);
    end_cycle();
    CHECK_EQ(old_collections(), stats().concurrent_collections);
}

PlanTest(concurrent, a_full_collection_during_a_cycle_leaves_no_floating_garbage, PRECISE)
{
    start_with_a_far_object(RECORD, 1);
    begin_cycle();
    churn(64 * KIB);
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(stats().used_bytes, 0);
}

PlanTest(concurrent, the_pacer_starts_cycles_before_the_heap_is_full, CONCURRENT | ONE_GENERATION)
{
    vm_start("heap-size=8M, verify=off");
    list_grow(&vm.roots[0], 10000, 64);
    spans_start();
    for (size_t i = 0; i < 300; i++) {
        churn(64 * KIB);
        midden_collection_wait(vm.mutator); /* a mutator that never outruns the marker */
    }
    spans_stop();
    CHECK_GE(stats().concurrent_collections, 2);
    CHECK_EQ(stats().collections, stats().concurrent_collections);
    CHECK_EQ(spans_with_cause(MIDDEN_CAUSE_PACER), spans.count);
}

PlanTest(concurrent, the_pacer_is_in_time_for_objects_that_pack_badly, CONCURRENT | ONE_GENERATION)
{
    static const size_t sizes[] = {MIDDEN_BLOCK_BYTES / 3 + 8, MIDDEN_BLOCK_BYTES / 2 + 8};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        vm_start("heap-size=8M, verify=off");
        for (size_t done = 0; done < 64 * MIB; done += sizes[i]) {
            MAKE(.data_bytes = sizes[i] - OBJECT_PREFIX_BYTES);
            midden_collection_wait(vm.mutator);
        }
        CHECK_GT(stats().concurrent_collections, 0);
        CHECK_EQ(stats().collections, stats().concurrent_collections);
        vm_stop();
    }
}

/* Every line keeps a small survivor, so a cycle frees nothing, though most of the heap is dead. */
PlanTest(concurrent, a_fragmented_heap_is_defragmented_and_then_has_cycles_again,
         CONCURRENT | ONE_GENERATION | DEFRAGMENTS | PRECISE)
{
    /* Up to four heaps' worth of lines. Once packed, the cells take at most 3 MiB. */
    const size_t cells = MIDDEN_LINE_BYTES > 256 ? 32 * MIB / MIDDEN_LINE_BYTES : 128 * KIB;
    vm_start("heap-size=8M, verify=off");
    for (size_t i = 0; i < cells; i++) {
        CHECK(list_try_push(&vm.roots[0], MIN_CELL_BYTES));
        MAKE(.data_bytes = MIDDEN_LINE_BYTES - MIN_CELL_BYTES - OBJECT_PREFIX_BYTES);
    }
    CHECK_EQ(list_length(vm.roots[0]), cells);
    CHECK_LT(stats().defrag_collections, 80); /* each must gain more than a few blocks */
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_FULL);
    uint64_t cycles = stats().concurrent_collections;
    for (size_t i = 0; i < 300; i++) {
        churn(64 * KIB);
        midden_collection_wait(vm.mutator);
    }
    CHECK_GT(stats().concurrent_collections, cycles);
}

PlanTest(concurrent, a_mutator_that_outruns_the_cycle_forces_a_fallback_that_says_so,
         CONCURRENT | PRECISE)
{
    start_with_a_far_object(RECORD, 1);
    list_grow(&vm.roots[0], 4 * (size_t)DETOUR_CELLS, MIN_CELL_BYTES);
    spans_start();
    /* Each big object is live when the cycle begins, so only a fallback can make room for the
     * next. The marker may finish first, so this goes on until it has not. */
    for (size_t round = 0; round < 2 * (size_t)ROUNDS || !stats().concurrent_failures; round++) {
        CHECK_LT(round, 1000);
        vm.roots[1] = 0;
        void *memory = gc_allocate_with(vm.mutator, 16 * MIB, traits.pointer_free, 0);
        CHECK(memory);
        ((value *)memory)[traits.header_word] = header_make(RECORD, 0, 16 * MIB);
        vm.roots[1] = (value)memory;
        keep_for_a_trace(vm.roots[1]);
        begin_cycle();
    }
    spans_stop();
    CHECK_GE(spans_with_cause(MIDDEN_CAUSE_CONCURRENT_MODE_FAILURE), stats().concurrent_failures);
    CHECK_EQ(list_length(vm.roots[0]), 5 * DETOUR_CELLS + 1);
}

PlanTest(concurrent, a_full_collection_may_come_at_any_moment_of_a_cycle, CONCURRENT)
{
    vm_start("heap-size=16M");
    vm.roots[0] = tree_make(10);
    for (size_t round = 0; round < 100; round++) {
        collect(MIDDEN_COLLECT_CONCURRENT);
        churn(round % 10 * KIB);
        collect(MIDDEN_COLLECT_FULL);
    }
    tree_check(vm.roots[0], 10);
}
