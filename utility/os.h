/* The one layer over the operating system: mappings, clocks, threads and sanitizer hooks. */
#ifndef MD_OS_H
#define MD_OS_H

#include "vector.h"

#include <pthread.h>

/* Owns every mapping of a heap. They are all made while it is created, and the first failure
 * sticks, so that the set-up code checks once, at its end. */
struct md_mapper {
    struct md_vector mappings;
    size_t fail_at;      /* for tests: which mapping fails, from 1 */
    int failure;         /* an errno, or 0 */
    size_t failed_bytes; /* of the mapping that failed */
};

/* Zeroed memory that costs nothing until it is touched; NULL after any failure. */
void *md_map(struct md_mapper *mapper, size_t bytes, size_t alignment_bytes);
void md_unmap_all(struct md_mapper *mapper);

/* The first huge page of a mapping never gets one, so that a small heap stays small. */
void md_advise_huge_pages(void *mapping, size_t bytes, bool wanted);
void md_refuse_huge_pages(uintptr_t start, size_t bytes);
bool md_huge_pages_available(void);

/* Gives whole system pages back. They read as zeros afterwards, and stay one mapping. */
bool md_decommit(uintptr_t start, size_t bytes);
size_t md_system_page_bytes(void);

/* SIZE_MAX if there is no limit. */
size_t md_address_space_limit_bytes(void);

uint64_t md_clock_ns(void);
uint64_t md_thread_cpu_ns(void);

/* One wait on a condition, which ends by that reading of md_clock_ns(). */
void md_cond_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t due_ns);

/* The thread starts with all signals blocked: they belong to the embedder. */
bool md_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data);

/* One past the highest address of the calling thread's stack, or 0. */
uintptr_t md_stack_base(void);

/* One turn of a loop that waits for another thread. Start with 0; it returns the next count. */
unsigned md_spin(unsigned spins);

/* These work when the program has AddressSanitizer, whether or not the library was built so. */
bool md_asan_present(void);
void md_asan_poison(uintptr_t start, size_t bytes);
void md_asan_unpoison(uintptr_t start, size_t bytes);
bool md_asan_is_poisoned(const void *address);
void *md_asan_fake_stack(void);
bool md_asan_fake_frame(void *fake_stack, uintptr_t address, uintptr_t *start, uintptr_t *end);

#endif
