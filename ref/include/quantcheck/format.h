/* Number formats, and the one encoder and decoder that serve them all. Integer arithmetic only. */
#ifndef QUANTCHECK_FORMAT_H
#define QUANTCHECK_FORMAT_H

#include <quantcheck/call.h>
#include <stdbool.h>

typedef enum qc_encoding {
    QC_ENCODING_IEEE,     /* the top exponent holds Inf and NaN */
    QC_ENCODING_FN,       /* no Inf; the top magnitude is NaN */
    QC_ENCODING_FNUZ,     /* no Inf; the code of -0 is NaN */
    QC_ENCODING_FINITE,   /* every code is a number */
    QC_ENCODING_INTEGER,  /* two's complement; symmetric about zero unless the format has `full_range` */
    QC_ENCODING_EXPONENT, /* unsigned, no zero; the top code is NaN */
    QC_ENCODING_BITS,     /* storage with no meaning as a number */
    QC_ENCODING_UNSIGNED, /* whole numbers from zero up; a negative value becomes 0 */
    QC_ENCODING_P3109,    /* the top magnitude is Inf, and the code of -0 is NaN */
} qc_encoding;

/* What a format may be used for. */
enum {
    QC_USE_INPUT = 1,   /* data before quantization */
    QC_USE_CAST = 2,    /* the target of a cast */
    QC_USE_ELEMENT = 4, /* quantized data under a scale */
    QC_USE_SCALE = 8,   /* the contents of a scale layout */
    QC_USE_FACTOR = 16, /* an input of a GEMM */
};

typedef struct qc_format {
    const char *name;
    int exponent_bits, mantissa_bits, bias;
    qc_encoding encoding;
    unsigned uses;
    int64_t full_range; /* encoding may give a signed integer's lowest code, as -128 */
    uint64_t reserved[1];
} qc_format;

/* The built-in formats. NULL past the last. */
QC_EXTERN const qc_format *qc_format_at(size_t index);

/* A built-in format, or one whose name spells its definition, as e3m4_ieee_b3, e2m1_fn_bn2, int6 and uint3 do. NULL
 * for an unknown name. Every row lasts as long as the library. */
QC_EXTERN const qc_format *qc_format_find(const char *name);

/* Gives the row of a float of up to 8 bits, with a sign and subnormals. Tensors, recipes and formulas take its
 * name.
 */
#define QC_MIN_BIAS (-29)
#define QC_MAX_BIAS 99
QC_EXTERN qc_status qc_define_format(int exponent_bits, int mantissa_bits, int bias, qc_encoding encoding,
                                     const qc_format **format, qc_error *error);

/* The width of a code, and the width that it takes in a tensor. */
QC_EXTERN int qc_format_bits(const qc_format *format);
QC_EXTERN int qc_format_storage_bits(const qc_format *format);

QC_EXTERN bool qc_format_has_nan(const qc_format *format);
QC_EXTERN uint32_t qc_format_largest_code(const qc_format *format);
QC_EXTERN float qc_format_largest(const qc_format *format);

/* Exact. Every NaN decodes to 0x7FFFFFFF. Neither this nor qc_encode has a meaning for QC_ENCODING_BITS. */
QC_EXTERN float qc_decode(const qc_format *format, uint32_t code);

/* `noise` is read by stochastic rounding alone. A format with no NaN always saturates. */
QC_EXTERN uint32_t qc_encode(const qc_format *format, float value, qc_rounding rounding, qc_overflow overflow,
                             uint32_t noise);

/* The noise for the element at `index` = row * cols + col: the high half of that output of SplitMix64. */
QC_EXTERN uint32_t qc_noise(uint64_t seed, uint64_t index);

#endif
