/* `midden record`: runs a program with the recorder preloaded, and writes what comes through the
 * ring in the format of glibc's mtrace. */
#include "commands.h"
#include "paths.h"
#include "program.h"

#include "harness/common/support.h"
#include "harness/recorder/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

/* The trace takes its name only when it is whole, so a failure leaves an earlier one as it was. */
struct output {
    struct path path, temporary; /* no temporary for a device or a pipe */
    gzFile file;
    int error;
    uint64_t programs, allocations;
};

static void output_open(struct output *output, const char *name)
{
    *output = (struct output){0};
    if (!realpath(name, output->path.text))
        output->path = path_of("%s", name);
    struct stat status;
    int fd;
    if (!*name || (stat(name, &status) == 0 && !S_ISREG(status.st_mode))) {
        fd = open(name, O_WRONLY | O_CLOEXEC);
    } else {
        output->temporary = path_of("%s.%ld.part", output->path.text, (long)getpid());
        fd = open(output->temporary.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (fd < 0)
        die(STATUS_USAGE, "cannot write '%s': %s", name, strerror(errno));
    const char *extension = strrchr(name, '.');
    output->file = checked(gzdopen(fd, extension && same_name(extension, ".gz") ? "w1" : "wT"));
    gzbuffer(output->file, 1 << 17);
}

/* Returns 0, or the first error. */
static int output_close(struct output *output, bool keep)
{
    errno = 0;
    if (gzclose(output->file) != Z_OK && !output->error)
        output->error = errno ? errno : EIO;
    if (!*output->temporary.text)
        return output->error;
    if (keep && !output->error && rename(output->temporary.text, output->path.text) != 0)
        output->error = errno;
    if (!keep || output->error)
        unlink(output->temporary.text);
    return output->error;
}

static void output_line(struct output *output, const char *line)
{
    errno = 0;
    if (!output->error && gzputs(output->file, line) < 0)
        output->error = errno ? errno : EIO;
}

static void output_entry(struct output *output, struct ring_entry entry)
{
    char line[64] = "= Start\n";
    output->programs += entry.operation == '=';
    output->allocations += entry.address && (entry.operation == '+' || entry.operation == '>');
    if (entry.operation == '-' || entry.operation == '<')
        snprintf(line, sizeof line, "%c %#" PRIx64 "\n", entry.operation, entry.address);
    else if (entry.operation != '=')
        snprintf(line, sizeof line, "%c %p %#" PRIx64 "\n", entry.operation,
                 (void *)(uintptr_t)entry.address, entry.bytes);
    output_line(output, line);
}

/* Returns whether there was anything to take. After a failed write it goes on taking, so that the
 * program can finish its own work. */
static bool drain(struct ring *ring, struct output *output)
{
    uint64_t taken = atomic_load_explicit(&ring->taken, memory_order_relaxed);
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_acquire);
    for (uint64_t i = taken; i < written; i++) {
        output_entry(output, ring->entries[i % RING_ENTRIES]);
        if (i % (RING_ENTRIES / 8) == 0)
            atomic_store_explicit(&ring->taken, i + 1, memory_order_release);
    }
    atomic_store_explicit(&ring->taken, written, memory_order_release);
    return written > taken;
}

/* Returns the wait status. The recorder outlives an interrupt, to keep the trace so far. */
static int follow_program(pid_t child, struct ring *ring, struct output *output)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0)
        if (!drain(ring, output))
            usleep(1000);
    program_ended();
    drain(ring, output);
    return status;
}

int command_record(struct request *request)
{
    if (!request->output || !request->program || !request->program[0])
        die(STATUS_USAGE, "name %s, as in `midden record -o FILE -- PROGRAM ARGUMENT...`",
            request->output ? "a program" : "the file to write");
    const char *program = request->program[0];
    program_load_from("LD_PRELOAD", "midden-record.so");
    struct ring *ring = program_share_memory(RING_VARIABLE, sizeof *ring);
    ring->recorder = getpid();
    struct output output;
    output_open(&output, request->output);

    pid_t child = program_start(request->program, &ring->subject);
    if (child < 0) {
        int error = errno;
        output_close(&output, false);
        die(STATUS_USAGE, "cannot run %s: %s", program, strerror(error));
    }
    int status = follow_program(child, ring, &output);
    if (!output.programs) {
        output_close(&output, false);
        die(STATUS_USAGE,
            "%s did not load the recorder, so there is no trace: it must be dynamically linked, "
            "and not set-user-ID",
            program);
    }
    if (WIFEXITED(status))
        output_line(&output, "= End\n");
    int error = output_close(&output, true);
    if (error)
        die(STATUS_FAILED, "cannot write '%s': %s", request->output, strerror(error));

    complain("recorded %" PRIu64 " allocations in %s", output.allocations, request->output);
    if (ring->other_programs)
        complain("%s started %u other program(s), which were not recorded", program,
                 ring->other_programs);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
