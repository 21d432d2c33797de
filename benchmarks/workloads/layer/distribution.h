/* Random numbers with a mean of 1. They need no libm, whose results differ between systems. */
#ifndef WORKLOADS_DISTRIBUTION_H
#define WORKLOADS_DISTRIBUTION_H

#include "random.h"

/* Von Neumann's method: a falling run that starts at x has an odd length with probability e^-x. */
static inline double rng_exponential(struct rng *rng)
{
    for (unsigned whole = 0;; whole++) {
        double fraction = rng_unit(rng), last = fraction, next;
        bool odd = true;
        while ((next = rng_unit(rng)) < last) {
            last = next;
            odd = !odd;
        }
        if (odd)
            return whole + fraction;
    }
}

/* Pareto's, with shape 2: the larger of two uniform numbers is distributed as the root of one. */
static inline double rng_pareto(struct rng *rng)
{
    double first = 1 - rng_unit(rng), second = 1 - rng_unit(rng);
    return 0.5 / (first > second ? first : second);
}

#endif
