/* Each kind of root and of reference keeps its object alive, and follows it when it moves. */
#include "../support/graphs.h"
#include "../support/process.h"

#include <setjmp.h>
#include <stdlib.h>

/* A weak slot that tells whether `*root`'s object is alive. */
static void watch(const value *root)
{
    vm.roots[VM_ROOTS - 1] = MAKE(.kind = WEAK, .slots = 1);
    store(vm.roots[VM_ROOTS - 1], 0, *root);
}

static void check_watched_object_dies(void)
{
    collect(MIDDEN_COLLECT_FULL);
    if (has(PRECISE))
        CHECK_EQ(load_weak(vm.roots[VM_ROOTS - 1], 0), traits.cleared);
}

PlanTest(roots, cycles_and_sharing_keep_their_shape, ANY)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.slots = 3, .id = 1);
    vm.roots[1] = STORE_NEW(&vm.roots[0], 0, .slots = 1, .id = 2);
    store(vm.roots[0], 1, vm.roots[1]);
    store(vm.roots[0], 2, vm.roots[0]);
    store(vm.roots[1], 0, vm.roots[0]);
    watch(&vm.roots[0]);
    shake();
    CHECK_OBJECT(vm.roots[0], 1);
    CHECK_OBJECT(vm.roots[1], 2);
    CHECK_EQ(load(vm.roots[0], 0), vm.roots[1]);
    CHECK_EQ(load(vm.roots[0], 1), vm.roots[1]);
    CHECK_EQ(load(vm.roots[0], 2), vm.roots[0]);
    CHECK_EQ(load(vm.roots[1], 0), vm.roots[0]);
    vm.roots[0] = vm.roots[1] = 0;
    check_watched_object_dies();
}

PlanTest(roots, a_full_collection_marks_what_is_live_and_no_more, PRECISE | ONE_WORKER)
{
    vm_start("heap-size=8M");
    list_grow(&vm.roots[0], 1000, 48);
    list_grow(&vm.roots[1], 1000, 48);
    collect(MIDDEN_COLLECT_FULL);
    vm.roots[1] = 0;
    struct midden_stats before = stats();
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(stats().marked_objects - before.marked_objects, 1000);
    CHECK_EQ(stats().marked_bytes - before.marked_bytes, 48000);
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(stats().used_bytes, 0);
}

PlanTest(roots, tagged_pointers_keep_their_tags, ANY)
{
    vm_start("heap-size=8M");
    vm.roots[4] = MAKE(.kind = ARRAY, .slots = 4);
    vm.roots[5] = MAKE(.kind = WEAK, .slots = 4);
    vm.roots[6] = MAKE(.slots = 4);
    for (size_t i = 0; i < 4; i++) {
        vm.roots[i] = leaf(i) | 2 * i;
        for (size_t holder = 4; holder <= 6; holder++)
            store(vm.roots[holder], i, address_of(vm.roots[i]) | (6 - 2 * i));
    }
    shake();
    for (size_t i = 0; i < 4; i++) {
        CHECK_OBJECT(vm.roots[i], i);
        CHECK_EQ(vm.roots[i] & TAG_MASK, 2 * i);
        for (size_t holder = 4; holder <= 6; holder++)
            CHECK_EQ(load_weak(vm.roots[holder], i), address_of(vm.roots[i]) | (6 - 2 * i));
    }
}

PlanTest(roots, an_immediate_that_looks_like_an_address_is_left_alone, ANY)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = MIXED, .slots = MIXED_SLOTS);
    vm.roots[1] = leaf(1);
    watch(&vm.roots[1]);
    value lookalike = vm.roots[1] |= 1;
    store(vm.roots[0], 2, lookalike);
    store(vm.roots[0], 3, lookalike);
    check_watched_object_dies();
    shake();
    CHECK_EQ(vm.roots[1], lookalike);
    CHECK_EQ(load_weak(vm.roots[0], 2), lookalike);
    CHECK_EQ(load(vm.roots[0], 3), lookalike);
}

PlanTest(roots, an_address_outside_the_heap_is_never_followed_or_cleared, ANY)
{
    static const value in_data[2];
    const value outside[] = {(value)in_data, (value)in_data | 4, (value)&outside, 4096,
                             ~(value)TAG_MASK};
    vm_start("heap-size=8M");
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        vm.roots[i] = MAKE(.kind = MIXED, .slots = MIXED_SLOTS);
        vm.roots[8 + i] = outside[i];
        for (size_t slot = 0; slot < MIXED_SLOTS; slot++)
            store(vm.roots[i], slot, outside[i]);
    }
    shake();
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        CHECK_EQ(vm.roots[8 + i], outside[i]);
        for (size_t slot = 0; slot < MIXED_SLOTS; slot++)
            CHECK_EQ(load_weak(vm.roots[i], slot), outside[i]);
    }
}

static void descend(unsigned depth, jmp_buf *escape)
{
    value slots[2] = {0, immediate(depth)};
    struct midden_frame frame;
    gc_frame_push(vm.mutator, &frame, slots, 2);
    slots[0] = leaf(depth);
    if (depth) {
        descend(depth - 1, escape);
    } else if (escape) {
        watch(&slots[0]);
        longjmp(*escape, 1);
    } else {
        shake();
    }
    CHECK_OBJECT(slots[0], depth);
    CHECK_EQ(slots[1], immediate(depth));
    gc_frame_pop(vm.mutator, &frame);
}

