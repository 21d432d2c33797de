/* What workers and mutators share: roots, tables, blocks; and what a record says of that. */
/* First, since its parameters would shadow the suite's type `value`. */
#include <midden/kit/space.h>

#include "../support/graphs.h"
#include "../support/process.h"

#include <sched.h>
#include <stdlib.h>

enum { OBJECTS = 3000, HOLDERS = 5, FRAME_SLOTS = 50 };

static value shared[OBJECTS];

static void hold_in_frames(size_t thread)
{
    value *slots = malloc(sizeof shared);
    struct midden_frame frames[OBJECTS / FRAME_SLOTS];
    (void)thread;
    CHECK(slots);
    memcpy(slots, shared, sizeof shared);
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        gc_frame_push(vm.mutator, &frames[i], slots + i * FRAME_SLOTS, FRAME_SLOTS);
    crew_meet();
    crew_meet();
    CHECK(memcmp(slots, shared, sizeof shared) == 0);
    for (size_t i = COUNT_OF(frames); i-- > 0;)
        gc_frame_pop(vm.mutator, &frames[i]);
    free(slots);
}

static pthread_t collector;

static void report_twice(struct midden_root_visitor *visitor, void *data)
{
    (void)data;
    CHECK(has(CONCURRENT) || pthread_equal(pthread_self(), collector));
    midden_visit_roots(visitor, shared, OBJECTS);
    midden_visit_roots(visitor, shared, OBJECTS);
}

PlanTest(sharing, roots_that_many_workers_reach_agree_on_one_copy, PRECISE)
{
    vm_start("heap-size=8M, defrag-trigger=always");
    collector = pthread_self();
    midden_roots_set_callback(vm.mutator, report_twice, NULL);
    for (size_t i = 0; i < OBJECTS; i++) {
        shared[i] = MAKE(.slots = 1, .id = i);
        store_leaf(&shared[i], 0, i);
    }
    struct crew *crew = crew_start(HOLDERS, hold_in_frames);
    crew_meet();
    collect(MIDDEN_COLLECT_YOUNG);
    for (int turn = 0; turn < 3; turn++) {
        collect(MIDDEN_COLLECT_FULL);
        struct midden_record *record = midden_record_latest(vm.heap);
        CHECK_EQ(record->marked_objects, (size_t)2 * OBJECTS);
        CHECK_EQ(record->stack_roots, (size_t)HOLDERS * OBJECTS);
        CHECK_EQ(record->global_roots, (size_t)2 * OBJECTS);
        midden_record_destroy(record);
    }
    crew_meet();
    crew_join(crew);
    for (size_t i = 0; i < OBJECTS; i++) {
        CHECK_OBJECT(shared[i], i);
        CHECK_OBJECT(load(shared[i], 0), i);
    }
}

PlanTest(sharing, hashes_follow_their_objects_whether_few_or_many_change, MOVES)
{
    static uint64_t hashes[OBJECTS];
    vm_start("heap-size=8M");
    leaves_make(&vm.roots[0], OBJECTS);
    for (size_t i = 0; i < OBJECTS; i++)
        hashes[i] = midden_identity_hash(vm.mutator, object_of(load(vm.roots[0], i)));
    for (size_t stride = 512; stride > 1; stride /= 4) {
        for (size_t i = 0; i < OBJECTS; i += stride)
            store(vm.roots[0], i, 0);
        collect(stride > 8 ? MIDDEN_COLLECT_FULL : MIDDEN_COLLECT_COMPACT);
        for (size_t i = 0; i < OBJECTS; i++)
            if (load(vm.roots[0], i))
                CHECK_EQ(midden_identity_hash(vm.mutator, object_of(load(vm.roots[0], i))),
                         hashes[i]);
    }
}

/* So little dies that each block's survivors go to the block before, and to itself. */
PlanTest(sharing, a_nearly_full_heap_is_compacted_whole, COMPACTS | PRECISE)
{
    vm_start("heap-size=16M");
    vm.roots[1] = MAKE(.data_bytes = 1000);
    list_grow(&vm.roots[0], 3 * MIB / 200, 200);
    vm.roots[1] = 0;
    collect(MIDDEN_COLLECT_COMPACT);
    CHECK_EQ(list_length(vm.roots[0]), 3 * MIB / 200);
}

/* Of the part that workers could share, in thousandths. It comes from counts, and not from times.
 */
static uint64_t span_of_a_collection(void)
{
    collect(MIDDEN_COLLECT_FULL);
    struct midden_record *record = midden_record_latest(vm.heap);
    CHECK(record->serial_ns > 0 && record->serial_ns < record->span_ns);
    CHECK_LE(record->span_ns, record->work_ns);
    uint64_t share =
        1000 * (record->span_ns - record->serial_ns) / (record->work_ns - record->serial_ns);
    midden_record_destroy(record);
    return share;
}

PlanTest(sharing, the_span_of_a_list_is_its_work_and_that_of_a_tree_is_far_less,
         PRECISE | PINS | ONE_WORKER)
{
    /* With a threshold, the closure is the only part of so small a collection that is shared.
     * A plan that slides would share more, and cannot pin. */
    vm_start("heap-size=8M, parallel-threshold=2000");
    list_grow(&vm.roots[0], 8000, MIN_CELL_BYTES);
    CHECK_GT(span_of_a_collection(), 900);
    vm.roots[0] = tree_make(12);
    CHECK_LT(span_of_a_collection(), 100);
}

