/* What a paper should say of the machine. */
#ifndef HARNESS_MACHINE_H
#define HARNESS_MACHINE_H

#include <jansson.h>

/* Facts that the system does not give are null. None varies from minute to minute. */
json_t *machine_json(void);

#endif
