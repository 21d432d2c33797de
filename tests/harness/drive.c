/* Runs shell commands for the tests, and keeps what they print. */
#include "drive.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[PATH_MAX];
static json_t *kept, *list;

static json_t *keep(json_t *value)
{
    json_array_append_new(kept, value);
    return value;
}

void drive_start(void)
{
    kept = json_array();
    /* The variable lets these tests drive another build, such as one under ThreadSanitizer. */
    const char *build = getenv("MIDDEN_TEST_BUILD");
    if (!build)
        build = BUILD_DIR;
    setenv("BUILD", build, true);
    setenv("SOURCE", SOURCE_DIR, true);
    setenv("PATH", json_string_value(keep(json_sprintf("%s:%s", build, getenv("PATH")))), true);
    setenv("PROBE_PLAN", PROBE_PLAN, true);
    unsetenv("MIDDEN_OPTIONS");
    snprintf(scratch, sizeof scratch, "%s/midden-test-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    cr_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

static int run_script(const char *script, const char *argument)
{
    pid_t child = fork();
    if (child == 0) {
        /* Criterion passes its own state to a test in this variable. */
        unsetenv("BXFI_MAP");
        execl("/bin/sh", "sh", "-c", script, "sh", argument, NULL);
        _exit(127);
    }
    int status = 0;
    cr_assert(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void drive_stop(void)
{
    run_script("rm -rf \"$1\"", scratch);
    json_decref(kept);
}

static const char *contents(const char *path)
{
    FILE *file = fopen(path, "r");
    cr_assert(file);
    char *all = NULL;
    size_t capacity = 0;
    bool any = getdelim(&all, &capacity, '\0', file) > 0;
    json_t *string = keep(json_string_nocheck(any ? all : ""));
    free(all);
    fclose(file);
    return json_string_value(string);
}

__attribute__((format(printf, 1, 0))) static struct ran run(const char *format, va_list arguments)
{
    struct ran ran = {.command = json_string_value(keep(json_vsprintf(format, arguments)))};
    ran.status = run_script("exec >.out 2>.err </dev/null; eval \"$1\"", ran.command);
    ran.out = contents(".out");
    ran.err = contents(".err");
    ran.json = keep(json_loads(ran.out, JSON_REJECT_DUPLICATES, NULL));
    return ran;
}

struct ran shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct ran ran = run(format, arguments);
    va_end(arguments);
    return ran;
}

json_t *shell_json(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct ran ran = run(format, arguments);
    va_end(arguments);
    expect_success(ran);
    cr_assert(ran.json, "`%s` printed no JSON: %.300s", ran.command, ran.out);
    return ran.json;
}

void expect_failure(struct ran ran, int status, const char *text)
{
    cr_assert(ran.status == status && strstr(ran.err, text),
              "`%s` should give status %d and \"%s\", but gave %d and: %.700s", ran.command, status,
              text, ran.status, ran.err);
}

void expect_success(struct ran ran) { expect_failure(ran, 0, ""); }

void stage_real_runners(void)
{
    expect_success(shell("cp \"$BUILD/midden\" . && ln -s \"$BUILD\"/midden-run-* ."));
}

void stage_probes(void)
{
    expect_success(shell("cp \"$BUILD/midden\" . && probe=$BUILD/tests/harness/probe && "
                         "ln -s \"$probe-census\" midden-run-census && "
                         "ln -s \"$probe-malloc\" midden-run-malloc && "
                         "ln -s \"$probe-plan\" midden-run-$PROBE_PLAN"));
}

void stage_fault(const char *plan, const char *commands)
{
    expect_success(
        shell("rm midden-run-%s && cat >midden-run-%s <<'END' && chmod +x midden-run-%s\n"
              "#!/bin/sh\n"
              "real=$BUILD/midden-run-%s\n"
              "[ \"$1\" = run ] || exec \"$real\" \"$@\"\n"
              "%s\n"
              "END\n",
              plan, plan, plan, plan, commands));
}

const json_t *listed(const char *key)
{
    if (!list)
        list = shell_json("midden list --json");
    const json_t *value = member(list, key);
    cr_assert(!json_is_array(value) || json_array_size(value) > 0, "no %s are listed", key);
    return value;
}

bool is_collector(const json_t *plan)
{
    return is_set(plan, "collects") && !is_set(plan, "baseline");
}

const char *first_collector(void)
{
    EACH (plan, listed("plans"))
        if (is_collector(plan))
            return name(plan);
    cr_assert_fail("no plan collects");
    return "";
}

bool is_generated(const json_t *workload)
{
    EACH (parameter, member(workload, "parameters"))
        if (json_is_null(member(parameter, "default")))
            return false;
    return true;
}

bool can_run(const json_t *plan, const json_t *workload)
{
    return !json_object_get(member(plan, "unsupported"), name(workload));
}

const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    cr_assert(value, "there is no member \"%s\"", key);
    return value;
}

const char *text(const json_t *object, const char *key)
{
    const char *string = json_string_value(member(object, key));
    cr_assert(string, "\"%s\" is not a string", key);
    return string;
}

double number(const json_t *object, const char *key)
{
    const json_t *value = member(object, key);
    cr_assert(json_is_number(value), "\"%s\" is not a number", key);
    return json_number_value(value);
}

bool is_set(const json_t *object, const char *key)
{
    const json_t *value = member(object, key);
    cr_assert(json_is_boolean(value), "\"%s\" is not a boolean", key);
    return json_is_true(value);
}

const char *name(const json_t *object) { return text(object, "name"); }
