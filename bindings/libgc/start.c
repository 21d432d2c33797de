/* Makes the heap from what the program, the environment and `midden exec` ask for; and speaks to
 * the user and to that command. */
#include "shapes.h"
#include "threads.h"

#include "harness/exec/channel.h"
#include "utility/text.h"

#include <midden/midden.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* As the midden command's. */
enum { STATUS_USAGE = 2, STATUS_VERIFY_FAILED = 4 };

/* An object costs more to trace conservatively, so helpers pay for their waking sooner. */
#define PARALLEL_THRESHOLD 2048

struct midden_heap *lg_heap;

static struct exec_channel *channel;

/* Without stdio, whose locks a stopped thread may hold. */
static void write_text(int fd, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t written = write(fd, text, left);
        if (written < 0 && errno != EINTR)
            return;
        text += written > 0 ? written : 0;
        left = strlen(text);
    }
}

static void complain(const char *message)
{
    char line[sizeof "midden: \n" + 4096];
    (void)snprintf(line, sizeof line, "midden: %s\n", message);
    write_text(STDERR_FILENO, line);
}

#define FORMAT(text, format)                                                                       \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    (void)vsnprintf(text, sizeof(text), format, arguments);                                        \
    va_end(arguments)

void lg_log(const char *format, ...)
{
    char text[512];
    FORMAT(text, format);
    write_text(lg_settings.log_fd, text);
}

void lg_fail(const char *format, ...)
{
    char text[512];
    FORMAT(text, format);
    complain(text);
    GC_on_abort(text);
    abort();
}

void lg_refuse(const char *format, ...)
{
    char text[1024];
    FORMAT(text, format);
    complain(text);
    _exit(STATUS_USAGE);
}

void lg_warn(const char *format, size_t argument) { lg_settings.warn((char *)format, argument); }

void lg_report_totals(void)
{
    if (exec_channel_is_subject(channel))
        midden_heap_stats(lg_heap, &channel->stats, sizeof channel->stats);
}

void lg_report_out_of_memory(void)
{
    if (channel)
        channel->out_of_memory = true;
}

static void on_verify_failure(const char *report, void *data)
{
    (void)data;
    complain(report);
    if (channel)
        channel->verify_failed = true;
    _exit(STATUS_VERIFY_FAILED);
}

/* The heap itself stays, for other threads and later exit handlers. */
static void end_reports(void *data)
{
    struct midden_error error;
    (void)data;
    if (lg_self.mutator && !lg_self.blocked_top)
        md_mutator_retire(lg_self.mutator);
    lg_report_totals();
    if (midden_heap_close_outputs(lg_heap, &error))
        return;
    complain(error.message);
    if (channel)
        channel->output_failed = true;
}

static void at_exit(void) { lg_query(end_reports, NULL); }

/* A program may allocate from a constructor that runs before this one. */
__attribute__((constructor)) static void find_command(void)
{
    if (!channel && (channel = exec_channel_open()))
        channel->is_loaded = true;
}

size_t lg_count_variable(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    uint64_t count = otherwise;
    if (text && (!md_parse_count(text, &count) || count == 0))
        lg_refuse("%s: '%s' is not a whole number from 1 up", name, text);
    return count;
}

static bool is_switched_on(const char *name)
{
    const char *text = getenv(name);
    return text && strcmp(text, "0") != 0;
}

static void read_variables(struct midden_options *options)
{
    const char *log_path = getenv("GC_LOG_FILE");
    if (log_path &&
        (lg_settings.log_fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) < 0)
        lg_refuse("GC_LOG_FILE: cannot write '%s': %s", log_path, strerror(errno));
    if (getenv("GC_FIND_LEAK"))
        lg_refuse("GC_FIND_LEAK: finding leaks is unsupported");
    lg_settings.logs_collections =
        getenv("GC_PRINT_STATS") || getenv("GC_PRINT_VERBOSE_STATS") || getenv("GC_DUMP_REGULARLY");
    lg_settings.unmaps_on_request |= is_switched_on("GC_FORCE_UNMAP_ON_GCOLLECT");
    GC_all_interior_pointers |= getenv("GC_ALL_INTERIOR_POINTERS") != NULL;
    GC_dont_gc += getenv("GC_DONT_GC") != NULL;
    options->gc_threads =
        md_min(lg_count_variable("GC_MARKERS", lg_count_variable("GC_NPROCS", lg_settings.markers)),
               MD_MAX_WORKERS);
    options->parallel_threshold = PARALLEL_THRESHOLD;
    lg_sizing_read_environment(options);
}

static bool read_channel(struct midden_options *options, struct midden_error *error)
{
    bool is_subject = exec_channel_claim(channel);
    for (const char *name = channel->options, *value; *name; name = strchr(value, '\0') + 1) {
        value = strchr(name, '\0') + 1;
        if ((is_subject || !exec_names_a_file(name)) &&
            !midden_options_set(options, name, value, error))
            return false;
    }
    return true;
}

static void make_heap(void)
{
    struct midden_error error = {"there is no memory for the options"};
    struct midden_options *options = midden_options_create();
    find_command();
    if (options)
        read_variables(options);
    if (!options || !midden_options_read_environment(options, &error) ||
        (channel && !read_channel(options, &error)))
        lg_refuse("%s", error.message);
    lg_sizing_choose(options);
    if (!(lg_heap = midden_heap_create(options, &error)))
        lg_refuse("%s", error.message);
    midden_options_destroy(options);
}

static void start(void)
{
    int error = errno;
    make_heap();
    lg_shapes_start();
    if (lg_heap->mapper.failure)
        lg_refuse("cannot map %zu bytes of address space: %s", lg_heap->mapper.failed_bytes,
                  strerror(lg_heap->mapper.failure));
    lg_sizing_start();
    lg_threads_start();
    lg_collect_install();
    midden_heap_on_verify_failure(lg_heap, on_verify_failure, NULL);
    GC_parallel = (int)lg_heap->helpers.count - 1;
    if (exec_channel_is_subject(channel))
        channel->used_gc_threads = lg_heap->helpers.count;
    lg_report_totals();
    (void)atexit(at_exit);
    errno = error;
}

void lg_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static bool has_first_thread;
    pthread_once(&once, start);
    /* The thread that starts the library needs no registering, and may have said where its stack
     * is. */
    if (!md_load(&has_first_thread) &&
        !__atomic_exchange_n(&has_first_thread, true, __ATOMIC_RELAXED)) {
        lg_threads_register((uintptr_t)GC_stackbottom);
        GC_stackbottom = (char *)lg_self.mutator->thread.stack_base;
    }
}

LG_EXPORT void GC_init(void) { lg_start(); }
LG_EXPORT int GC_is_init_called(void) { return lg_heap != NULL; }
