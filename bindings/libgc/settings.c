/* The variables of libgc's interface, with their getters and setters, and the hints it ignores. */
#include "shapes.h"

#include <signal.h>
#include <unistd.h>

#define INTERFACE_VERSION 0x080202
#define NO_TIME_LIMIT 999999

typedef void (*notify_fn)(void);
typedef void (*abort_fn)(const char *message);
typedef void (*event_fn)(int event);
typedef void (*object_fn)(void *object);
typedef void (*resize_fn)(size_t bytes);
typedef void (*warn_fn)(char *format, size_t argument);
typedef void *(*out_of_memory_fn)(size_t bytes);
typedef int (*stop_fn)(void);

/* Programs chain to the callback that they replace, so the defaults are functions too. */
static void push_nothing(void) {}
static int never_stop(void) { return 0; }
static void ignore_message(const char *message) { (void)message; }

static void *return_null(size_t bytes)
{
    (void)bytes;
    return NULL;
}

static void print_warning(char *format, size_t argument)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    lg_log(format, argument);
#pragma GCC diagnostic pop
}

struct lg_settings lg_settings = {.suspend_signal = SIGPWR,
                                  .restart_signal = SIGXCPU,
                                  .log_fd = STDERR_FILENO,
                                  .warn = print_warning};

#define ACCESSORS(type, name, place)                                                               \
    LG_EXPORT type GC_get_##name(void) { return place; }                                           \
    LG_EXPORT void GC_set_##name(type value) { (place) = value; }

#define VARIABLE(type, name, initial)                                                              \
    LG_EXPORT type GC_##name = initial;                                                            \
    ACCESSORS(type, name, GC_##name)

/* It is only remembered. */
#define HINT(type, name, initial)                                                                  \
    static type name = initial;                                                                    \
    ACCESSORS(type, name, name)

VARIABLE(int, dont_expand, 0)
VARIABLE(int, finalize_on_demand, 0)
VARIABLE(int, find_leak, 0)
VARIABLE(int, no_dls, 0)
VARIABLE(size_t, free_space_divisor, 3)
VARIABLE(size_t, non_gc_bytes, 0)
VARIABLE(notify_fn, finalizer_notifier, NULL)
VARIABLE(notify_fn, push_other_roots, push_nothing)
VARIABLE(resize_fn, on_heap_resize, NULL)
VARIABLE(out_of_memory_fn, oom_fn, return_null)

LG_EXPORT int GC_all_interior_pointers = 1, GC_dont_gc, GC_parallel;
LG_EXPORT size_t GC_gc_no;
LG_EXPORT void *GC_greatest_plausible_heap_addr,
    *GC_least_plausible_heap_addr = (void *)UINTPTR_MAX;
LG_EXPORT char *GC_stackbottom;
LG_EXPORT abort_fn GC_on_abort = ignore_message;

ACCESSORS(abort_fn, abort_func, GC_on_abort)
ACCESSORS(int, disable_automatic_collection, lg_settings.only_explicit_collections)
ACCESSORS(int, force_unmap_on_gcollect, lg_settings.unmaps_on_request)
ACCESSORS(notify_fn, start_callback, lg_settings.on_start)
ACCESSORS(event_fn, on_collection_event, lg_settings.on_event)
ACCESSORS(object_fn, await_finalize_proc, lg_settings.on_finalizable)
ACCESSORS(warn_fn, warn_proc, lg_settings.warn)

LG_EXPORT unsigned GC_get_version(void) { return INTERFACE_VERSION; }
LG_EXPORT int GC_get_parallel(void) { return GC_parallel; }
LG_EXPORT void GC_set_markers_count(unsigned count) { lg_settings.markers = count; }
LG_EXPORT void GC_set_log_fd(int fd) { lg_settings.log_fd = fd; }
LG_EXPORT int GC_get_suspend_signal(void) { return lg_settings.suspend_signal; }
LG_EXPORT int GC_get_thr_restart_signal(void) { return lg_settings.restart_signal; }
LG_EXPORT void GC_set_thr_restart_signal(int number) { lg_settings.restart_signal = number; }
LG_EXPORT int GC_get_all_interior_pointers(void) { return GC_all_interior_pointers; }
LG_EXPORT int GC_get_pages_executable(void) { return 0; }

LG_EXPORT void GC_set_suspend_signal(int number)
{
    if (!lg_heap)
        lg_settings.suspend_signal = number;
}

LG_EXPORT void GC_set_all_interior_pointers(int value)
{
    GC_all_interior_pointers = value != 0;
    lg_shapes_apply_interior();
}

LG_EXPORT void GC_set_pages_executable(int value)
{
    if (value)
        lg_fail("GC_set_pages_executable: an executable heap is unsupported");
}

LG_EXPORT void GC_ignore_warn_proc(const char *format, size_t argument)
{
    (void)format;
    (void)argument;
}

LG_EXPORT void GC_abort_on_oom(void)
{
    lg_log("midden: out of memory\n");
    _exit(1);
}

/* Hints. What a finalizable object refers to is always kept, as java_finalization asks. */
VARIABLE(int, dont_precollect, 0)
VARIABLE(int, full_freq, 19)
VARIABLE(int, java_finalization, 1)
VARIABLE(size_t, max_retries, 0)
VARIABLE(size_t, time_limit, NO_TIME_LIMIT)
LG_EXPORT int GC_use_entire_heap;
HINT(int, manual_vdb_allowed, 0)
HINT(int, max_prior_attempts, 1)
HINT(int, rate, 10)
HINT(size_t, allocd_bytes_per_finalizer, 10000)
HINT(size_t, min_bytes_allocd, 1)
HINT(stop_fn, stop_func, never_stop)

struct time_limit {
    size_t ms, ns;
};

LG_EXPORT void GC_set_time_limit_tv(struct time_limit limit) { GC_time_limit = limit.ms; }
LG_EXPORT struct time_limit GC_get_time_limit_tv(void)
{
    return (struct time_limit){GC_time_limit, 0};
}

/* These leave their arguments unread, and return 0 where they return anything. */
#define IGNORED(name)                                                                              \
    LG_EXPORT int name(void) { return 0; }

IGNORED(GC_change_stubborn)
IGNORED(GC_debug_change_stubborn)
IGNORED(GC_debug_end_stubborn_change)
IGNORED(GC_deinit)
IGNORED(GC_enable_incremental)
IGNORED(GC_end_stubborn_change)
IGNORED(GC_incr_bytes_allocd)
IGNORED(GC_incr_bytes_freed)
IGNORED(GC_incremental_protection_needs)
IGNORED(GC_is_incremental_mode)
IGNORED(GC_noop1)
IGNORED(GC_push_finalizer_structures)
IGNORED(GC_register_describe_type_fn)
IGNORED(GC_set_handle_fork)
IGNORED(GC_start_incremental_collection)
IGNORED(GC_start_mark_threads)
IGNORED(GC_start_performance_measurement)
