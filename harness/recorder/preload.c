/* The library that `midden record` preloads: it passes each call on to the program's own malloc,
 * and notes it in the ring.
 *
 * A block is noted under the lock that it is allocated under, and before it is freed, so that the
 * order in the ring is one that could have happened, whatever the threads do. */
#include "ring.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
} next;

/* These are settled before the program can start a thread. */
static bool resolving, opened;
static struct ring *ring;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* One allocation function may call another. Other models of TLS would themselves allocate. */
static _Thread_local bool inside __attribute__((tls_model("initial-exec")));

/* With the lock held. */
static void note(char operation, const void *address, size_t bytes)
{
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    while (written - atomic_load_explicit(&ring->taken, memory_order_acquire) == RING_ENTRIES) {
        if (getppid() != ring->recorder)
            return;
        /* The wait is a cancellation point, and may set errno; malloc does neither. */
        int error = errno, state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
        usleep(200);
        pthread_setcancelstate(state, NULL);
        errno = error;
    }
    ring->entries[written % RING_ENTRIES] =
        (struct ring_entry){operation, (uintptr_t)address, bytes};
    atomic_store_explicit(&ring->written, written + 1, memory_order_release);
}

static void stop_recording(void) { ring = NULL; }

static void open_ring(void)
{
    opened = true;
    const char *path = getenv(RING_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct ring *shared = MAP_FAILED;
    if (lseek(fd, 0, SEEK_END) == sizeof *shared)
        shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (shared == MAP_FAILED)
        return;
    if (shared->subject != getpid()) {
        shared->other_programs++;
        munmap(shared, sizeof *shared);
        return;
    }
    pthread_atfork(NULL, NULL, stop_recording);
    ring = shared;
    note('=', NULL, 0);
}

#define RESOLVE(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

/* The first call may come before any constructor. False if this call is dlsym()'s own, which can
 * do without the memory. */
static bool ready(void)
{
    if (resolving)
        return false;
    if (opened)
        return true;
    int error = errno;
    if (!next.malloc) {
        resolving = true;
        RESOLVE(malloc);
        RESOLVE(calloc);
        RESOLVE(realloc);
        RESOLVE(free);
        RESOLVE(memalign);
        RESOLVE(aligned_alloc);
        RESOLVE(posix_memalign);
        RESOLVE(valloc);
        RESOLVE(pvalloc);
        resolving = false;
    }
    if (environ)
        open_ring();
    errno = error;
    return true;
}

__attribute__((constructor)) static void start(void) { ready(); }

/* Whether to note this call. If so, it holds the lock until leave(). */
static bool enter(void)
{
    if (!ring || inside)
        return false;
    inside = true;
    pthread_mutex_lock(&lock);
    return true;
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
    inside = false;
}

static void *allocated(bool noting, void *block, size_t bytes)
{
    if (noting) {
        note('+', block, bytes);
        leave();
    }
    return block;
}

/* Defines an allocation function that returns its block. */
#define ALLOCATOR(name, parameters, arguments, bytes)                                              \
    void *name parameters                                                                          \
    {                                                                                              \
        if (!ready())                                                                              \
            return NULL;                                                                           \
        bool noting = enter();                                                                     \
        return allocated(noting, next.name arguments, bytes);                                      \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

ALLOCATOR(malloc, (size_t bytes), (bytes), bytes)
ALLOCATOR(calloc, (size_t count, size_t bytes), (count, bytes), (count * bytes))
ALLOCATOR(memalign, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
ALLOCATOR(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
ALLOCATOR(valloc, (size_t bytes), (bytes), bytes)
ALLOCATOR(pvalloc, (size_t bytes), (bytes), bytes)

int posix_memalign(void **block, size_t alignment, size_t bytes)
{
    if (!ready())
        return ENOMEM;
    bool noting = enter();
    int error = next.posix_memalign(block, alignment, bytes);
    allocated(noting, error ? NULL : *block, bytes);
    return error;
}

void free(void *block)
{
    if (!block || !ready())
        return;
    if (enter()) {
        note('-', block, 0);
        leave();
    }
    next.free(block);
}

void *realloc(void *old, size_t bytes)
{
    if (!ready())
        return NULL;
    bool noting = enter();
    void *block = next.realloc(old, bytes);
    if (!noting || !old)
        return allocated(noting, block, bytes);
    if (block) {
        note('<', old, 0);
        note('>', block, bytes);
    } else {
        note(bytes ? '!' : '-', old, bytes);
    }
    leave();
    return block;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