PlanTest(sharing, a_collection_below_the_threshold_is_all_serial, COLLECTS | ONE_WORKER)
{
    vm_start("heap-size=4M, parallel-threshold=16384");
    vm.roots[0] = tree_make(8);
    collect(MIDDEN_COLLECT_FULL);
    struct midden_record *record = midden_record_latest(vm.heap);
    CHECK_EQ(record->serial_ns, record->first_pause->end_ns - record->first_pause->start_ns);
    CHECK(record->work_ns == record->serial_ns && record->span_ns == record->serial_ns);
    midden_record_destroy(record);
}

static void do_nothing(size_t thread) { (void)thread; }

/* The largest step in the heap's use, over 2 MiB of allocation. */
static size_t largest_step_bytes(void)
{
    size_t largest = 0;
    for (size_t used = stats().used_bytes, i = 0; i < 2 * MIB / KIB; i++) {
        MAKE(.data_bytes = KIB - OBJECT_PREFIX_BYTES);
        size_t now = stats().used_bytes;
        largest = now > used + largest ? now - used : largest;
        used = now;
    }
    return largest;
}

PlanTest(sharing, blocks_come_in_batches_only_among_rivals_and_go_back_in_a_pause,
         AGES | PRECISE | ONE_WORKER)
{
    vm_start("heap-size=%d, nursery-size=64M", 4096 * MIDDEN_BLOCK_BYTES);
    CHECK_EQ(largest_step_bytes(), MIDDEN_BLOCK_BYTES);
    crew_run(1, do_nothing);
    CHECK_GT(largest_step_bytes(), MIDDEN_BLOCK_BYTES);
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(stats().used_bytes, 0);
}

static size_t hole_bytes(void)
{
    return md_context_of(vm.heap)->space_for[MD_DEFAULT]->reusable_bytes;
}

static size_t largest_step_in_holes;

/* It stops just after it has taken holes, and so with a batch in hand if it takes any. */
static void fill_some_holes(size_t thread)
{
    (void)thread;
    for (size_t done = 0, step = 0; done < 64 * MIDDEN_BLOCK_BYTES || step == 0; done += 64) {
        size_t before = hole_bytes();
        MAKE(.data_bytes = 64 - OBJECT_PREFIX_BYTES);
        step = before - hole_bytes();
        largest_step_in_holes = md_max(largest_step_in_holes, step);
    }
}

PlanTest(sharing, recyclable_blocks_come_in_batches_among_rivals_and_go_back_on_detaching,
         DEFRAGMENTS | ONE_GENERATION | STOPS_THE_WORLD | PRECISE | ONE_WORKER)
{
    vm_start("heap-size=%d, defrag-trigger=never, verify=off", 1024 * MIDDEN_BLOCK_BYTES);
    if (strcmp(md_context_of(vm.heap)->space_for[MD_DEFAULT]->name, "immix") != 0)
        check_skip("the plan takes recyclable blocks with no lock");
    fragment(&vm.roots[0], 256 * (size_t)MIDDEN_BLOCK_BYTES, 64, MIDDEN_BLOCK_BYTES / 64);
    collect(MIDDEN_COLLECT_FULL);
    fill_some_holes(0);
    CHECK_LE(largest_step_in_holes, MIDDEN_BLOCK_BYTES);
    size_t before = hole_bytes();
    uint64_t allocated = stats().allocated_bytes;
    crew_run(1, fill_some_holes);
    CHECK_GT(largest_step_in_holes, 4 * MIDDEN_BLOCK_BYTES);
    CHECK_LT(before - hole_bytes(), stats().allocated_bytes - allocated + 3 * MIDDEN_BLOCK_BYTES);
}

static bool move_to_cpu(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

/* Allocates on each of two CPUs in turn. Returns how many chunks of 4 MiB got objects of both. */
static size_t mixed_chunks(const char *numa_local)
{
    enum { CHUNKS = 64, OBJECTS_PER_BLOCK = MIDDEN_BLOCK_BYTES / 1024 };
    unsigned users[CHUNKS] = {0};
    size_t mixed = 0;
    cpu_set_t allowed;
    CHECK_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    if (!CPU_ISSET(0, &allowed) || !CPU_ISSET(1, &allowed))
        check_skip("CPUs 0 and 1 are not both allowed");
    vm_start("heap-size=64M, nursery-size=32M, huge-pages=off, numa-local=%s", numa_local);
    for (int turn = 0; turn < 8; turn++) {
        CHECK(move_to_cpu(turn % 2));
        for (int i = 0; i < 4 * OBJECTS_PER_BLOCK; i++) {
            value object = MAKE(.data_bytes = KIB - OBJECT_PREFIX_BYTES);
            /* The first may be in the block that the other CPU took. */
            if (i >= 2 * OBJECTS_PER_BLOCK)
                users[(uintptr_t)object_of(object) / (4 * MIB) % CHUNKS] |= 1U << turn % 2;
        }
    }
    vm_stop();
    CHECK_EQ(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    for (size_t i = 0; i < CHUNKS; i++)
        mixed += users[i] == 3;
    return mixed;
}

PlanTest(sharing, each_numa_node_has_chunks_of_its_own, BUMPS | ONE_WORKER)
{
    setenv("HWLOC_SYNTHETIC", "pack:2 [numa] core:1 pu:1", 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    CHECK_GT(mixed_chunks("off"), 0);
    CHECK_EQ(mixed_chunks("on"), 0);
}
