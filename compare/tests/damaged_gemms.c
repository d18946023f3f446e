#include "damaged_gemms.h"

#include <math.h>

#include "bound/allowed.h"
#include "inputs/factor_canvas.h"

#define LANES 8

static float value_in(const qc_tensor *t, int64_t row, int64_t col) {
    return (float)stored_value(t, qc_format_find(t->type), row, col);
}

static void store_in(const qc_tensor *t, int64_t row, int64_t col, float value, qc_rounding rounding) {
    const qc_format *format = qc_format_find(t->type);
    qc_overflow overflow = qc_format_bits(format) > 8 ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE;
    qc_store(t, format, row, col, qc_encode(format, value, rounding, overflow, 0));
}

static qc_tensor copied(const qc_tensor *t) {
    qc_tensor copy = *t;
    copy.data = scratch((size_t)(t->rows * t->stride) + 1);
    for (int64_t row = 0; row < t->rows; row++)
        memcpy((char *)copy.data + row * t->stride, (char *)t->data + row * t->stride,
               (size_t)qc_row_bytes(qc_format_find(t->type), t->cols));
    return copy;
}

static float *dequantized(const qc_call *call, int side) {
    factor_canvas on = side_canvas(call, side, 0);
    float *values = must_allocate((size_t)(on.data->rows * on.data->cols) + 1, sizeof *values);
    for (int64_t row = 0; row < on.data->rows; row++)
        for (int64_t first = 0; first < on.data->cols; first += on.width) {
            int64_t at = qc_offset(&on.placement, row / on.height, first / on.width);
            float scale = on.scales ? value_in(on.scales, 0, at) : 1;
            const qc_tensor *points = side ? call->in_zero_point_b : NULL;
            float zero = points ? (float)((const int32_t *)points->data)[at] : 0;
            for (int64_t k = first; k < min_i64(first + on.width, on.data->cols); k++)
                values[row * on.data->cols + k] = ((float)stored_value(on.data, on.format, row, k) - zero) * scale;
        }
    return values;
}

static void multiply_plainly(const qc_call *call) {
    float *a = dequantized(call, 0);
    float *b = dequantized(call, 1);
    int64_t k = call->in_a->cols;
    for (int64_t row = 0; row < call->out_d->rows; row++)
        for (int64_t col = 0; col < call->out_d->cols; col++) {
            float sums[LANES] = {0};
            for (int64_t i = 0; i < k; i++)
                sums[i % LANES] += a[row * k + i] * b[col * k + i];
            for (int i = 1; i < LANES; i++)
                sums[0] += sums[i];
            float value = sums[0] * (call->in_alpha ? value_in(call->in_alpha, 0, 0) : 1);
            value += call->in_bias ? value_in(call->in_bias, 0, col) : 0;
            value += call->in_residual ? value_in(call->in_residual, row, col) : 0;
            if (call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU)
                value = value / 2 * (1 + tanhf(0.79788456F * (value + 0.044715F * value * value * value)));
            value *= call->in_scale_d ? value_in(call->in_scale_d, 0, 0) : 1;
            store_in(call->out_d, row, col, value, QC_ROUND_NEAREST_EVEN);
        }
    free(a);
    free(b);
}

void multiply(const qc_call *call) {
    qc_error error;
    if (call->arithmetic->model)
        EXPECT(qc_fast_run(call, qc_best_isa(), &error) == QC_OK, "%s", error.message);
    else
        multiply_plainly(call);
}

static void apply_gain(const qc_call *call, int percent) {
    multiply(call);
    const qc_tensor *d = call->out_d ? call->out_d : call->out_scale;
    for (int64_t i = 0; i < d->rows * d->cols; i++)
        store_in(d, i / d->cols, i % d->cols, value_in(d, i / d->cols, i % d->cols) * (float)percent / 100,
                 QC_ROUND_NEAREST_EVEN);
}

static void mirror_columns(const qc_call *call, int unused) {
    (void)unused;
    multiply(call);
    const qc_tensor *d = product_output(call);
    qc_tensor right = copied(d);
    for (int64_t i = 0; i < d->rows * d->cols; i++)
        store_in(d, i / d->cols, i % d->cols, value_in(&right, i / d->cols, d->cols - 1 - i % d->cols),
                 QC_ROUND_NEAREST_EVEN);
}

static void spoil_one_output(const qc_call *call, int makes_nan) {
    multiply(call);
    const qc_tensor *d = product_output(call);
    int64_t col = 0;
    for (int64_t i = 0; i < d->cols; i++)
        col = fabsf(value_in(d, d->rows - 1, i)) > fabsf(value_in(d, d->rows - 1, col)) ? i : col;
    store_in(d, d->rows - 1, col, makes_nan ? NAN : 0.875F * value_in(d, d->rows - 1, col), QC_ROUND_NEAREST_EVEN);
}

static void cut_outputs(const qc_call *call, int unused) {
    (void)unused;
    multiply(call);
    const qc_tensor *d = call->out_d;
    if (!d || call->in_residual)
        return;
    qc_tensor wide =
        qc_dense_tensor(qc_format_find("f32"), scratch((size_t)(4 * d->rows * d->cols)), d->rows, d->cols);
    qc_call changed = *call;
    changed.out_d = &wide;
    changed.in_scale_d = NULL;
    float gain = call->in_scale_d ? value_in(call->in_scale_d, 0, 0) : 1;
    multiply(&changed);
    for (int64_t i = 0; i < d->rows * d->cols; i++)
        store_in(d, i / d->cols, i % d->cols, gain * value_in(&wide, i / d->cols, i % d->cols),
                 QC_ROUND_TOWARD_ZERO);
}

