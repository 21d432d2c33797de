/* What the build knows and the source does not. build-info.sh writes the definitions. */
#ifndef HARNESS_BUILD_INFO_H
#define HARNESS_BUILD_INFO_H

#include <jansson.h>

struct plan_name {
    const char *name, *summary;
};

struct build_info {
    const char *commit; /* empty outside a checkout */
    const char *cflags;
    const char *default_plan;
    const char *python; /* empty if none has the study tool's modules */
    const char *source_dir, *bin_dir, *runner_dir, *data_dir;
    const struct plan_name *plans; /* and then the baselines; ends with an entry that has no name */
};

extern const struct build_info build_info;

/* The `build` member of results. */
json_t *build_json(void);

#endif
