/* What the files of the libgc adapter share. doc/libgc.md describes the whole. */
#ifndef LG_ADAPTER_H
#define LG_ADAPTER_H

#include "plans/driver/collect.h"

/* Marks a name of libgc's interface. Its prototype is in the headers that programs compile with. */
#define LG_EXPORT __attribute__((visibility("default")))
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum lg_result { LG_SUCCESS = 0, LG_DUPLICATE = 1, LG_NO_MEMORY = 2, LG_NOT_FOUND = 4 };

typedef void *(*lg_call_fn)(void *data);
typedef void (*lg_finalizer_fn)(void *object, void *data);

/* NULL until lg_start(). */
extern struct midden_heap *lg_heap;

/* Programs read and write these directly, some through copies in their own data. In settings.c. */
extern LG_EXPORT int GC_all_interior_pointers, GC_dont_expand, GC_dont_gc, GC_finalize_on_demand,
    GC_find_leak, GC_no_dls, GC_parallel;
extern LG_EXPORT size_t GC_free_space_divisor, GC_gc_no, GC_non_gc_bytes;
extern LG_EXPORT void *GC_greatest_plausible_heap_addr, *GC_least_plausible_heap_addr;
extern LG_EXPORT char *GC_stackbottom;
extern LG_EXPORT void (*GC_finalizer_notifier)(void);
extern LG_EXPORT void (*GC_on_abort)(const char *message);
extern LG_EXPORT void (*GC_on_heap_resize)(size_t bytes);
extern LG_EXPORT void *(*GC_oom_fn)(size_t bytes);
extern LG_EXPORT void (*GC_push_other_roots)(void);

/* What programs set through functions alone. */
extern struct lg_settings {
    int only_explicit_collections, unmaps_on_request, suspend_signal, restart_signal, log_fd;
    bool logs_collections;
    unsigned markers;
    void (*on_start)(void);
    void (*on_event)(int event);
    void (*on_finalizable)(void *object);
    void (*warn)(char *format, size_t argument);
} lg_settings;

/* In start.c. Makes the heap, unless it is there. */
void lg_start(void);

/* These end the program: by abort() for its own fault, and with status 2 for the user's. */
void lg_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
void lg_refuse(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

void lg_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `format` has one conversion, for a word. Not with the world stopped. */
void lg_warn(const char *format, size_t argument);

/* These tell `midden exec` the totals so far, and that an allocation has failed. */
void lg_report_totals(void);
void lg_report_out_of_memory(void);

/* A variable of the environment that is a positive count, if it is set. */
size_t lg_count_variable(const char *name, size_t otherwise);

/* In sizing.c: before Midden's options are read, after that, once the heap is made, and before
 * each collection resizes it. */
void lg_sizing_read_environment(struct midden_options *options);
void lg_sizing_choose(struct midden_options *options);
void lg_sizing_start(void);
void lg_sizing_prepare(size_t root_bytes);

/* How much allocation pays for a collection, by the divisor, whatever room the heap has. */
size_t lg_sizing_due_bytes(void);

/* In collect.c. The second is for a thread that has just resumed the world, and harmless else. */
void lg_collect_install(void);
void lg_collect_conclude(void);

/* Lets collections happen, or not, as the program has asked. Inside the library. */
void lg_collect_apply_switches(void);

/* Overwrites what dead frames left below the caller's, which later frames might expose. */
void lg_clear_stack(void);

/* In statistics.c, as a collection ends. */
void lg_statistics_note_collection(void);

/* In allocate.c and the files around it. */
LG_EXPORT void *GC_generic_malloc(size_t bytes, int kind);
LG_EXPORT void *GC_malloc(size_t bytes);
LG_EXPORT void *GC_memalign(size_t alignment_bytes, size_t bytes);
LG_EXPORT void GC_free(void *object);
LG_EXPORT void *GC_realloc(void *object, size_t bytes);
LG_EXPORT void *GC_base(const void *address);
LG_EXPORT size_t GC_size(const void *object);
LG_EXPORT char *GC_strdup(const char *text);
LG_EXPORT char *GC_strndup(const char *text, size_t most);
LG_EXPORT void GC_register_displacement(size_t offset);
LG_EXPORT size_t GC_get_bytes_since_gc(void);
LG_EXPORT void GC_dump(void);

#endif
