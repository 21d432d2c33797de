/* Finds the runners, starts them, and reads what they report. */
#ifndef HARNESS_RUNNERS_H
#define HARNESS_RUNNERS_H

#include "harness/common/request.h"
#include "harness/common/support.h"

/* The runner that measures live bytes, and that answers for the workloads. It is not a plan. */
#define CENSUS "census"

bool plan_is_built(const char *plan);

/* The proper spelling of a plan or baseline, or for NULL the default. Dies unless it is built. */
const char *plan_find(const char *name);

/* What a runner says of itself, and of the request's workload, or of all if it names none.
 * Dies if the runner finds fault with the request. */
json_t *runner_describe(const char *plan, const struct request *request);

/* From such a description: the request's workload, and why the plan cannot run it, or "". */
const json_t *described_workload(const json_t *description);
const char *described_obstacle(const json_t *description);

/* The command line of a run. `heap` is the value of --heap, or NULL. */
struct strings runner_command_line(const char *plan, const struct request *request,
                                   const char *heap);

enum ending {
    ENDING_OK,
    ENDING_OUT_OF_MEMORY,
    ENDING_VERIFY_FAILED,
    ENDING_TIMEOUT,
    ENDING_CRASH,
};

/* As the `outcome` of a result. */
const char *ending_label(enum ending ending);

/* Runs a command line in a fresh process, with --json, and frees it. Dies if the runner finds
 * fault with the input. `*result` has at least `outcome`, and unless that is ok, `message`. */
enum ending runner_run(struct strings *line, double timeout_seconds, json_t **result);

/* The exit status that stands for an ending. */
int ending_status(enum ending ending);

#endif
