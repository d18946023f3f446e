/* Counter-based random numbers: a value depends on its seed and index alone, never on threads or libm. */
#ifndef RANDOM_H
#define RANDOM_H

#include <stdint.h>

/* MurmurHash3's finaliser, which vectorises. */
static inline uint32_t scramble(uint32_t x) {
    x = (x ^ x >> 16) * 0x85EBCA6BU;
    x = (x ^ x >> 13) * 0xC2B2AE35U;
    return x ^ x >> 16;
}

static inline uint32_t random_at(uint32_t seed, uint64_t index) {
    return scramble(scramble(seed + (uint32_t)(index >> 32)) ^ scramble((uint32_t)index + 0x9E3779B9U));
}

/* In [0, 1). */
static inline float unit_interval(uint32_t random) {
    return (float)(int32_t)(random >> 8) * 0x1p-24F;
}

static inline uint32_t sum_of_bytes(uint32_t x) {
    x = (x & 0x00FF00FF) + (x >> 8 & 0x00FF00FF);
    return (x & 0xFFFF) + (x >> 16);
}

/* Close to a standard normal: the sum of twelve uniform bytes, with a fraction added to fill the mantissa. */
static inline float normal_from(uint32_t random) {
    uint32_t second = scramble(random + 1);
    uint32_t third = scramble(random + 2);
    int32_t sum = (int32_t)(sum_of_bytes(random) + sum_of_bytes(second) + sum_of_bytes(third));
    return ((float)(sum - 1530) + (unit_interval(second * 0x9E3779B1U + third) - 0.5F)) * 0x1p-8F;
}

#endif
