/* The common case in few passes: bf16 is never widened into a buffer, and each lane takes two neighbouring
 * elements. */
#include "kernels.h"
#include "lanes.h"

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

/* Returns whether any element was Inf or NaN. */
ALWAYS_INLINE bool encode_pairs(const fast_encoding *encoding, const uint8_t *restrict halves,
                                const float *restrict factors, ptrdiff_t pairs, bool nibbles,
                                uint8_t *restrict to) {
    const int cut = F32_FRACTION_BITS - encoding->mantissa_bits;
    const int sign_shift = 15 - __builtin_ctz(encoding->sign_bit);
    const int32_t lowest = encoding->lowest_field << F32_FRACTION_BITS;
    const int32_t largest = (int32_t)encoding->largest_bits;
    uint32_t carries = 0;
    _Alignas(64) uint32_t packed[STRIP_PAIRS];
    for (ptrdiff_t i = 0; i < pairs; i++) {
        uint32_t pair;
        memcpy(&pair, halves + 4 * i, sizeof pair);
        uint32_t magnitudes = pair & ~PAIR_SIGNS;
        carries |= magnitudes + 0x00800080; /* an exponent of all ones carries into the sign */
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the blocks cover every pair
        int32_t first = (int32_t)bits_of(float_of(magnitudes << 16) * factors[i]);
        int32_t second = (int32_t)bits_of(float_of(magnitudes & 0xFFFF0000) * factors[i]);
        uint32_t codes = (round_plainly(first, cut, lowest, largest) & 0xFF) |
                         round_plainly(second, cut, lowest, largest) << 16 | (pair ^ magnitudes) >> sign_shift;
        if (nibbles)
            packed[i] = codes | codes >> 12;
        else
            memcpy(to + 2 * i, &(uint16_t){(uint16_t)(codes | codes >> 8)}, sizeof(uint16_t));
    }
    /* Narrowing in a second loop keeps the first within the registers. */
    for (ptrdiff_t i = 0; nibbles && i < pairs; i++)
        to[i] = (uint8_t)packed[i];
    return carries & PAIR_SIGNS;
}

static bool encode_blocks(const fast_encoding *encoding, const uint8_t *halves, int count, int width,
                          const float *factors, bool nibbles, uint8_t *to) {
    int blocks = (count + width - 1) / width;
    int32_t unusual = 0;
    for (int i = 0; i < blocks; i++)
        unusual |= bits_of(factors[i]) >= F32_INF;
    if (unusual)
        return false;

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
        unusual |= nibbles ? encode_pairs(encoding, strip, of_pair + done, pairs, true, to + done)
                           : encode_pairs(encoding, strip, of_pair + done, pairs, false, to + 2 * done);
    }
    return !unusual;
}

const fast_bf16_kernels FOR_ISA(fast_bf16) = {block_amaxes, encode_blocks};
