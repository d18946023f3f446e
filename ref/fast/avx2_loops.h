/* Two loops of bf16_kernels.c that need shuffles which the compiler does not find. Each does a whole number of its
 * steps from the start, and returns how far it got. */
#ifndef QC_FAST_AVX2_LOOPS_H
#define QC_FAST_AVX2_LOOPS_H

#include <immintrin.h>

#include "kernels.h"
#include "lanes.h"

#define ODD_HALVES 0xAA /* a blend's mask */

ALWAYS_INLINE __m256i load_sixteen(const uint8_t *halves, ptrdiff_t index) {
    return _mm256_loadu_si256((const __m256i *)halves + index);
}

ALWAYS_INLINE __m256i magnitudes_of(__m256i halves) {
    return _mm256_and_si256(halves, _mm256_set1_epi16(INT16_MAX));
}

/* Eight blocks a step, transposed as they are folded. A NaN is the largest. */
ALWAYS_INLINE int block_amaxes_avx2(const uint8_t *halves, int blocks, int sixteens, float *amaxes) {
    int done = 0;
    for (; done + 8 <= blocks; done += 8) {
        __m256i most[8];
        for (int b = 0; b < 8; b++) {
            most[b] = _mm256_setzero_si256();
            for (int i = 0; i < sixteens; i++)
                most[b] = _mm256_max_epu16(most[b], magnitudes_of(load_sixteen(halves, (done + b) * sixteens + i)));
        }
        for (int b = 0; b < 8; b += 2)
            most[b] = _mm256_max_epu16(_mm256_unpacklo_epi16(most[b], most[b + 1]),
                                       _mm256_unpackhi_epi16(most[b], most[b + 1]));
        for (int b = 0; b < 8; b += 4)
            most[b] = _mm256_max_epu16(_mm256_unpacklo_epi32(most[b], most[b + 2]),
                                       _mm256_unpackhi_epi32(most[b], most[b + 2]));
        __m256i both =
            _mm256_max_epu16(_mm256_unpacklo_epi64(most[0], most[4]), _mm256_unpackhi_epi64(most[0], most[4]));
        __m128i eight = _mm_max_epu16(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
        _mm256_storeu_si256((__m256i *)(amaxes + done), _mm256_slli_epi32(_mm256_cvtepu16_epi32(eight), 16));
    }
    return done;
}

/* Which quarter of which binade each scaled magnitude lies in, counted from 0.375. Every tie of E2M1 starts a
 * quarter, and goes down if its top fraction bit is clear. Those count as the quarter below. */
ALWAYS_INLINE __m256i quarters_of(__m256i magnitudes, float factor) {
    __m256 gain = _mm256_set1_ps(factor);
    __m256i first = _mm256_slli_epi32(magnitudes, 16);
    __m256i second = _mm256_blend_epi16(_mm256_setzero_si256(), magnitudes, ODD_HALVES);
    first = _mm256_castps_si256(_mm256_mul_ps(_mm256_castsi256_ps(first), gain));
    second = _mm256_castps_si256(_mm256_mul_ps(_mm256_castsi256_ps(second), gain));
    __m256i high = _mm256_blend_epi16(_mm256_srli_epi32(first, 16), second, ODD_HALVES);
    __m256i low = _mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), ODD_HALVES);
    __m256i stays = _mm256_or_si256(low, _mm256_and_si256(high, _mm256_set1_epi16(0x40)));
    high = _mm256_add_epi16(high, _mm256_cmpeq_epi16(stays, _mm256_setzero_si256()));
    return _mm256_sub_epi16(_mm256_srai_epi16(high, 5), _mm256_set1_epi16((int16_t)(bits_of(0.375F) >> 21)));
}

/* 64 elements a step, with finite factors, each for 2^width_shift elements. Sets `unusual` on an Inf or NaN. */
ALWAYS_INLINE int encode_to_e2m1_avx2(const uint8_t *halves, int count, const float *factors, int width_shift,
                                      uint8_t *to, int32_t *unusual) {
    const __m256i codes_past_1 =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6));
    __m256i largest = _mm256_setzero_si256();
    int done = 0;
    for (; done + 64 <= count; done += 64) {
        prefetch_past(halves + 2 * (ptrdiff_t)done, 2 * CHUNK, 128);
        __m256i pairs[2];
        for (int half = 0; half < 2; half++) {
            __m256i inputs[2];
            __m256i quarters[2];
            for (int i = 0; i < 2; i++) {
                int at = done + 32 * half + 16 * i;
                inputs[i] = load_sixteen(halves, at / 16);
                largest = _mm256_max_epu16(largest, magnitudes_of(inputs[i]));
                quarters[i] = quarters_of(magnitudes_of(inputs[i]), factors[at >> width_shift]);
            }
            __m256i index = _mm256_min_epi8(_mm256_packs_epi16(quarters[0], quarters[1]), _mm256_set1_epi8(15));
            __m256i above_a_quarter = _mm256_cmpgt_epi8(index, _mm256_set1_epi8(-3));
            __m256i codes = _mm256_sub_epi8(_mm256_shuffle_epi8(codes_past_1, index), above_a_quarter);
            __m256i signs = _mm256_srli_epi16(_mm256_packs_epi16(inputs[0], inputs[1]), 4);
            codes = _mm256_or_si256(codes, _mm256_and_si256(signs, _mm256_set1_epi8(8)));
            pairs[half] = _mm256_maddubs_epi16(codes, _mm256_set1_epi16(0x1001));
        }
        _mm256_storeu_si256((__m256i *)(to + done / 2),
                            _mm256_permutevar8x32_epi32(_mm256_packus_epi16(pairs[0], pairs[1]),
                                                        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
    *unusual |= _mm256_movemask_epi8(_mm256_cmpgt_epi16(largest, _mm256_set1_epi16(0x7F7F))) != 0;
    return done;
}

#endif
