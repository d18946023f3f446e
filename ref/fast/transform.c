/* The Hadamard transform by butterflies. All outputs of a column cut the same products, so they are cut once, to
 * integers whose sums are exact. */
#include "transform.h"

#include "environment.h"
#include "hadamard.h"
#include "lanes.h"

#define LENGTH QC_HADAMARD_LENGTH
#define STRIP 128

/* Between these exponent fields, no factor or sum below leaves fp32's normal range. Other columns are rare, and go
 * to the scalar code. */
#define LOWEST_FIELD 32
#define HIGHEST_FIELD 250

static uint32_t round_to_bf16(float value) {
    uint32_t bits = bits_of(value);
    return pick((bits & F32_MAGNITUDE) > F32_INF, F32_NAN, bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000U;
}

static float power_of_two(int32_t exponent) {
    return float_of((uint32_t)(exponent + F32_BIAS) << F32_FRACTION_BITS);
}

/* Toward zero, to fp32's 24 bits. */
static float truncated(int32_t sum) {
    double wide = sum;
    uint64_t bits;
    memcpy(&bits, &wide, sizeof bits);
    bits &= ~((UINT64_C(1) << 29) - 1);
    memcpy(&wide, &bits, sizeof bits);
    return (float)wide;
}

static void add_butterflies(int32_t sums[LENGTH][STRIP]) {
    for (int step = 1; step < LENGTH; step *= 2)
        for (int i = 0; i < LENGTH; i++)
            for (int col = 0; !(i & step) && col < STRIP; col++) {
                int32_t other = sums[i + step][col];
                sums[i + step][col] = sums[i][col] - other;
                sums[i][col] += other;
            }
}

static void transform_singly(float values[LENGTH][STRIP], int col, uint16_t results[LENGTH][STRIP]) {
    float column[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        column[i] = values[i][col];
    for (int j = 0; j < LENGTH; j++)
        results[j][col] = (uint16_t)(bits_of(qc_hadamard_output(column, j)) >> 16);
}

static void transform(float values[LENGTH][STRIP], uint16_t results[LENGTH][STRIP]) {
    int32_t largest[STRIP] = {0};
    int32_t exponents[STRIP];
    int32_t sums[LENGTH][STRIP];
    bool ordinary[STRIP];
    for (int i = 0; i < LENGTH; i++)
        for (int col = 0; col < STRIP; col++) {
            values[i][col] = float_of(round_to_bf16(values[i][col]));
            largest[col] = max_i32(largest[col], (int32_t)(bits_of(values[i][col]) & F32_MAGNITUDE));
        }
    for (int col = 0; col < STRIP; col++) {
        int32_t field = largest[col] >> F32_FRACTION_BITS;
        ordinary[col] = field >= LOWEST_FIELD && field <= HIGHEST_FIELD;
        exponents[col] = ordinary[col] ? field - F32_BIAS - HADAMARD_FRACTION_BITS : 0;
    }
    for (int i = 0; i < LENGTH; i++) {
        float sign = 4 * qc_hadamard_weight(i, 0);
        for (int col = 0; col < STRIP; col++)
            sums[i][col] =
                (int32_t)(pick_float(ordinary[col], values[i][col], 0) * sign * power_of_two(-exponents[col]));
    }
    add_butterflies(sums);
    for (int j = 0; j < LENGTH; j++)
        for (int col = 0; col < STRIP; col++)
            results[j][col] =
                (uint16_t)(round_to_bf16(truncated(sums[j][col]) * power_of_two(exponents[col] - 2)) >> 16);
    for (int col = 0; col < STRIP; col++)
        if (!ordinary[col] && largest[col] != 0)
            transform_singly(values, col, results);
}

static void transform_strip(const fast_reader *reader, const qc_tensor *to, int64_t top, int64_t left) {
    _Alignas(64) float values[LENGTH][STRIP] = {{0}};
    _Alignas(64) uint16_t results[LENGTH][STRIP];
    int rows = (int)min_i64(LENGTH, to->rows - top);
    int count = (int)min_i64(STRIP, to->cols - left);
    for (int i = 0; i < rows; i++)
        fast_read(reader, top + i, left, count, values[i]);
    transform(values, results);
    for (int j = 0; j < rows; j++)
        memcpy((uint8_t *)to->data + (top + j) * to->stride + 2 * left, results[j], 2 * (size_t)count);
}

void fast_transform_columns(const fast_reader *reader, const qc_tensor *to) {
    int64_t across = ceil_div(to->cols, STRIP);
    int64_t strips = ceil_div(to->rows, LENGTH) * across;
#pragma omp parallel if (to->rows * to->cols > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < strips; i++)
            transform_strip(reader, to, i / across * LENGTH, i % across * STRIP);
        leave_ieee_mode(&callers);
    }
}
