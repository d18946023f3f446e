/* The inner loops of the fast path. The build compiles them once for each instruction set. */
#ifndef QC_FAST_KERNELS_H
#define QC_FAST_KERNELS_H

#include "scaling.h"

/* The most elements that a loop is given, so that its buffers stay in L1. */
#define CHUNK 2048

/* A core reads memory faster from several places at once. */
#define AMAX_STREAMS 4

/* Gives a function of a kernel file the name of its instruction set. */
#define PASTE(name, isa) name##_##isa
#define EXPAND_AND_PASTE(name, isa) PASTE(name, isa)
#define FOR_ISA(name) EXPAND_AND_PASTE(name, QC_ISA_SUFFIX)

typedef enum cache_level {
    INTO_L1,
    INTO_L2
} cache_level;

/* Keeps memory busy during the arithmetic. The bytes `distance` ahead may lie past the tensor. */
static inline void prefetch_into(cache_level level, const void *here, int64_t distance, int bytes) {
    enum {
        CACHE_LINE = 64
    };
    for (int byte = 0; byte < bytes; byte += CACHE_LINE) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const void *line = (const void *)((uintptr_t)here + (uintptr_t)(distance + byte));
        if (level == INTO_L1)
            __builtin_prefetch(line);
        else
            __builtin_prefetch(line, 0, 2);
    }
}

static inline void prefetch_past(const uint8_t *here, int distance, int bytes) {
    prefetch_into(INTO_L1, here, distance, bytes);
}

/* A format and its modes, reduced to what a loop without branches needs. Pairs are [positive, negative]. */
typedef struct fast_encoding {
    bool is_plain; /* nearest-even, saturating, sign and magnitude: the common case has its own loop */
    bool is_integer, is_unsigned, has_negative_zero;
    int mantissa_bits;
    int lowest_field; /* the fp32 exponent field of the lowest binade */
    uint32_t sign_bit;
    uint32_t threshold[2]; /* a cut-off fraction above this rounds outward */
    uint32_t by_binade;    /* 1 where the binade counts towards a code's parity */
    uint32_t odd_bonus;    /* 1 for nearest-even: an odd code's threshold is this much lower */
    uint32_t largest[2], overflow_code[2], infinity_code[2], nan_code;
    uint32_t largest_bits; /* the largest value, as fp32 */
} fast_encoding;

fast_encoding fast_prepare_encoding(const qc_format *format, qc_rounding rounding, qc_overflow overflow);

typedef struct fast_convert_kernels {
    void (*widen_bf16)(const uint8_t *from, int count, float *to);
    void (*widen_f16)(const uint8_t *from, int count, float *to);
    void (*look_up)(const uint8_t *codes, int count, const float *table, float *to);
    /* `noise` is NULL unless rounding is stochastic. */
    void (*encode_bytes)(const fast_encoding *encoding, const float *from, const uint32_t *noise, int count,
                         uint8_t *to);
    void (*encode_halves)(const fast_encoding *encoding, const float *from, int count, uint8_t *to);
    void (*make_noise)(uint64_t seed, uint64_t first_index, int count, uint32_t *to);
    void (*narrow)(const uint32_t *codes, int count, uint8_t *to);
    void (*pack_nibbles)(const uint8_t *codes, int count, uint8_t *to);
    void (*unpack_nibbles)(const uint8_t *from, int count, uint8_t *codes);
} fast_convert_kernels;

/* An amax is held as the bits of a magnitude, so an integer maximum keeps a NaN. `nan_above` hides NaNs or not. */
typedef struct fast_scale_kernels {
    int32_t (*amax)(const float *values, int count, int32_t nan_above);
    /* The same on the codes of a 16-bit float, which is twice as fast as widening them. With a `gap`, of
     * AMAX_STREAMS runs that start that many bytes apart. */
    int32_t (*amax_of_halves)(const uint8_t *halves, int count, int64_t gap, int32_t nan_above);
    void (*fold_columns)(const float *values, int count, int32_t nan_above, int32_t *amaxes);
    /* `values` is filled with zeros to a whole number of blocks. */
    void (*block_amaxes)(const float *values, int blocks, int width, int32_t nan_above, float *amaxes);
    void (*scales)(const qc_scaler *scaler, const fast_encoding *scale_encoding, const float *amaxes, int count,
                   uint32_t *codes, float *factors);
    void (*apply)(float *values, int blocks, int width, const float *factors, bool divide);
    void (*multiply_saturating)(float *values, int count, const float *factors);
} fast_scale_kernels;

typedef struct fast_bf16_kernels {
    /* As fast_scale_kernels', for whole blocks whose width is a power of two, from 16 up. */
    void (*block_amaxes)(const uint8_t *halves, int blocks, int width, int32_t nan_above, float *amaxes);
    /* Multiplies each block by its factor and encodes it. The encoding is plain, and `count` and `width` are even.
     * Returns false, having spoilt `to`, if it meets an Inf, a NaN, a negative factor, or nibbles that are not
     * E2M1. */
    bool (*encode_blocks)(const fast_encoding *encoding, const uint8_t *halves, int count, int width,
                          const float *factors, bool nibbles, uint8_t *to);
} fast_bf16_kernels;

/* One of approximate.h's instructions. `y` is read by divisions alone. `to` overlaps neither. */
typedef void (*fast_instruction)(const float *x, const float *y, int count, float *to);

typedef struct fast_approximate_kernels {
    fast_instruction (*find)(const char *name);
} fast_approximate_kernels;

typedef struct fast_kernels {
    const fast_convert_kernels *convert;
    const fast_scale_kernels *scale;
    const struct fast_gemm_kernels *gemm;
    const fast_bf16_kernels *bf16;
    const fast_approximate_kernels *approximate;
    const struct fast_formula_kernels *formula;
    const struct fast_datapath_kernels *datapath;
} fast_kernels;

#endif
