/* Shorthand for the hooks, and ways to read what they produce. */
#ifndef TESTS_PROFILE_SUPPORT_H
#define TESTS_PROFILE_SUPPORT_H

#include "../support/process.h"

#include <midden/profile.h>
#include <midden/threads.h>

/* For a slow test of what no plan has a part in: few plans have all of these. */
#define FEW_PLANS (GENERATIONAL | DEFRAGMENTS | PRECISE | HEADER_FIRST | ONE_WORKER)

#define MS UINT64_C(1000000)

static inline midden_label label(const char *text) { return midden_label_of(vm.mutator, text); }
static inline void enter(const char *method) { midden_call_enter(vm.mutator, label(method)); }
static inline void leave(void) { midden_call_exit(vm.mutator); }
static inline uint64_t now_ns(void) { return midden_heap_now_ns(vm.heap); }

/* Makes a heap with the profiler on, and names the calling thread "main". */
void profiling_start(const char *options);

/* Replaces the profile that the next three look at. */
const struct midden_context *profile_take(void);
const struct midden_context *context_find(const char *path); /* NULL if there is none */
const struct midden_context *context_at(const char *path);
size_t context_count(void);

#define SELF(path, metric) (context_at(path)->self[MIDDEN_METRIC_##metric])
#define TOTAL(path, metric) (context_at(path)->total[MIDDEN_METRIC_##metric])

/* The name of an empty file that lasts as long as the test. */
const char *scratch_file(void);

/* Its text, until the next call. */
const char *scratch_text(void);

/* Waits, outside any blocking region, until the file holds `part`. */
const char *scratch_await(const char *part);

size_t count_in(const char *text, const char *part);

/* Flags by which threads take turns. The wait is no safepoint. */
void flag_set(int *flag);
void flag_await(const int *flag);

#endif
