/* Drives the real midden command, through the shell, in a scratch directory of the test's own. */
#ifndef TESTS_HARNESS_DRIVE_H
#define TESTS_HARNESS_DRIVE_H

#include <criterion/criterion.h>
#include <jansson.h>

#include <stdbool.h>
#include <string.h>

/* Each suite starts and ends its tests with these. All that the others return lasts to the end. */
void drive_start(void);
void drive_stop(void);
#define DRIVEN_SUITE(name) TestSuite(name, .init = drive_start, .fini = drive_stop, .timeout = 300)

struct ran {
    const char *command, *out, *err;
    int status;
    json_t *json; /* the output, or NULL if that is not one JSON value */
};

/* `midden` is on the PATH, and $BUILD and $SOURCE name the two trees. */
struct ran shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The command must succeed and print JSON. */
json_t *shell_json(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Requires the status, and `text` on standard error. */
void expect_failure(struct ran ran, int status, const char *text);
void expect_success(struct ran ran);

/* Makes ./midden a command with the real runners of the plans... */
void stage_real_runners(void);
/* ...or with runners of the workloads in probes.c, for malloc and for $PROBE_PLAN. */
void stage_probes(void);

/* Replaces a staged runner with a script: `describe` goes to the real one, which is "$real", and
 * `run` does `commands`. */
void stage_fault(const char *plan, const char *commands);

/* From `midden list --json`, so that a new plan or workload is tested with no edit here. */
const json_t *listed(const char *key);
const char *first_collector(void);
bool is_collector(const json_t *plan);
bool is_generated(const json_t *workload);
bool can_run(const json_t *plan, const json_t *workload);

#define EACH(item, array)                                                                          \
    for (size_t item##_index = 0, item##_stop = 0; !item##_stop; item##_stop = 1)                  \
        for (const json_t *item /* NOLINT: a declaration */;                                       \
             ((item) = json_array_get(array, item##_index)); item##_index++)

/* These require the member to be there, with that type. */
const json_t *member(const json_t *object, const char *key);
const char *text(const json_t *object, const char *key);
double number(const json_t *object, const char *key);
bool is_set(const json_t *object, const char *key);
const char *name(const json_t *object);

#endif
