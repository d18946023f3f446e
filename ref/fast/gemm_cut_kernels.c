/* Fused blocks of narrow terms, at one FMA and one change of sign for each product.
 *
 * A sum starts at 1.5 * 2^23 times its block's last place, so that this is its own last place too. Rounding down,
 * an FMA of |a| and |b| then adds exactly the product cut toward zero. A negative product is added to the negated
 * sum, so the sum's sign bit changes whenever the products' sign does. */
#include "gemm_kernels.h"
#include "lanes.h"

#ifdef __AVX2__
#include <immintrin.h>

/* ROWS by STRIP sums hide the latency of an FMA and its change of sign, and fit the registers. */
#define STRIP 4
#ifdef __AVX512F__
#define ROWS 4
#define LANES 16
#define FLIP_FORMS 1
#define VECTOR(operation) _mm512_##operation
#define LANE_IN_FOUR                                                                                               \
    { 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3 }
#define WIDEN_BYTES(from) _mm512_cvtepu8_epi32(_mm_load_si128((const __m128i *)(from)))
#define WIDEN_HALVES(from) _mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)(from)))
#define SHIFT_LANES(x) _mm512_alignr_epi32(x, _mm512_setzero_si512(), LANES - 1)
typedef __m512i bytes;
#else
#define ROWS 3
#define LANES 8
#define FLIP_FORMS 2 /* without a XOR of three, B's flips are also kept inverted, and A's choose between them */
#define VECTOR(operation) _mm256_##operation
#define LANE_IN_FOUR                                                                                               \
    { 0, 1, 2, 3, 0, 1, 2, 3 }
#define WIDEN_BYTES(from) _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(from)))
#define WIDEN_HALVES(from) _mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)(from)))
#define SHIFT_LANES(x) _mm256_alignr_epi8(x, _mm256_permute2x128_si256(x, x, 8), 12)
typedef __m256i bytes;
#endif

#define BYTE_VECTORS (PANEL / (4 * LANES))
#define HALF_A_BINADE (1U << (F32_FRACTION_BITS - 1))

/* Exponents become bytes from 65 to 127, and a zero's becomes 0. Any sum with a zero's is then below the others. */
#define BYTE_BIAS 96
_Static_assert(BYTE_BIAS + CUT_RANGE <= 127 && BYTE_BIAS - CUT_RANGE - 1 >= 64, "sums of exponents fit a byte");
_Static_assert(TILE_ROWS % ROWS == 0, "a tile is whole groups of rows");

/* Keeps the compiler from loading a vector again for each use, or reordering the loop until it spills. */
#define KEEP_IN_REGISTER(x) __asm__ volatile("" : "+v"(x))

typedef float floats __attribute__((vector_size(4 * LANES), may_alias));
typedef uint32_t words __attribute__((vector_size(4 * LANES), may_alias));

/* One block of each side. A flip is the sign bit, where a factor's differs from the last one's. */
typedef struct panel_block {
    _Alignas(64) float magnitudes[MOST_CUT_LENGTH][PANEL];
    uint32_t flips[MOST_CUT_LENGTH][FLIP_FORMS][PANEL];
    uint8_t exponents[MOST_CUT_LENGTH][PANEL];
} panel_block;

typedef struct rows_block {
    _Alignas(64) float magnitudes[ROWS][MOST_CUT_LENGTH];
    uint32_t flips[ROWS][MOST_CUT_LENGTH];     /* with two forms of B's, the distance in bytes to the one to take */
    uint32_t exponents[ROWS][MOST_CUT_LENGTH]; /* four times each, since a word is cheaper to broadcast */
} rows_block;

