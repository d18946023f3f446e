/* Fused blocks of narrow terms, at one FMA for each product.
 *
 * A sum starts at 1.5 * 2^23 times its block's last place, so that this is its own last place too. Rounding down,
 * an FMA then adds the product floored, where the model cuts it toward zero. So B's factors are nudged away from
 * zero by one ulp. That is too little to carry a product past a multiple of the last place, but it leaves no
 * product on such a multiple. Each negative product then comes out exactly one too low, and the signs say how many
 * do. */
#include "gemm_kernels.h"
#include "lanes.h"

#ifdef __AVX2__
#include <immintrin.h>

/* ROWS by STRIP sums hide the latency of an FMA, and fit the registers. */
#define STRIP 4
#ifdef __AVX512F__
#define ROWS 4
#define LANES 16
#define VECTOR(operation) _mm512_##operation
#define LANE_IN_FOUR                                                                                               \
    { 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3 }
#define WIDEN_BYTES(from) _mm512_cvtepu8_epi32(_mm_load_si128((const __m128i *)(from)))
#define WIDEN_HALVES(from) _mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)(from)))
#define SIGN_BITS(x) _mm512_movepi32_mask((__m512i)(x))
#define NONZERO_BITS(x) _mm512_cmp_ps_mask(x, (floats){0}, _CMP_NEQ_OQ)
#define IN_EVERY_16_BYTES _mm512_broadcast_i32x4
typedef __m512i bytes;
#else
#define ROWS 3
#define LANES 8
#define VECTOR(operation) _mm256_##operation
#define LANE_IN_FOUR                                                                                               \
    { 0, 1, 2, 3, 0, 1, 2, 3 }
#define WIDEN_BYTES(from) _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(from)))
#define WIDEN_HALVES(from) _mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)(from)))
#define SIGN_BITS(x) _mm256_movemask_ps(x)
#define NONZERO_BITS(x) _mm256_movemask_ps(_mm256_cmp_ps(x, (floats){0}, _CMP_NEQ_OQ))
#define IN_EVERY_16_BYTES _mm256_broadcastsi128_si256
typedef __m256i bytes;
#endif

#define BYTE_VECTORS (PANEL / (4 * LANES))
#define LOW_NIBBLES 0x0F0F0F0FU
#define HALF_A_BINADE (1U << (F32_FRACTION_BITS - 1))

/* Exponents become bytes from 65 to 127, and a zero's becomes 0. Any sum with a zero's is then below the others. */
#define BYTE_BIAS 96
_Static_assert(BYTE_BIAS + CUT_RANGE <= 127 && BYTE_BIAS - CUT_RANGE - 1 >= 64, "sums of exponents fit a byte");
_Static_assert(MOST_CUT_LENGTH == 32, "a block's signs fill a word");
_Static_assert(TILE_ROWS % ROWS == 0, "a tile is whole groups of rows");

/* A zero of B becomes 2^-126. Its byte stands for 2^-BYTE_BIAS, so its products stay below any last place. */
#define NUDGED_ZERO (1U << F32_FRACTION_BITS)

/* Keeps the compiler from loading a vector again for each use, or reordering the loop until it spills. */
#define KEEP_IN_REGISTER(x) __asm__ volatile("" : "+v"(x))
/* Keeps it from holding a second copy of what has been stored, which it would spill. */
#define LEAVE_IN_MEMORY(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

typedef float floats __attribute__((vector_size(4 * LANES), may_alias));
typedef uint32_t words __attribute__((vector_size(4 * LANES), may_alias));

/* One block of each side. Bit k of a word stands for position k, and a second word holds the first shifted down by
 * a nibble. */
typedef struct panel_block {
    _Alignas(64) float nudged[MOST_CUT_LENGTH][PANEL];
    uint8_t exponents[MOST_CUT_LENGTH][PANEL];
    uint32_t signs[2][PANEL];
} panel_block;

typedef struct rows_block {
    _Alignas(64) uint32_t exponents[ROWS][MOST_CUT_LENGTH]; /* four times each: a word is cheaper to broadcast */
    const float *values[ROWS];
    uint32_t signs[ROWS][2];
    uint32_t nonzero[ROWS][2]; /* in the low nibbles alone */
} rows_block;

