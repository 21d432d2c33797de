/* What keeps an object alive, and what does not. */
#include "client.h"

#include <gc/gc_mark.h>

#include <dlfcn.h>

static void *volatile globals[CROWD];

static NOINLINE struct crowd *crowd_in(void *volatile *slots, size_t bytes, size_t offset)
{
    struct crowd *crowd = crowd_create();
    for (size_t i = 0; i < CROWD; i++)
        slots[i] = (char *)crowd_add(crowd, bytes) + offset;
    return crowd;
}

static void check_are_roots(void *volatile *slots, size_t bytes, size_t offset)
{
    struct crowd *crowd = crowd_in(slots, bytes, offset);
    CHECK(crowd_dead(crowd) == 0);
    for (size_t i = 0; i < CROWD; i++)
        slots[i] = NULL;
    CHECK(MOST(crowd_dead(crowd)));
}

static void **unscanned(void)
{
    void **slots = calloc(CROWD, sizeof *slots);
    CHECK(slots);
    return slots;
}

CASE(stacks_static_data_and_objects_hold_pointers)
{
    GC_INIT();
    void *volatile locals[CROWD];
    check_are_roots(locals, 32, 0);
    check_are_roots(globals, 32, 0);
    check_are_roots(GC_malloc(CROWD * sizeof(void *)), 32, 0);
    check_are_roots((void **)GC_malloc(MIB) + MIB / sizeof(void *) - CROWD, 32, 0);
}

CASE(pointer_free_objects_and_malloc_hold_none)
{
    GC_INIT();
    globals[0] = GC_malloc_atomic(CROWD * sizeof(void *));
    CHECK(MOST(crowd_dead(crowd_in(globals[0], 32, 0))));
    CHECK(MOST(crowd_dead(crowd_in(unscanned(), 32, 0))));
}

CASE(a_library_that_is_loaded_later_has_roots)
{
    GC_INIT();
    void *library = dlopen(PLUGIN, RTLD_NOW);
    CHECK(library);
    struct crowd *crowd = crowd_in(dlsym(library, "plugin_roots"), 32, 0);
    CHECK(crowd_dead(crowd) == 0);
    CHECK(dlclose(library) == 0 && MOST(crowd_dead(crowd)));
}

CASE(with_no_dls_and_cleared_roots_static_data_holds_none)
{
    GC_set_no_dls(1);
    GC_INIT();
    GC_clear_roots();
    CHECK(MOST(crowd_dead(crowd_in(globals, 32, 0))));
    check_are_roots(GC_malloc_uncollectable(CROWD * sizeof(void *)), 32, 0);
}

CASE(ranges_are_added_removed_and_excluded)
{
    GC_INIT();
    void **slots = unscanned();
    GC_add_roots(slots, slots + CROWD);
    struct crowd *crowd = crowd_in(slots, 32, 0);
    CHECK(crowd_dead(crowd) == 0);
    GC_remove_roots(slots, slots + CROWD);
    CHECK(MOST(crowd_dead(crowd)));
    GC_exclude_static_roots((void *)globals, (void *)(globals + CROWD));
    CHECK(MOST(crowd_dead(crowd_in(globals, 32, 0))));
}

CASE(an_uncollectable_object_is_a_root_until_it_is_freed)
{
    GC_INIT();
    void **holders = unscanned();
    struct crowd *crowd = crowd_create();
    for (size_t i = 0; i < CROWD; i++) {
        holders[i] = GC_malloc_uncollectable(16 + i * i);
        ((void **)holders[i])[1] = crowd_add(crowd, 16);
    }
    CHECK(crowd_dead(crowd) == 0);
    for (size_t i = 0; i < CROWD; i++)
        GC_free(holders[i]);
    CHECK(MOST(crowd_dead(crowd)));
}

CASE(a_pointer_inside_or_just_past_an_object_keeps_it)
{
    GC_INIT();
    void **holder = GC_malloc_uncollectable(CROWD * sizeof(void *));
    static const size_t places[][2] = {{16, 3}, {32, 32}, {1000, 777}, {40000, 39999}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        check_are_roots(holder, places[i][0], places[i][1]);
        check_are_roots(globals, places[i][0], places[i][1]);
    }
}

CASE(without_interior_pointers_only_displacements_and_stacks_count)
{
    GC_set_all_interior_pointers(0);
    GC_INIT();
    GC_register_displacement(3);
    GC_register_displacement(72);
    void **holder = GC_malloc_uncollectable(CROWD * sizeof(void *));
    void *volatile locals[CROWD];
    check_are_roots(holder, 128, 3);
    check_are_roots(holder, 128, 72);
    check_are_roots(locals, 128, 40);
    CHECK(MOST(crowd_dead(crowd_in(holder, 128, 40))));
    CHECK(MOST(crowd_dead(crowd_in(holder, 128, 5))));
}

static void **pushed;
static GC_push_other_roots_proc push_earlier;

static void push_slots(void)
{
    GC_push_all(pushed, pushed + CROWD / 2);
    GC_push_conditional(pushed + CROWD / 2, pushed + CROWD, 1);
    push_earlier();
}

CASE(a_hook_pushes_other_roots)
{
    GC_INIT();
    pushed = unscanned();
    push_earlier = GC_get_push_other_roots();
    GC_set_push_other_roots(push_slots);
    check_are_roots(pushed, 32, 0);
}

/* Static data fills with numbers that happen to be addresses in the heap, free or not yet used. The
 * program then makes list after list, each of which one false pointer would keep from there on. */
CASE(false_pointers_do_not_pin_the_heap)
{
    enum { NOISE = 4096, LISTS = 300, BUFFERS = 4 };
    static volatile uintptr_t noise[NOISE];
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    uintptr_t start = (uintptr_t)GC_malloc(8);
    unsigned seed = 1;
    for (size_t i = 0; i < NOISE; i++)
        noise[i] = start - 256 * MIB + (uintptr_t)rand_r(&seed) % (1024 * MIB);
    collect();
    for (size_t i = 0; i < LISTS; i++) {
        void **list = NULL;
        for (size_t j = 0; j < 1000; j++) {
            void **node = GC_malloc(j % (1000 / BUFFERS) ? 200 : 100 * KIB);
            *node = list;
            list = node;
        }
    }
    collect();
    CHECK(noise[0] && GC_get_heap_size() - GC_get_free_bytes() < 8 * MIB);
    CHECK(GC_get_heap_size() < 32 * MIB);
}

/* A queue is the worst case: one false pointer to a node keeps every later node, for ever. */
CASE(false_pointers_do_not_catch_a_queue)
{
    enum { NOISE = 64 };
    static volatile uintptr_t noise[NOISE];
    GC_INIT();
    uintptr_t start = (uintptr_t)GC_malloc(8);
    for (size_t i = 0; i < NOISE; i++)
        noise[i] = start + (i + 1) * 200 * KIB + 24;
    collect();
    void **volatile tail = GC_malloc(100);
    for (size_t i = 0; i < 1000000; i++) {
        void **node = GC_malloc(100);
        *tail = node;
        tail = node;
    }
    CHECK(noise[0] && GC_get_heap_size() < 32 * MIB);
}