ALWAYS_INLINE void prepare_panel(const float *restrict values, const int16_t *restrict exponents, int length,
                                 panel_block *restrict to) {
    words signs[PANEL / LANES] = {{0}};
    for (ptrdiff_t k = 0; k < length; k++) {
#pragma GCC unroll 8
        for (ptrdiff_t j = 0; j < PANEL; j += LANES) {
            words bits = *(const words *)&values[k * PANEL + j];
            words flips = (bits & F32_SIGN) ^ signs[j / LANES];
            signs[j / LANES] = bits & F32_SIGN;
            *(words *)&to->magnitudes[k][j] = bits & F32_MAGNITUDE;
            for (uint32_t form = 0; form < FLIP_FORMS; form++)
                *(words *)&to->flips[k][form][j] = flips ^ form * F32_SIGN;
        }
        for (int j = 0; j < PANEL; j++)
            to->exponents[k][j] = (uint8_t)max_i16((int16_t)(exponents[k * PANEL + j] + BYTE_BIAS), 0);
    }
}

/* It takes MOST_CUT_LENGTH factors whatever the block's length, as whole vectors. */
ALWAYS_INLINE void prepare_row(const float *values, const int16_t *exponents, int row, rows_block *restrict to) {
    for (int k = 0; k < MOST_CUT_LENGTH; k += LANES) {
        words own;
        memcpy(&own, values + k, sizeof own);
        words before = (words)SHIFT_LANES((bytes)own);
        if (k > 0)
            memcpy(&before, values + k - 1, sizeof before);
        *(words *)&to->magnitudes[row][k] = own & F32_MAGNITUDE;
        *(words *)&to->flips[row][k] = FLIP_FORMS == 1
                                           ? (own ^ before) & F32_SIGN
                                           : ((own ^ before) >> 31) * (uint32_t)(PANEL * sizeof(uint32_t));
        bytes biased = VECTOR(max_epi32)((bytes)((words)WIDEN_HALVES(exponents + k) + BYTE_BIAS), (bytes){0});
        const words lowest_bytes = 0x04040404U * (words)LANE_IN_FOUR;
        *(words *)&to->exponents[row][k] = (words)VECTOR(shuffle_epi8)(biased, (bytes)lowest_bytes);
    }
}

/* Gives the fp32 exponent field of each block's largest product. */
ALWAYS_INLINE void find_largest(const rows_block *a, const panel_block *b, int length, uint8_t (*to)[PANEL]) {
    bytes largest[ROWS][BYTE_VECTORS] = {{{0}}};
#pragma GCC unroll 4
    for (int k = 0; k < length; k++)
        for (int i = 0; i < ROWS; i++)
            for (int v = 0; v < BYTE_VECTORS; v++) {
                bytes sum = VECTOR(add_epi8)(VECTOR(set1_epi32)((int32_t)a->exponents[i][k]),
                                             ((const bytes *)b->exponents[k])[v]);
                largest[i][v] = VECTOR(max_epu8)(largest[i][v], sum);
            }
    for (int i = 0; i < ROWS; i++)
        for (int v = 0; v < BYTE_VECTORS; v++)
            ((bytes *)to[i])[v] = VECTOR(subs_epu8)(largest[i][v], VECTOR(set1_epi8)(2 * BYTE_BIAS - F32_BIAS));
}

/* Leaves where the sum starts in the place of c, and returns that with c added. */
ALWAYS_INLINE floats start_sum(floats *c, const uint8_t *largest, uint32_t places) {
    words bits = (words)*c;
    words binade = (words)VECTOR(max_epi32)((bytes)((words)WIDEN_BYTES(largest) << F32_FRACTION_BITS),
                                            (bytes)(bits & F32_INF));
    words start = binade + (places << F32_FRACTION_BITS | HALF_A_BINADE);
    *c = (floats)start;
    return (floats)((words)((floats)(start | (bits & F32_SIGN)) + (floats)(bits & F32_MAGNITUDE)) & F32_MAGNITUDE);
}

ALWAYS_INLINE floats flip(floats sum, uint32_t of_a, const uint32_t *of_b) {
#ifdef __AVX512F__
    return (floats)_mm512_ternarylogic_epi32((bytes)sum, _mm512_set1_epi32((int32_t)of_a), *(const bytes *)of_b,
                                             0x96);
#else
    return _mm256_xor_ps(sum, *(const floats *)((const char *)of_b + of_a));
#endif
}

