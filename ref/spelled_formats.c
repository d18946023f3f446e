/* Every format of up to 8 bits, under a name that spells its definition. Tensors and recipes carry formats by name
 * alone, so with a constant row for each, a user's format needs no registry, and means the same in every thread. */
#include "spelled_formats.h"

#include <quantcheck/traits.h>

#include "bits.h"
#include "error.h"

#define MOST_BITS 8
#define POSITIVE_BIASES (QC_MAX_BIAS + 1)
#define BIASES (POSITIVE_BIASES + 1 - QC_MIN_BIAS)

/* Leaves fp32 room for a format's largest value times a scale's. */
#define HIGHEST_BINADE 99

// clang-format off
#define ROW(e, m, word, encoding, mark, sign, bias) \
    {"e" #e "m" #m "_" word "_b" mark #bias, e, m, sign bias, encoding, NARROW_USES},
#define TEN(tens, ...) \
    ROW(__VA_ARGS__, tens##0) ROW(__VA_ARGS__, tens##1) ROW(__VA_ARGS__, tens##2) ROW(__VA_ARGS__, tens##3) \
    ROW(__VA_ARGS__, tens##4) ROW(__VA_ARGS__, tens##5) ROW(__VA_ARGS__, tens##6) ROW(__VA_ARGS__, tens##7) \
    ROW(__VA_ARGS__, tens##8) ROW(__VA_ARGS__, tens##9)
#define THIRTY(...) TEN(, __VA_ARGS__) TEN(1, __VA_ARGS__) TEN(2, __VA_ARGS__)
#define HUNDRED(...) \
    THIRTY(__VA_ARGS__) TEN(3, __VA_ARGS__) TEN(4, __VA_ARGS__) TEN(5, __VA_ARGS__) TEN(6, __VA_ARGS__) \
    TEN(7, __VA_ARGS__) TEN(8, __VA_ARGS__) TEN(9, __VA_ARGS__)
#define EACH_BIAS(...) {HUNDRED(__VA_ARGS__, "", +) THIRTY(__VA_ARGS__, "n", -)}
#define SHAPE(e, m) \
    {EACH_BIAS(e, m, "ieee", QC_ENCODING_IEEE), EACH_BIAS(e, m, "fn", QC_ENCODING_FN), \
     EACH_BIAS(e, m, "fnuz", QC_ENCODING_FNUZ), EACH_BIAS(e, m, "finite", QC_ENCODING_FINITE), \
     EACH_BIAS(e, m, "p3109", QC_ENCODING_P3109)}

/* By width, and then by the mantissa's bits. The biases run 0, 1, ... and then -0, -1, ... */
static const qc_format floats[][5][BIASES] = {
    SHAPE(1, 0),
    SHAPE(2, 0), SHAPE(1, 1),
    SHAPE(3, 0), SHAPE(2, 1), SHAPE(1, 2),
    SHAPE(4, 0), SHAPE(3, 1), SHAPE(2, 2), SHAPE(1, 3),
    SHAPE(5, 0), SHAPE(4, 1), SHAPE(3, 2), SHAPE(2, 3), SHAPE(1, 4),
    SHAPE(6, 0), SHAPE(5, 1), SHAPE(4, 2), SHAPE(3, 3), SHAPE(2, 4), SHAPE(1, 5),
    SHAPE(7, 0), SHAPE(6, 1), SHAPE(5, 2), SHAPE(4, 3), SHAPE(3, 4), SHAPE(2, 5), SHAPE(1, 6),
};

#define SIGNED(bits) {"int" #bits, 1, (bits) - 2, 3 - (bits), QC_ENCODING_INTEGER, QC_USE_CAST | QC_USE_ELEMENT}
#define UNSIGNED(bits) {"uint" #bits, 1, (bits) - 1, 2 - (bits), QC_ENCODING_UNSIGNED, QC_USE_CAST}

/* Those that are not built in. */
static const qc_format integers[] = {
    SIGNED(2), SIGNED(3), SIGNED(5), SIGNED(6), SIGNED(7),
    UNSIGNED(2), UNSIGNED(3), UNSIGNED(5), UNSIGNED(6), UNSIGNED(7), UNSIGNED(8),
};
// clang-format on

static qc_status check_values(const qc_format *format, qc_error *error) {
    if (format->encoding == QC_ENCODING_IEEE && format->mantissa_bits == 0)
        return REFUSE(error, "with no mantissa bit, IEEE 754's top exponent cannot hold both Inf and NaN");
    uint32_t largest = qc_format_largest_code(format);
    if (largest == 0)
        return REFUSE(error, "its special values leave it no number but zero");
    int binade = (int)(largest >> format->mantissa_bits) - format->bias;
    if (binade > HIGHEST_BINADE)
        return REFUSE(error, "its values must lie below 2^%d, so its bias must be at least %d", HIGHEST_BINADE + 1,
                      format->bias + binade - HIGHEST_BINADE);
    return QC_OK;
}

qc_status qc_define_format(int exponent_bits, int mantissa_bits, int bias, qc_encoding encoding,
                           const qc_format **format, qc_error *error) {
    if (!format)
        return REFUSE(error, "there is nowhere to put the format");
    if (exponent_bits < 1 || mantissa_bits < 0 || mantissa_bits >= MOST_BITS - exponent_bits)
        return REFUSE(error, "a format has a sign, at least one exponent bit, and at most %d bits in all",
                      MOST_BITS);
    if (bias < QC_MIN_BIAS || bias > QC_MAX_BIAS)
        return REFUSE(error, "the bias must lie between %d and %d", QC_MIN_BIAS, QC_MAX_BIAS);
    int width = exponent_bits + mantissa_bits;
    for (size_t i = 0; i < COUNT_OF(floats[0]); i++) {
        const qc_format *row =
            &floats[width * (width - 1) / 2 + mantissa_bits][i][bias < 0 ? POSITIVE_BIASES - bias : bias];
        if (row->encoding != encoding)
            continue;
        TRY(check_values(row, error));
        *format = row;
        return QC_OK;
    }
    return REFUSE(error, "the encoding must be that of a float with a sign");
}

static int digit_at(const char *at) {
    return *at >= '0' && *at <= '9' ? *at - '0' : -1;
}

/* The numbers are read loosely, since the row's own name has the last word. */
static const qc_format *find_float(const char *name) {
    const char *mark = strrchr(name, 'b');
    if (strncmp(name, "e", 1) != 0 || digit_at(name + 1) < 0 || name[2] != 'm' || !mark)
        return NULL;
    const char *digits = mark + 1 + (mark[1] == 'n');
    int size = digit_at(digits);
    if (size >= 0 && digit_at(digits + 1) >= 0)
        size = 10 * size + digit_at(digits + 1);
    for (size_t i = 0; i < COUNT_OF(floats[0]); i++) {
        const qc_format *row;
        if (qc_define_format(digit_at(name + 1), digit_at(name + 3), mark[1] == 'n' ? -size : size,
                             floats[0][i][0].encoding, &row, NULL) == QC_OK &&
            strcmp(row->name, name) == 0)
            return row;
    }
    return NULL;
}

const qc_format *qc_find_spelled_format(const char *name) {
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        if (strcmp(integers[i].name, name) == 0)
            return &integers[i];
    return find_float(name);
}
