/* Seeded random numbers and checksums, which come out the same on every backend. */
#ifndef WORKLOADS_RANDOM_H
#define WORKLOADS_RANDOM_H

#include "object.h"

/* Steele, Lea and Flood's SplitMix64. Any state is a good seed. */
struct rng {
    uint64_t state;
};

/* A bijection in which each bit of the input affects every bit of the output. */
LAYER_INLINE uint64_t scramble(uint64_t value)
{
    value += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

LAYER_INLINE uint64_t rng_next(struct rng *rng)
{
    uint64_t state = rng->state;
    rng->state = state + 0x9e3779b97f4a7c15U;
    return scramble(state);
}

/* From 0 to bound - 1. */
LAYER_INLINE uint64_t rng_below(struct rng *rng, uint64_t bound)
{
    return (uint64_t)((__uint128_t)rng_next(rng) * bound >> 64);
}

/* At least 0, and less than 1. */
LAYER_INLINE double rng_unit(struct rng *rng) { return (double)(rng_next(rng) >> 11) * 0x1p-53; }

/* Folds in a value whose place in the sequence matters. */
LAYER_INLINE uint64_t checksum_chain(uint64_t checksum, uint64_t value)
{
    return ((checksum << 23 | checksum >> 41) + value + 1) * 0x9e3779b97f4a7c15U;
}

/* Folds in a value so that neither its order nor the thread that read it matters. */
LAYER_INLINE uint64_t checksum_add(uint64_t checksum, uint64_t value)
{
    return checksum + scramble(value);
}

#endif