PlanTest(roots, nested_frames_are_roots, ANY)
{
    vm_start("heap-size=8M");
    descend(500, NULL);
    CHECK(!vm.mutator->frames);
}

PlanTest(roots, popping_a_frame_drops_those_that_a_longjmp_skipped, ANY)
{
    static jmp_buf escape;
    static struct midden_frame outer;
    vm_start("heap-size=8M");
    gc_frame_push(vm.mutator, &outer, NULL, 0);
    if (!setjmp(escape))
        descend(10, &escape);
    gc_frame_pop(vm.mutator, &outer);
    CHECK(!vm.mutator->frames);
    check_watched_object_dies();
}

static value globals[3000];

static void fill_globals_and_check_them(void)
{
    for (size_t i = 0; i < COUNT_OF(globals); i++)
        globals[i] = leaf(i);
    watch(&globals[0]);
    shake();
    for (size_t i = 0; i < COUNT_OF(globals); i++)
        CHECK_OBJECT(globals[i], i);
}

static void visit_globals(struct midden_root_visitor *visitor, void *slots)
{
    midden_visit_roots(visitor, slots, 1);
    midden_visit_roots(visitor, NULL, 0);
    midden_visit_roots(visitor, (value *)slots + 1, COUNT_OF(globals) - 1);
}

PlanTest(roots, a_global_range_is_a_root_until_it_is_removed, ANY)
{
    vm_start("heap-size=8M");
    CHECK(midden_roots_add(vm.mutator, globals, COUNT_OF(globals)));
    fill_globals_and_check_them();
    midden_roots_remove(vm.mutator, globals);
    check_watched_object_dies();
}

PlanTest(roots, the_global_callback_reports_roots_until_it_is_removed, ANY)
{
    vm_start("heap-size=8M");
    midden_roots_set_callback(vm.mutator, visit_globals, globals);
    fill_globals_and_check_them();
    midden_roots_set_callback(vm.mutator, NULL, NULL);
    check_watched_object_dies();
}

PlanTest(roots, a_slot_that_is_reported_twice_is_moved_once, ANY)
{
    vm_start("heap-size=8M");
    CHECK(midden_roots_add(vm.mutator, globals, COUNT_OF(globals)));
    midden_roots_set_callback(vm.mutator, visit_globals, globals);
    churn(64 * KIB);
    fill_globals_and_check_them();
    CHECK_EQ(load_weak(vm.roots[VM_ROOTS - 1], 0), globals[0]);
}

static struct midden_handle *handles[5000];

static void create_missing_handles(size_t thread)
{
    (void)thread;
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        if (!handles[i])
            handles[i] = midden_handle_create(vm.mutator, (void *)(leaf(i) | 2));
        CHECK(handles[i]);
    }
}

PlanTest(roots, handles_outlive_their_thread_and_last_until_destroyed, ANY)
{
    vm_start("heap-size=8M");
    for (size_t round = 0; round < 2; round++) {
        crew_run(1, create_missing_handles);
        shake();
        for (size_t i = 0; i < COUNT_OF(handles); i++) {
            CHECK_OBJECT((value)handles[i]->value, i);
            CHECK_EQ((value)handles[i]->value & TAG_MASK, 2);
        }
        vm.roots[0] = (value)handles[0]->value;
        watch(&vm.roots[0]);
        vm.roots[0] = 0;
        for (size_t i = 0; i < COUNT_OF(handles); i += 3) {
            midden_handle_destroy(vm.mutator, handles[i]);
            handles[i] = NULL;
        }
        check_watched_object_dies();
    }
}

static int compare_words(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static size_t count_distinct(uint64_t *words, size_t count)
{
    qsort(words, count, sizeof *words, compare_words);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        distinct += words[i] != words[i - 1];
    return distinct;
}

PlanTest(identity_hash, stays_the_same_wherever_the_object_moves, ANY)
{
    enum { COUNT = 3000 };
    static uint64_t hashes[COUNT];
    vm_start("heap-size=16M");
    vm.roots[0] = MAKE(.kind = ARRAY, .slots = COUNT);
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = round; i < COUNT; i += 1 + round) {
            midden_identity_hash(vm.mutator, object_of(leaf(0)));
            value object = STORE_NEW(&vm.roots[0], i, .id = i, .data_bytes = i % 500 ? 8 : 40000);
            hashes[i] = midden_identity_hash(vm.mutator, object_of(object));
            CHECK_NE(hashes[i], 0);
        }
        shake();
        for (size_t i = 0; i < COUNT; i++)
            CHECK_EQ(midden_identity_hash(vm.mutator, object_of(load(vm.roots[0], i))), hashes[i]);
    }
    leaves_check(vm.roots[0]);
    CHECK_GT(count_distinct(hashes, COUNT), COUNT * 99 / 100);
}

PlanTest(identity_hash, is_forgotten_with_its_object, PRECISE)
{
    vm_start("heap-size=4M, verify=off");
    size_t early_bytes = 0;
    for (size_t round = 0; round < 30; round++) {
        for (size_t i = 0; i < 5000; i++)
            CHECK_NE(midden_identity_hash(vm.mutator, object_of(leaf(i))), 0);
        collect(MIDDEN_COLLECT_FULL);
        if (round == 2)
            early_bytes = stats().metadata_bytes;
    }
    CHECK_LE(stats().metadata_bytes, early_bytes + 512 * KIB);
    CHECK_EQ(stats().used_bytes, 0);
}
