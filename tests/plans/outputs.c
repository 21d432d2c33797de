/* The files that options name, as an embedder meets them. tests/observe/ checks what they say. */
#include "../support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A file that leaves nothing behind. */
static int scratch_file(void)
{
    int descriptor = memfd_create("output", 0);
    CHECK(descriptor >= 0);
    return descriptor;
}

static size_t count_in(int descriptor, const char *part)
{
    static char text[64 * KIB];
    ssize_t length = pread(descriptor, text, sizeof text - 1, 0);
    CHECK(length >= 0 && (size_t)length < sizeof text - 1);
    text[length] = '\0';
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

PlanTest(outputs, a_full_disk_is_an_error_and_spares_the_other_files, COLLECTS | ONE_WORKER)
{
    int file = scratch_file();
    struct midden_error error;
    vm_start("heap-size=4M, gc-log-file=/dev/full, events-file=/proc/self/fd/%d", file);
    vm.roots[0] = leaf(1);
    collect(MIDDEN_COLLECT_FULL);
    for (int attempt = 0; attempt < 2; attempt++) {
        CHECK(!midden_heap_close_outputs(vm.heap, &error));
        CHECK_CONTAINS(error.message, "gc-log-file: cannot write /dev/full: No space left");
    }
    collect(MIDDEN_COLLECT_FULL);
    CHECK_OBJECT(vm.roots[0], 1);
    CHECK_EQ(count_in(file, "\"kind\":\"collection\""), 1);
    CHECK_EQ(count_in(file, "\"kind\":\"end\""), 1);
}

PlanTest(outputs, a_forked_child_adds_nothing, COLLECTS | ONE_WORKER | WITHOUT_TSAN)
{
    int file = scratch_file();
    vm_start("heap-size=4M, events-file=/proc/self/fd/%d", file);
    midden_fork_prepare(vm.mutator);
    pid_t child = child_fork();
    if (child == 0) {
        midden_fork_child(vm.mutator);
        collect(MIDDEN_COLLECT_FULL);
        vm_stop();
        _exit(0);
    }
    midden_fork_parent(vm.mutator);
    CHECK_EQ(child_wait(child), 0);
    CHECK_EQ(count_in(file, "\n"), 1);
    collect(MIDDEN_COLLECT_FULL);
    vm_stop();
    CHECK_EQ(count_in(file, "\n"), 3);
}

PlanTest(outputs, an_unmarked_run_is_timed_as_a_whole, COLLECTS | ONE_WORKER)
{
    int file = scratch_file();
    vm_start("heap-size=4M, mmtk-stats-file=/proc/self/fd/%d", file);
    collect(MIDDEN_COLLECT_FULL);
    collect(MIDDEN_COLLECT_FULL);
    unsigned long long hundredths = (stats().pause_total_ns + 5000) / 10000;
    vm_stop();
    char column[64];
    snprintf(column, sizeof column, "\t%llu.%02llu\t\nTotal", hundredths / 100, hundredths % 100);
    CHECK_EQ(count_in(file, "\n2\t"), 1);
    CHECK_EQ(count_in(file, column), 1);
}
