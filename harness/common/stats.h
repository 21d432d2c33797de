/* The heap's statistics, as members of a result. */
#ifndef HARNESS_STATS_H
#define HARNESS_STATS_H

#include "support.h"

#include <midden/events.h>
#include <midden/heap.h>

enum { RESULT_SCHEMA = 1 };

/* A level is reported as it stood at the end, and a total as its growth since `begin`, which may be
 * NULL. The three totals of pauses are left out: a run takes those from its list of pauses. */
void stats_report(json_t *result, const struct midden_stats *end, const struct midden_stats *begin);

#endif
