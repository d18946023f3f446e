/* The common case in few passes: bf16 is never widened into a buffer, and each lane takes two neighbouring
 * elements. */
#include "kernels.h"
#include "lanes.h"

#if defined(__AVX2__) && !defined(__AVX512F__)
#define HAS_AVX2_LOOPS
#include "avx2_loops.h"
#endif

#define PAIR_SIGNS 0x80008000U
#define STRIP_PAIRS 256

/* Folds each 16 elements into 8 magnitudes, which needs no shuffle. */
ALWAYS_INLINE void fold_sixteens(const uint8_t *restrict halves, ptrdiff_t count, int16_t nan_above,
                                 int16_t *restrict to) {
    for (ptrdiff_t i = 0; i < count; i++)
#pragma omp simd
        for (int j = 0; j < 8; j++)
            to[8 * i + j] = max_i16(magnitude_of_half(load_half(halves, 16 * i + j), nan_above),
                                    magnitude_of_half(load_half(halves, 16 * i + 8 + j), nan_above));
}

static void block_amaxes(const uint8_t *restrict halves, int blocks, int width, int32_t nan_above,
                         float *restrict amaxes) {
#ifdef HAS_AVX2_LOOPS
    if (nan_above >> 16 == INT16_MAX && width <= 32) {
        int done = width == 16 ? block_amaxes_avx2(halves, blocks, 1, amaxes)
                               : block_amaxes_avx2(halves, blocks, 2, amaxes);
        halves += (ptrdiff_t)2 * done * width, amaxes += done, blocks -= done;
    }
#endif
    _Alignas(64) int16_t levels[CHUNK];
    int16_t *level = levels;
    ptrdiff_t count = (ptrdiff_t)blocks * width / 2;
    if (nan_above >> 16 == INT16_MAX)
        fold_sixteens(halves, count / 8, INT16_MAX, level);
    else
        fold_sixteens(halves, count / 8, (int16_t)(nan_above >> 16), level);
    // NOLINTBEGIN(clang-analyzer-core.*): each level fills what the next one reads
    for (; count > blocks; count /= 2) {
        const int16_t *restrict from = level;
        int16_t *restrict to = level + count;
        for (ptrdiff_t i = 0; i < count / 2; i++)
            to[i] = max_i16(from[2 * i], from[2 * i + 1]);
        level += count;
    }
    for (int i = 0; i < blocks; i++)
        amaxes[i] = float_of((uint32_t)level[i] << 16);
    // NOLINTEND(clang-analyzer-core.*)
}

ALWAYS_INLINE void repeat(const float *restrict factors, int blocks, int times, float *restrict to) {
    for (ptrdiff_t block = 0; block < blocks; block++) {
        float factor = factors[block];
#pragma omp simd
        for (int i = 0; i < times; i++)
            to[block * times + i] = factor;
    }
}

typedef struct scaled_pair {
    float first, second; /* magnitudes */
    uint32_t signs;
    uint32_t carries; /* has a sign set for each Inf or NaN */
} scaled_pair;

ALWAYS_INLINE scaled_pair scale_pair(const uint8_t *halves, const float *factors, ptrdiff_t index) {
    uint32_t pair;
    memcpy(&pair, halves + 4 * index, sizeof pair);
    uint32_t magnitudes = pair & ~PAIR_SIGNS;
    float factor = factors[index]; // NOLINT(clang-analyzer-core.*): the blocks cover every pair
    return (scaled_pair){float_of(magnitudes << 16) * factor, float_of(magnitudes & 0xFFFF0000) * factor,
                         pair ^ magnitudes, magnitudes + 0x00800080};
}

/* This and the next return whether any element was Inf or NaN. */
ALWAYS_INLINE bool encode_to_bytes(const fast_encoding *encoding, const uint8_t *restrict halves,
                                   const float *restrict factors, ptrdiff_t pairs, uint8_t *restrict to) {
    const int cut = F32_FRACTION_BITS - encoding->mantissa_bits;
    const int sign_shift = 15 - __builtin_ctz(encoding->sign_bit);
    const int32_t lowest = encoding->lowest_field << F32_FRACTION_BITS;
    const int32_t largest = (int32_t)encoding->largest_bits;
    uint32_t carries = 0;
    for (ptrdiff_t i = 0; i < pairs; i++) {
        scaled_pair pair = scale_pair(halves, factors, i);
        carries |= pair.carries;
        uint32_t codes = (round_plainly((int32_t)bits_of(pair.first), cut, lowest, largest) & 0xFF) |
                         round_plainly((int32_t)bits_of(pair.second), cut, lowest, largest) << 16 |
                         pair.signs >> sign_shift;
        memcpy(to + 2 * i, &(uint16_t){(uint16_t)(codes | codes >> 8)}, sizeof(uint16_t));
    }
    return carries & PAIR_SIGNS;
}

