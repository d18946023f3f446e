/* A backend in one file: E4M3 casts and MXFP8, from f32. Put calls to your device in place of the two kernels.
 *
 *   cc -shared -fPIC -I PREFIX/include plugin.c -o mine.so -lm
 *   quantcheck run --backend ./mine.so */
#include <math.h>
#include <quantcheck/backend.h>
#include <stdio.h>
#include <string.h>

static uint8_t to_e4m3(float x) {
    if (isnan(x))
        return 0x7F;
    float magnitude = fminf(fabsf(x), 448);
    int exponent = magnitude < 0x1p-6F ? -6 : ilogbf(magnitude);
    int steps = (int)rintf(ldexpf(magnitude, 3 - exponent));
    return (uint8_t)((signbit(x) ? 0x80 : 0) | ((exponent + 6) * 8 + steps));
}

static void cast_row(const float *x, uint8_t *q, int64_t cols) {
    for (int64_t i = 0; i < cols; i++)
        q[i] = to_e4m3(x[i]);
}

static void quantize_row(const float *x, uint8_t *q, uint8_t *scales, int64_t cols) {
    for (int64_t first = 0; first < cols; first += 32) {
        int64_t end = first + 32 < cols ? first + 32 : cols;
        float amax = 0;
        for (int64_t i = first; i < end; i++)
            amax = isnan(x[i]) || fabsf(x[i]) > amax ? fabsf(x[i]) : amax;
        int byte = !isfinite(amax) ? 255 : amax < 0x1p-119F ? 0 : ilogbf(amax) - 8 + 127;
        scales[first / 32] = (uint8_t)byte;
        for (int64_t i = first; i < end; i++)
            q[i] = to_e4m3(byte == 255 ? NAN : ldexpf(x[i], 127 - byte));
    }
}

/* A case may change any field of a recipe, so refuse all that the kernels do not do. */
static qc_status supports(void *state, const qc_call *call, qc_error *reason) {
    (void)state;
    const qc_recipe *r = call->recipe;
    int is_mx = strcmp(call->op, "quantize") == 0 && r->method == QC_METHOD_RULE && r->rule == QC_RULE_FLOOR &&
                r->block_rows == 1 && r->block_cols == 32 && r->nan == QC_NAN_PROPAGATE && r->limit == 0 &&
                r->amax_floor == 0 && r->direction == QC_ROWWISE && !r->layout;
    if ((is_mx || strcmp(call->op, "cast") == 0) && strcmp(call->in_x->type, "f32") == 0 &&
        strcmp(r->element, "e4m3") == 0 && r->rounding == QC_ROUND_NEAREST_EVEN &&
        r->overflow == QC_OVERFLOW_SATURATE)
        return QC_OK;
    snprintf(reason->message, sizeof reason->message, "only E4M3 casts and plain MXFP8, from f32");
    return QC_UNSUPPORTED;
}

static void *row_of(const qc_tensor *tensor, int64_t row) {
    return (char *)tensor->data + row * tensor->stride;
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    (void)state, (void)error;
    const qc_tensor *x = call->in_x;
    for (int64_t row = 0; row < x->rows; row++)
        if (call->out_scale)
            quantize_row(row_of(x, row), row_of(call->out_q, row), row_of(call->out_scale, row), x->cols);
        else
            cast_row(row_of(x, row), row_of(call->out_q, row), x->cols);
    return QC_OK;
}

const qc_backend quantcheck_backend = {
    QC_BACKEND_SIZES, .name = "mine", .summary = "E4M3 and MXFP8", .supports = supports, .run = run,
};
