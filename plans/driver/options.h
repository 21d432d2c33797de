/* Turns the options that an embedder gave into those that a heap runs with. */
#ifndef MD_DRIVER_OPTIONS_H
#define MD_DRIVER_OPTIONS_H

#include "../../policies/space.h"
#include "../../utility/topology.h"

void md_options_set_defaults(struct midden_options *options);

/* Applies the environment, checks that the options agree, and replaces each `auto`.
 * `given` may be NULL. In resolve.c. */
bool md_options_resolve(struct midden_options *options, const struct midden_options *given,
                        const struct md_traits *traits, struct md_topology *topology,
                        struct midden_error *error);

#endif