/* As round_plainly, but cheaper: the low byte is the code plus twice the exponent field of 1. */
ALWAYS_INLINE uint32_t round_e2m1(float magnitude) {
    int32_t clamped = min_i32((int32_t)bits_of(magnitude), (int32_t)bits_of(6));
    uint32_t binade = (uint32_t)max_i32(clamped & (int32_t)F32_INF, (int32_t)bits_of(1));
#ifdef __FMA__ /* the product is exact, so fusing changes only the speed */
    float steps = __builtin_fmaf(float_of(binade), 0x1p22F, float_of((uint32_t)clamped));
#else
    float steps = float_of(binade) * 0x1p22F + float_of((uint32_t)clamped);
#endif
    return bits_of(steps) + (binade >> 22);
}

ALWAYS_INLINE bool encode_to_e2m1(const uint8_t *restrict halves, const float *restrict factors, ptrdiff_t pairs,
                                  uint8_t *restrict to) {
    _Alignas(64) uint32_t packed[STRIP_PAIRS];
    uint32_t carries = 0;
    for (ptrdiff_t i = 0; i < pairs; i++) {
        scaled_pair pair = scale_pair(halves, factors, i);
        carries |= pair.carries;
        uint32_t codes = round_e2m1(pair.first) + (round_e2m1(pair.second) << 4) - 2 * F32_BIAS * 0x11;
        packed[i] = codes | pair.signs >> 12 | pair.signs >> 24;
    }
    /* Narrowing in a second loop keeps the first within the registers. */
    for (ptrdiff_t i = 0; i < pairs; i++)
        to[i] = (uint8_t)packed[i];
    return carries & PAIR_SIGNS;
}

static bool encode_blocks(const fast_encoding *encoding, const uint8_t *halves, int count, int width,
                          const float *factors, bool nibbles, uint8_t *to) {
    int blocks = (count + width - 1) / width;
    bool is_e2m1 = encoding->sign_bit == 8 && encoding->mantissa_bits == 1 && encoding->lowest_field == F32_BIAS &&
                   encoding->largest_bits == bits_of(6);
    int32_t unusual = nibbles && !is_e2m1;
    for (int i = 0; i < blocks; i++)
        unusual |= bits_of(factors[i]) >= F32_INF;
    if (unusual)
        return false;

#ifdef HAS_AVX2_LOOPS
    if (nibbles && (width == 16 || width == 32)) {
        int done = encode_to_e2m1_avx2(halves, count, factors, width == 16 ? 4 : 5, to, &unusual);
        halves += (ptrdiff_t)2 * done, to += done / 2, count -= done;
        factors += done / width, blocks -= done / width;
    }
#endif
    _Alignas(64) float of_pair[CHUNK / 2];
    if (width == 16)
        repeat(factors, blocks, 8, of_pair);
    else if (width == 32)
        repeat(factors, blocks, 16, of_pair);
    else
        repeat(factors, blocks, width / 2, of_pair);
    for (ptrdiff_t done = 0; done < count / 2; done += STRIP_PAIRS) {
        const uint8_t *strip = halves + 4 * done;
        prefetch_past(strip, 2 * CHUNK, 4 * STRIP_PAIRS);
        ptrdiff_t pairs = min_i64(STRIP_PAIRS, count / 2 - done);
        unusual |= nibbles ? encode_to_e2m1(strip, of_pair + done, pairs, to + done)
                           : encode_to_bytes(encoding, strip, of_pair + done, pairs, to + 2 * done);
    }
    return !unusual;
}

const fast_bf16_kernels FOR_ISA(fast_bf16) = {block_amaxes, encode_blocks};