ALWAYS_INLINE void prepare_panel(const float *restrict values, const int16_t *restrict exponents, int length,
                                 panel_block *restrict to) {
    words signs[PANEL / LANES] = {{0}};
    for (ptrdiff_t k = length - 1; k >= 0; k--) {
#pragma GCC unroll 8
        for (ptrdiff_t j = 0; j < PANEL; j += LANES) {
            words bits = *(const words *)&values[k * PANEL + j];
            words magnitude =
                (words)VECTOR(max_epi32)((bytes)((bits & F32_MAGNITUDE) + 1), VECTOR(set1_epi32)(NUDGED_ZERO));
            *(words *)&to->nudged[k][j] = magnitude | (bits & F32_SIGN);
            signs[j / LANES] = signs[j / LANES] << 1 | bits >> 31;
        }
        for (int j = 0; j < PANEL; j++)
            to->exponents[k][j] = (uint8_t)max_i16((int16_t)(exponents[k * PANEL + j] + BYTE_BIAS), 0);
    }
    for (ptrdiff_t j = 0; j < PANEL; j += LANES) {
        *(words *)&to->signs[0][j] = signs[j / LANES];
        *(words *)&to->signs[1][j] = signs[j / LANES] >> 4;
    }
}

/* It reads MOST_CUT_LENGTH factors whatever the block's length, as whole vectors. */
ALWAYS_INLINE void prepare_row(const float *values, const int16_t *exponents, int length, int row,
                               rows_block *restrict to) {
    uint32_t signs = 0;
    uint32_t nonzero = 0;
#pragma GCC unroll 4
    for (int k = 0; k < MOST_CUT_LENGTH; k += LANES) {
        floats own;
        memcpy(&own, values + k, sizeof own);
        signs |= (uint32_t)SIGN_BITS(own) << k;
        nonzero |= (uint32_t)NONZERO_BITS(own) << k;
        bytes biased = VECTOR(max_epi32)((bytes)((words)WIDEN_HALVES(exponents + k) + BYTE_BIAS), (bytes){0});
        const words lowest_bytes = 0x04040404U * (words)LANE_IN_FOUR;
        *(words *)&to->exponents[row][k] = (words)VECTOR(shuffle_epi8)(biased, (bytes)lowest_bytes);
    }
    nonzero &= ~0U >> (MOST_CUT_LENGTH - length);
    to->values[row] = values;
    for (int half = 0; half < 2; half++) {
        to->signs[row][half] = signs >> 4 * half;
        to->nonzero[row][half] = nonzero >> 4 * half & LOW_NIBBLES;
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

ALWAYS_INLINE words count_negative_products(const rows_block *a, int row, const panel_block *b, int col) {
    const bytes bits_in_nibble = IN_EVERY_16_BYTES(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    words in_bytes = {0};
    for (int half = 0; half < 2; half++) {
        words negative = (*(const words *)&b->signs[half][col] ^ a->signs[row][half]) & a->nonzero[row][half];
        in_bytes += (words)VECTOR(shuffle_epi8)(bits_in_nibble, (bytes)negative);
    }
    return (words)VECTOR(madd_epi16)(VECTOR(maddubs_epi16)((bytes)in_bytes, VECTOR(set1_epi8)(1)),
                                     VECTOR(set1_epi16)(1));
}

/* Returns where the sum starts, with c cut and added. In the place of c it leaves what to take away at the end. */
ALWAYS_INLINE floats start_sum(floats *c, const uint8_t *largest, uint32_t places, words negatives) {
    words bits = (words)*c;
    words binade = (words)VECTOR(max_epi32)((bytes)((words)WIDEN_BYTES(largest) << F32_FRACTION_BITS),
                                            (bytes)(bits & F32_INF));
    words start = binade + (places << F32_FRACTION_BITS | HALF_A_BINADE);
    *c = (floats)(start - negatives);
    return (floats)((words)((floats)(start | (bits & F32_SIGN)) + (floats)(bits & F32_MAGNITUDE)) & F32_MAGNITUDE);
}

ALWAYS_INLINE void fuse_strip(const qc_fused_block *block, const rows_block *a, const panel_block *b, int first,
                              uint8_t (*largest)[PANEL], float (*c)[PANEL]) {
    const uint32_t places = (uint32_t)(F32_FRACTION_BITS - block->fraction_bits);
    const uint32_t kept = ~0U << (F32_FRACTION_BITS - block->result_bits);
    floats sums[STRIP * ROWS];
#pragma GCC unroll 16
    for (int n = 0; n < STRIP * ROWS; n++) {
        int j = first + n / ROWS * LANES;
        sums[n] = start_sum((floats *)&c[n % ROWS][j], &largest[n % ROWS][j], places,
                            count_negative_products(a, n % ROWS, b, j));
    }
    LEAVE_IN_MEMORY(c);
    for (int k = 0; k < block->length; k++)
#pragma GCC unroll 4
        for (int v = 0; v < STRIP; v++) {
            floats of_b = *(const floats *)&b->nudged[k][first + v * LANES];
            KEEP_IN_REGISTER(of_b);
#pragma GCC unroll 4
            for (int i = 0; i < ROWS; i++) {
                floats sum = VECTOR(fmadd_ps)(VECTOR(set1_ps)(a->values[i][k]), of_b, sums[v * ROWS + i]);
                KEEP_IN_REGISTER(sum);
                sums[v * ROWS + i] = sum;
            }
        }
#pragma GCC unroll 16
    for (int n = 0; n < STRIP * ROWS; n++) {
        floats *result = (floats *)&c[n % ROWS][first + n / ROWS * LANES];
        /* Rounding down gives -0 where the terms cancel, and the model has +0. */
        *result = (floats)(((words)(*result - sums[n]) ^ F32_SIGN) & kept);
    }
}

/* Each group of a tile's rows asks for so many positions of the panel's next block. */
#define PANEL_SHARE ((MOST_CUT_LENGTH * ROWS + TILE_ROWS - 1) / TILE_ROWS)

/* Not inlined, or the compiler could move its arithmetic across the changes of the rounding mode. */
__attribute__((noinline)) static void fuse_rounding_down(qc_fused_block block, const fast_chain_span *t,
                                                         float (*c)[PANEL]) {
    panel_block b;
    rows_block a;
    _Alignas(64) uint8_t largest[ROWS][PANEL];
    for (int64_t at = 0; at < t->count; at += block.length) {
        prepare_panel((const float *)t->b.values + at * PANEL, t->b.exponents + at * PANEL, block.length, &b);
        for (int row = 0; row < t->rows; row += ROWS) {
            int64_t to_next_group = row + ROWS < t->rows ? ROWS * t->a_stride : block.length - row * t->a_stride;
            int share = row / ROWS * PANEL_SHARE;
            prefetch_factors(INTO_L1, t->b, (at + block.length + share) * PANEL, PANEL_SHARE * PANEL, false);
            for (int i = 0; i < ROWS; i++) {
                fast_factors own = fast_advance(t->a, min_i32(row + i, t->rows - 1) * t->a_stride + at, false);
                /* L1 would not keep a later block until the tile's other rows have passed. */
                prefetch_factors(INTO_L2, own, INT64_C(2) * MOST_CUT_LENGTH, MOST_CUT_LENGTH, false);
                prefetch_factors(INTO_L1, own, to_next_group, MOST_CUT_LENGTH, false);
                prepare_row(own.values, own.exponents, block.length, i, &a);
            }
            LEAVE_IN_MEMORY(&a);
            find_largest(&a, &b, block.length, largest);
            LEAVE_IN_MEMORY(largest);
            for (int first = 0; first < PANEL; first += STRIP * LANES)
                fuse_strip(&block, &a, &b, first, largest, c + row);
        }
    }
}

void FOR_ISA(fast_cut_sums)(const qc_fused_block *block, const fast_chain_span *t, float (*chains)[PANEL]) {
    memset(chains, 0, (size_t)round_up(t->rows, ROWS) * sizeof chains[0]);
    unsigned mode = _mm_getcsr();
    _mm_setcsr((mode & ~(unsigned)_MM_ROUND_MASK) | _MM_ROUND_DOWN);
    fuse_rounding_down(*block, t, chains);
    _mm_setcsr(mode);
}
#endif
