/* The form of a run's result that people read. */
#ifndef HARNESS_SUMMARY_H
#define HARNESS_SUMMARY_H

#include <jansson.h>

void summary_print(const json_t *result);

#endif