ALWAYS_INLINE void fuse_strip(const qc_fused_block *block, const rows_block *a, const panel_block *b, int first,
                              uint8_t (*largest)[PANEL], float (*c)[PANEL]) {
    const uint32_t places = (uint32_t)(F32_FRACTION_BITS - block->fraction_bits);
    const uint32_t kept = ~0U << (F32_FRACTION_BITS - block->result_bits);
    floats sums[STRIP * ROWS];
#pragma GCC unroll 16
    for (int n = 0; n < STRIP * ROWS; n++) {
        int j = first + n / ROWS * LANES;
        sums[n] = start_sum((floats *)&c[n % ROWS][j], &largest[n % ROWS][j], places);
    }
    for (int k = 0; k < block->length; k++)
#pragma GCC unroll 4
        for (int v = 0; v < STRIP; v++) {
            int j = first + v * LANES;
            floats of_b = *(const floats *)&b->magnitudes[k][j];
            KEEP_IN_REGISTER(of_b);
#pragma GCC unroll 4
            for (int i = 0; i < ROWS; i++) {
                floats sum = VECTOR(fmadd_ps)(VECTOR(set1_ps)(a->magnitudes[i][k]), of_b,
                                              flip(sums[v * ROWS + i], a->flips[i][k], &b->flips[k][0][j]));
                KEEP_IN_REGISTER(sum);
                sums[v * ROWS + i] = sum;
            }
        }
#pragma GCC unroll 16
    for (int n = 0; n < STRIP * ROWS; n++) {
        floats *result = (floats *)&c[n % ROWS][first + n / ROWS * LANES];
        *result = (floats)((words)((floats)((words)sums[n] & F32_MAGNITUDE) - *result) & kept);
    }
}

/* Not inlined, or the compiler could move its arithmetic across the changes of the rounding mode. */
__attribute__((noinline)) static void fuse_rounding_down(qc_fused_block block, const fast_chain_span *t,
                                                         float (*c)[PANEL]) {
    panel_block b;
    rows_block a;
    _Alignas(64) uint8_t largest[ROWS][PANEL];
    for (int64_t at = 0; at < t->count; at += block.length) {
        prepare_panel((const float *)t->b.values + at * PANEL, t->b.exponents + at * PANEL, block.length, &b);
        for (int row = 0; row < t->rows; row += ROWS) {
            for (int i = 0; i < ROWS; i++) {
                int64_t from = min_i32(row + i, t->rows - 1) * t->a_stride + at;
                const float *values = (const float *)t->a.values + from;
                prefetch_past((const uint8_t *)values, 8 * MOST_CUT_LENGTH, 4 * MOST_CUT_LENGTH);
                prefetch_past((const uint8_t *)(t->a.exponents + from), 4 * MOST_CUT_LENGTH, 2 * MOST_CUT_LENGTH);
                prepare_row(values, t->a.exponents + from, i, &a);
            }
            find_largest(&a, &b, block.length, largest);
            for (int first = 0; first < PANEL; first += STRIP * LANES)
                fuse_strip(&block, &a, &b, first, largest, c + row);
        }
    }
}

void FOR_ISA(fast_cut_sums)(const qc_fused_block *block, const fast_chain_span *t, double (*chains)[PANEL]) {
    _Alignas(64) float c[TILE_ROWS][PANEL];
    memset(c, 0, (size_t)round_up(t->rows, ROWS) * sizeof c[0]);
    unsigned mode = _mm_getcsr();
    _mm_setcsr((mode & ~(unsigned)_MM_ROUND_MASK) | _MM_ROUND_DOWN);
    fuse_rounding_down(*block, t, c);
    _mm_setcsr(mode);
    /* Rounding down leaves -0 where the terms cancel, and the model has +0. */
    for (int i = 0; i < t->rows; i++)
        for (int j = 0; j < PANEL; j++)
            chains[i][j] = float_of(pick(bits_of(c[i][j]) == F32_SIGN, 0, bits_of(c[i][j])));
}
#endif
