#include "bound/allowed.h"

#include <math.h>

#define LEAST_SWIGLU_SCALE 1e-12F
#define SWIGLU_LIMIT 448

epilogue_view view_epilogue(const qc_call *call, bool any_addend_order, bool has_slack) {
    return (epilogue_view){call,
                           product_output(call),
                           qc_format_find(product_output(call)->type),
                           call->in_bias ? qc_format_find(call->in_bias->type) : NULL,
                           qc_format_find("bf16"),
                           qc_format_find("f32"),
                           any_addend_order,
                           has_slack};
}

double stored_value(const qc_tensor *tensor, const qc_format *format, int64_t row, int64_t col) {
    return tensor && tensor->data ? qc_decode(format, qc_load(tensor, format, row, col)) : 0;
}

static double extent_of(interval range) {
    return fmax(fabs(range.low), fabs(range.high));
}

static interval add(const epilogue_view *view, interval range, double first, double second) {
    if (is_unbounded(range))
        return range;
    interval total = {range.low + first + second, range.high + first + second};
    return view->has_slack ? allow_roundings(total, extent_of(range) + fabs(first) + fabs(second)) : total;
}

static interval rounded(const epilogue_view *view, interval range) {
    return round_into(view->out, qc_format_bits(view->out) > 8 ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE,
                      range);
}

static interval plain_output(const epilogue_view *view, const output_sums *of, qc_addend_order order) {
    const qc_call *call = view->call;
    double bias = stored_value(call->in_bias, view->bias, 0, of->col);
    double residual = stored_value(call->in_residual, view->out, of->row, of->col);
    interval range = of->sum;
    if (order == QC_ADD_EACH_ROUNDED && call->in_bias)
        range = rounded(view, add(view, range, 0, 0));
    if ((order == QC_ADD_EACH_ROUNDED || order == QC_ADD_ROUNDED) && call->in_residual)
        range = add(view, rounded(view, add(view, range, bias, 0)), residual, 0);
    else
        range = add(view, range, bias, residual);
    if (call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU)
        range = approximate_gelu(range);
    if (call->in_scale_d)
        range =
            add(view, multiply_intervals(range, around(stored_value(call->in_scale_d, view->f32, 0, 0), 0)), 0, 0);
    return range;
}

static interval activated_gate(const epilogue_view *view, const output_sums *of) {
    return approximate_silu(add(view, of->sum, 0, 0));
}

interval unrounded_output(const epilogue_view *view, const output_sums *of) {
    return view->call->out_d ? plain_output(view, of, QC_ADD_BIAS_FIRST)
                             : multiply_intervals(activated_gate(view, of), add(view, of->up, 0, 0));
}

interval swiglu_value(const epilogue_view *view, const output_sums *of) {
    interval gate = round_into(view->bf16, QC_OVERFLOW_NONFINITE, activated_gate(view, of));
    return round_into(view->bf16, QC_OVERFLOW_NONFINITE, multiply_intervals(gate, add(view, of->up, 0, 0)));
}

interval swiglu_scale(const interval values[QC_SWIGLU_BLOCK]) {
    interval amax = {0, 0};
    bool has_nan = false;
    for (int i = 0; i < QC_SWIGLU_BLOCK; i++) {
        if (is_unbounded(values[i]))
            return values[i];
        has_nan |= isnan(values[i].low);
        amax =
            (interval){fmax(amax.low, fmax(values[i].low, -values[i].high)), fmax(amax.high, extent_of(values[i]))};
    }
    interval scale = {fmax(amax.low / SWIGLU_LIMIT, LEAST_SWIGLU_SCALE),
                      fmax(amax.high / SWIGLU_LIMIT, LEAST_SWIGLU_SCALE)};
    return has_nan ? (interval){NAN, NAN} : allow_roundings(scale, scale.high);
}

interval stored_output(const epilogue_view *view, interval value, interval scale) {
    if (view->call->out_d)
        return rounded(view, value);
    interval scaled =
        is_unbounded(scale) ? scale : multiply_intervals(value, (interval){1 / scale.high, 1 / scale.low});
    return rounded(view, allow_roundings(scaled, extent_of(scaled)));
}

bool allows_output(const epilogue_view *view, const output_sums *of, interval scale, interval *allowed) {
    static const qc_addend_order early_roundings[] = {QC_ADD_ROUNDED, QC_ADD_EACH_ROUNDED};
    const qc_call *call = view->call;
    double given = stored_value(view->output, view->out, of->row, of->col);
    interval value =
        call->out_d ? plain_output(view, of, view->any_addend_order ? QC_ADD_BIAS_FIRST : call->arithmetic->addends)
                    : swiglu_value(view, of);
    *allowed = stored_output(view, value, scale);
    if (!view->output->data || contains(*allowed, given))
        return true;
    for (size_t i = 0;
         view->any_addend_order && (call->in_bias || call->in_residual) && i < COUNT_OF(early_roundings); i++)
        if (contains(rounded(view, plain_output(view, of, early_roundings[i])), given))
            return true;
    return false;
}

int64_t find_activation_misfit(const qc_call *call, int64_t row, int64_t col, int64_t count, const float *sums,
                               const float *ups) {
    epilogue_view view = view_epilogue(call, true, true);
    for (int64_t i = 0; i < count; i++) {
        output_sums of = {row, col + i, around(sums[i], 0), around(ups ? ups[i] : 0, 0)};
        interval scale = {-INFINITY, INFINITY};
        if (ups)
            scale = around(stored_value(call->out_scale, view.f32, row, of.col / QC_SWIGLU_BLOCK), 0);
        if (!allows_output(&view, &of, scale, &(interval){0}))
            return i;
    }
    return -1;
}
