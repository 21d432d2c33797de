/* Picks the tests that apply to the plan, and runs them.
 *
 * Criterion's runner maps memory at addresses that ThreadSanitizer forbids, and hides a test from
 * a debugger. So there is a plain one too, which TSan builds always use. */
#include "check.h"
#include "sanitizers.h"
#include "vm.h"

#include <criterion/internal/ordered-set.h>
#include <criterion/options.h>

#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#if TEST_ASAN
#include <sanitizer/lsan_interface.h>
#endif

enum { AUTOMAKE_SKIP = 77, DEFAULT_TIMEOUT_SECONDS = 120 };

const struct plan_test *this_test;
static pid_t criterion_thread; /* the only one from which Criterion can report */
static bool is_plain;
static char context[1024];

void check_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void check_fail(const char *file, int line, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (gettid() == criterion_thread)
        cr_assert_fail("%s:%d: %s [%s]", file, line, message, context);
    fprintf(stderr, "%s:%d: %s [%s]\n", file, line, message, context);
    abort();
}

uint64_t test_setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    CHECK_THAT(!errno && !*end && *text != '-', "%s=%s is not a whole number", name, text);
    return number;
}

void plan_test_run(const struct plan_test *test)
{
    this_test = test;
    if (!is_plain)
        criterion_thread = gettid();
    test->body();
    if (vm.heap)
        vm_stop();
#if TEST_ASAN
    /* Criterion ignores a leak that is found at exit. */
    CHECK_THAT(!__lsan_do_recoverable_leak_check(), "memory leaked");
#endif
}

static bool applies(const struct criterion_test *test)
{
    const struct plan_test *declared = test->data->data;
    if ((declared->needs & ONE_WORKER) && declared->workers != 1)
        return false;
    char name[256];
    snprintf(name, sizeof name, "%s/%s", test->category, test->name);
    const char *pattern = criterion_options.pattern;
    if (!pattern)
        pattern = getenv("MIDDEN_TEST_FILTER");
    return has(declared->needs & ~(unsigned)ONE_WORKER) &&
           (!pattern || fnmatch(pattern, name, FNM_EXTMATCH) == 0);
}

static bool run_plain(const struct criterion_test *test, unsigned timeout_seconds, bool alone)
{
    if (alone) {
        alarm(timeout_seconds);
        plan_test_run(test->data->data);
        exit(0);
    }
    char name[256];
    snprintf(name, sizeof name, "%s/%s", test->category, test->name);
    fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        /* jemalloc makes its locks anew in a child, while TSan takes them to be still held. */
        execl("/proc/self/exe", program_invocation_name, "--filter", name, (char *)NULL);
        _exit(127);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    if (status)
        fprintf(stderr, "[FAIL] %s::%s: %s\n", test->category, test->name,
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "bad exit status");
    return status == 0;
}

#define FOR_EACH_TEST(test, tests)                                                                 \
    FOREACH_SET(struct criterion_suite_set *suite, (tests)->suites)                                \
    FOREACH_SET(struct criterion_test *test, suite->tests) /* NOLINT: a declaration */

/* Criterion's FOREACH_SET reuses its variables' names when it nests. */
#pragma GCC diagnostic ignored "-Wshadow"

static bool run_tests(struct criterion_test_set *tests)
{
    unsigned timeout_seconds = test_setting("MIDDEN_TEST_TIMEOUT", DEFAULT_TIMEOUT_SECONDS);
    unsigned selected = 0, failed = 0;
    FOR_EACH_TEST(test, tests)
    {
        test->data->disabled = !applies(test);
        test->data->timeout = timeout_seconds;
        selected += !test->data->disabled;
    }
    if (!selected) {
        fprintf(stderr, "no test that applies to this plan matches the filter\n");
        exit(AUTOMAKE_SKIP);
    }
    criterion_options.pattern = NULL;
    if (!is_plain)
        return criterion_run_all_tests(tests);

    FOR_EACH_TEST(test, tests)
    {
        if (!test->data->disabled)
            failed += !run_plain(test, timeout_seconds, selected == 1);
    }
    fprintf(stderr, "[====] Synthesis: Tested: %u | Passing: %u | Failing: %u\n", selected,
            selected - failed, failed);
    return !failed;
}

int main(int argc, char **argv)
{
    if (traits.redundant) {
        fprintf(stderr, "this variant makes no difference to this plan\n");
        return AUTOMAKE_SKIP;
    }
    is_plain = TEST_TSAN || test_setting("MIDDEN_TEST_PLAIN", 0);
    struct criterion_test_set *tests = criterion_initialize();
    bool passed = !criterion_handle_args(argc, argv, true) || run_tests(tests);
    criterion_finalize(tests);
    return passed ? 0 : 1;
}