/* With a `source`, the stretch of K repeats an earlier one. Without, it is left out. */
static void replace_stretch(const qc_call *call, int64_t first, int64_t count, const int64_t *source) {
    qc_tensor sides[2] = {copied(call->in_a), copied(call->in_b)};
    for (int side = 0; side < 2; side++) {
        const qc_format *format = qc_format_find(sides[side].type);
        for (int64_t row = 0; row < sides[side].rows; row++)
            for (int64_t i = 0; i < count && first + i < sides[side].cols; i++)
                qc_store(&sides[side], format, row, first + i,
                         source ? qc_load(&sides[side], format, row, *source + i) : 0);
    }
    qc_call changed = *call;
    changed.in_a = &sides[0];
    changed.in_b = &sides[1];
    multiply(&changed);
}

void drop_k(const qc_call *call, int k) {
    replace_stretch(call, k, 1, NULL);
}

static void drop_tail(const qc_call *call, int count) {
    replace_stretch(call, max_i64(call->in_a->cols - count, 0), count, NULL);
}

static void repeat_stretch(const qc_call *call, int count) {
    replace_stretch(call, call->in_a->cols / 2, count, &(int64_t){0});
}

/* `shift` takes each code from a neighbour, or if negative from the first. Then the bits of `lost` are cleared. */
static void alter(const qc_call *call, const qc_tensor *const *slot, int shift, uint32_t lost) {
    qc_call changed = *call;
    qc_tensor copy;
    if (*slot) {
        copy = copied(*slot);
        const qc_format *format = qc_format_find(copy.type);
        lost &= (1U << format->mantissa_bits) - 1;
        for (int64_t i = 0, count = copy.rows * copy.cols; i < count; i++) {
            int64_t from = shift < 0 ? 0 : (i + shift) % count;
            qc_store(&copy, format, i / copy.cols, i % copy.cols,
                     qc_load(*slot, format, from / copy.cols, from % copy.cols) & ~lost);
        }
        *(const qc_tensor **)((char *)&changed + ((const char *)slot - (const char *)call)) = &copy;
    }
    multiply(&changed);
}

void lose_bit_of_a(const qc_call *call, int bit) {
    alter(call, &call->in_a, 0, 1U << bit);
}

void lose_bit_of_b(const qc_call *call, int bit) {
    alter(call, &call->in_b, 0, 1U << bit);
}

void lose_bit_of_scale_a(const qc_call *call, int bit) {
    alter(call, &call->in_scale_a, 0, 1U << bit);
}

void lose_bit_of_scale_b(const qc_call *call, int bit) {
    alter(call, &call->in_scale_b, 0, 1U << bit);
}

static void lose_mantissas(const qc_call *call, int unused) {
    (void)unused;
    alter(call, &call->in_a, 0, ~0U);
}

static void shorten_scales(const qc_call *call, int lost_bits) {
    alter(call, &call->in_scale_b, 0, (1U << lost_bits) - 1);
}

static void misplace_scales(const qc_call *call, int shift) {
    alter(call, &call->in_scale_b, shift, 0);
}

static void misplace_bias(const qc_call *call, int shift) {
    alter(call, &call->in_bias, shift, 0);
}

static void narrow_accumulator(const qc_call *call, int bits) {
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    qc_arithmetic order = {sizeof order,
                           "hopper",
                           .fraction_bits = bits,
                           .result_bits = bits,
                           .scale_at = scaling->is_microscaled ? QC_SCALE_INPUTS : QC_SCALE_PRODUCTS,
                           .promote = scaling->has_blocks && !scaling->is_microscaled ? 128 : 0};
    qc_call changed = *call;
    changed.arithmetic = &order;
    multiply(&changed);
}

const damage damages[] = {
    {"zeros", apply_gain, 0},
    {"negated", apply_gain, -100},
    {"doubled", apply_gain, 200},
    {"a gain of 5%", apply_gain, 105},
    {"a loss of 2%", apply_gain, 98},
    {"mirrored columns", mirror_columns},
    {"one wrong output", spoil_one_output, 0},
    {"one NaN", spoil_one_output, 1},
    {"cut outputs", cut_outputs},
    {"the last k dropped", drop_tail, 1},
    {"the last 32 dropped", drop_tail, 32},
    {"a repeated stretch", repeat_stretch, 16},
    {"no mantissas", lose_mantissas},
    {"a lost mantissa bit", lose_bit_of_b, 0},
    {"scales cut to powers of two", shorten_scales, 23},
    {"scales cut to bf16", shorten_scales, 16},
    {"a neighbour's scale", misplace_scales, 1},
    {"one scale for all", misplace_scales, -1},
    {"a neighbour's bias", misplace_bias, 1},
    {"a bf16 accumulator", narrow_accumulator, 7},
    {"an accumulator of 12 bits", narrow_accumulator, 12},
    {0},
};

const damage *damage_named(const char *name) {
    const damage *found = damages;
    while (found->name && !same(found->name, name))
        found++;
    EXPECT(found->name, "no damage is called %s", name);
    return found;
}
