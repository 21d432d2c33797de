/* Prints the time and the resident memory from exec to a first allocation, with default options.
 * It reads the clock and then runs itself again, so that loading the program counts too. */
#include "benchmarks/workloads/layer/binding.h"

#include <midden/instantiate.h>
#include <midden/midden.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* 0 if the system does not say. */
static uint64_t peak_rss_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    uint64_t kib = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtoull(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kib * 1024;
}

static int fail(const char *message)
{
    fprintf(stderr, "startup: %s\n", message);
    return 1;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        char start[32];
        snprintf(start, sizeof start, "%" PRIu64, now_ns());
        execl("/proc/self/exe", arguments[0], start, (char *)NULL);
        return fail("cannot run itself");
    }
    struct midden_error error = {"no memory"};
    struct midden_options *options = midden_options_create();
    struct midden_heap *heap = options ? midden_heap_create(options, &error) : NULL;
    struct midden_mutator *mutator = heap ? midden_mutator_attach(heap, NULL, NULL) : NULL;
    struct shape shape = {.bytes = 2 * OBJECT_WORD_BYTES};
    object_header *object = mutator ? midden_allocate(mutator, shape.bytes) : NULL;
    if (!object)
        return fail(error.message);
    *object = header_of_shape(shape);

    uint64_t wall_ns = now_ns() - (uint64_t)strtoull(arguments[1], NULL, 10);
    printf("{\"wall_ns\": %" PRIu64 ", \"peak_rss_bytes\": %" PRIu64 "}\n", wall_ns,
           peak_rss_bytes());
    midden_mutator_detach(mutator);
    midden_heap_destroy(heap);
    midden_options_destroy(options);
    return 0;
}
