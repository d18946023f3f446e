/* What the kernel files share: operations on one lane of a loop that the compiler vectorises. */
#ifndef QC_FAST_LANES_H
#define QC_FAST_LANES_H

#include <stdbool.h>
#include <stddef.h>

#include "bits.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE int32_t min_i32(int32_t a, int32_t b) {
    return a < b ? a : b;
}

ALWAYS_INLINE int32_t max_i32(int32_t a, int32_t b) {
    return a > b ? a : b;
}

ALWAYS_INLINE int16_t max_i16(int16_t a, int16_t b) {
    return (int16_t)(a > b ? a : b);
}

/* A mask and not a condition, which compilers turn back into branches. */
ALWAYS_INLINE uint32_t pick(bool condition, uint32_t if_true, uint32_t if_false) {
    uint32_t mask = 0U - condition;
    return (if_true & mask) | (if_false & ~mask);
}

ALWAYS_INLINE float pick_float(bool condition, float if_true, float if_false) {
    return float_of(pick(condition, bits_of(if_true), bits_of(if_false)));
}

ALWAYS_INLINE uint16_t load_half(const uint8_t *from, ptrdiff_t index) {
    uint16_t half;
    memcpy(&half, from + 2 * index, sizeof half);
    return half;
}

/* The magnitude of a 16-bit float's code, or 0 for one above `nan_above`. */
ALWAYS_INLINE int16_t magnitude_of_half(uint16_t half, int16_t nan_above) {
    int16_t magnitude = (int16_t)(half & 0x7FFF);
    return (int16_t)(magnitude > nan_above ? 0 : magnitude);
}

/* The code of a magnitude that is not NaN, in the low byte, for an encoding that `is_plain`. Adding a power of two
 * that is 23 binades above the format's step makes the FPU round to that step. Its low bits carry the binade's
 * first code. */
ALWAYS_INLINE uint32_t round_plainly(int32_t magnitude, int cut, int32_t lowest, int32_t largest) {
    int32_t clamped = min_i32(magnitude, largest);
    int32_t binade = max_i32(clamped & (int32_t)F32_INF, lowest);
    uint32_t magic = (uint32_t)binade + (uint32_t)((binade >> cut) + (cut << F32_FRACTION_BITS) - (lowest >> cut));
    return bits_of(float_of((uint32_t)clamped) + float_of(magic));
}

#endif
