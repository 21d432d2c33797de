/* Starts runners as child processes, and tells apart the ways in which they end. */
#include "runners.h"

#include "harness/common/build_info.h"
#include "paths.h"

#include <midden/events.h>

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
    const char *label;
    int status;
} endings[] = {
    [ENDING_OK] = {"ok", STATUS_OK},
    [ENDING_OUT_OF_MEMORY] = {"out_of_memory", STATUS_OUT_OF_MEMORY},
    [ENDING_VERIFY_FAILED] = {"verify_failed", STATUS_VERIFY_FAILED},
    [ENDING_TIMEOUT] = {"timeout", STATUS_FAILED},
    [ENDING_CRASH] = {"crash", STATUS_FAILED},
};

const char *ending_label(enum ending ending) { return endings[ending].label; }
int ending_status(enum ending ending) { return endings[ending].status; }

bool plan_is_built(const char *plan) { return access(path_of_runner(plan).text, X_OK) == 0; }

static void require_runner(const char *plan, int status)
{
    if (!plan_is_built(plan))
        die(status, "%s is not built or not installed: there is no %s", plan,
            path_of_runner(plan).text);
}

const char *plan_find(const char *name)
{
    if (!name)
        name = build_info.default_plan;
    struct strings names = {0};
    for (const struct plan_name *plan = build_info.plans; plan->name; plan++) {
        if (same_name(name, plan->name)) {
            strings_free(&names);
            require_runner(plan->name, STATUS_USAGE);
            return plan->name;
        }
        strings_add(&names, plan->name);
    }
    die_unknown("plan", name, (const char *const *)names.items, names.count);
}

static void add_all(struct strings *line, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        strings_add(line, more->items[i]);
}

static struct strings line_start(const char *plan, const char *verb, const struct request *request)
{
    require_runner(plan, STATUS_FAILED);
    struct strings line = {0};
    strings_add(&line, path_of_runner(plan).text);
    strings_add(&line, verb);
    if (request->workload)
        strings_add(&line, request->workload);
    add_all(&line, &request->workload_flags);
    return line;
}

struct strings runner_command_line(const char *plan, const struct request *request,
                                   const char *heap)
{
    struct strings line = line_start(plan, "run", request);
    add_all(&line, &request->collector_flags);
    if (heap)
        strings_add(&line, words("--heap=%s", heap).text);
    if (request->peak_live_bytes != MIDDEN_ABSENT)
        strings_add(&line, words("--peak-live=%ju", (uintmax_t)request->peak_live_bytes).text);
    return line;
}

/* A timer outlasts exec, so the kernel ends a late runner with no watching by the parent. */
static void start_timer(double seconds)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    signal(SIGALRM, SIG_DFL);
    uint64_t us = (uint64_t)(seconds * 1e6 + 0.5);
    struct itimerval timer = {.it_value = {(time_t)(us / 1000000), (suseconds_t)(us % 1000000)}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

/* Returns the wait status. */
static int run_child(char **line, double timeout_seconds, int output, int errors)
{
    pid_t child = output < 0 || errors < 0 ? -1 : fork();
    if (child < 0)
        die(STATUS_FAILED, "cannot start %s: %s", line[0], strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output, STDOUT_FILENO);
        dup2(errors, STDERR_FILENO);
        start_timer(timeout_seconds);
        execv(line[0], line);
        dprintf(STDERR_FILENO, "midden: cannot run %s: %s\n", line[0], strerror(errno));
        _exit(STATUS_FAILED);
    }
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            die(STATUS_FAILED, "cannot wait for %s: %s", line[0], strerror(errno));
    return status;
}

static void pass_on(int errors)
{
    char buffer[4096];
    lseek(errors, 0, SEEK_SET);
    for (ssize_t length; (length = read(errors, buffer, sizeof buffer)) > 0;)
        fwrite(buffer, 1, (size_t)length, stderr);
}

/* Returns the wait status, and the JSON that the child printed, or NULL. */
static int capture(struct strings *line, double timeout_seconds, json_t **printed)
{
    int output = memfd_create("output", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
    int status = run_child(line->items, timeout_seconds, output, errors);
    strings_free(line);

    lseek(output, 0, SEEK_SET);
    FILE *stream = checked(fdopen(output, "r"));
    *printed = json_loadf(stream, 0, NULL);
    fclose(stream);

    /* A runner that gives a message in its result has nothing more to say. */
    if (!json_object_get(*printed, "message"))
        pass_on(errors);
    close(errors);
    if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_USAGE)
        _exit(STATUS_USAGE);
    return status;
}

static struct words death_words(int status)
{
    if (WIFSIGNALED(status))
        return words("was killed by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return words("exited with status %d and no valid result", WEXITSTATUS(status));
}

json_t *runner_describe(const char *plan, const struct request *request)
{
    struct strings line = line_start(plan, "describe", request);
    json_t *description;
    int status = capture(&line, 0, &description);
    if (status != 0 || !description)
        die(STATUS_FAILED, "the runner of %s %s", plan, death_words(status).text);
    return description;
}

const json_t *described_workload(const json_t *description)
{
    return json_array_get(json_object_get(description, "workloads"), 0);
}

const char *described_obstacle(const json_t *description)
{
    return text_at(described_workload(description), "unsupported");
}

enum ending runner_run(struct strings *line, double timeout_seconds, json_t **result)
{
    strings_add(line, "--json");
    int status = capture(line, timeout_seconds, result);

    /* The status and the result must agree: either alone could come from a crash. */
    for (enum ending ending = ENDING_OK; ending <= ENDING_VERIFY_FAILED; ending++)
        if (WIFEXITED(status) && WEXITSTATUS(status) == ending_status(ending) &&
            strcmp(text_at(*result, "outcome"), ending_label(ending)) == 0)
            return ending;

    bool late = timeout_seconds > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
    enum ending ending = late ? ENDING_TIMEOUT : ENDING_CRASH;
    struct words what =
        late ? words("passed its limit of %g s", timeout_seconds) : death_words(status);
    json_decref(*result);
    *result = checked(
        json_pack("{ss ss+}", "outcome", ending_label(ending), "message", "the run ", what.text));
    return ending;
}
