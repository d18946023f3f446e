#include "product/bounded.h"

#include <math.h>
#include <quantcheck/fast.h>
#include <stdio.h>

#include "judge/exact.h"
#include "judge/interval.h"
#include "product/product.h"

#define BAND_ELEMENTS (1 << 22)
#define LEAST_SWIGLU_SCALE 1e-12F

typedef struct inspection {
    const qc_call *call;
    qc_wrong_output *outside;
    int64_t flat_start; /* for a group: where its outputs start in the buffer; else -1 */
} inspection;

static double value_at(const qc_tensor *tensor, const qc_format *format, int64_t row, int64_t col) {
    return tensor ? qc_decode(format, qc_load(tensor, format, row, col)) : 0;
}

static void inspect(inspection *of, const qc_tensor *output, const qc_format *format, int64_t row, int64_t col,
                    interval allowed) {
    if (!output->data || contains(allowed, value_at(output, format, row, col)) ||
        of->outside->mismatches++ >= QC_SHOWN_MISMATCHES)
        return;
    qc_mismatch *shown = &of->outside->first[of->outside->shown++];
    shown->row = of->flat_start < 0 ? row : 0;
    shown->col = of->flat_start < 0 ? col : of->flat_start + row * output->cols + col;
    snprintf(shown->want, sizeof shown->want, "%s to %s%s", show_number(allowed.low, 9).chars,
             show_number(allowed.high, 9).chars, output == of->call->out_scale ? " in out.scale" : "");
    show_code(shown->got, sizeof shown->got, format, qc_load(output, format, row, col));
}

static interval with_addends(qc_enclosure sum, double bias, double residual) {
    return allow_roundings(around(sum.value + bias + residual, sum.radius),
                           fabs(sum.value) + sum.radius + fabs(bias) + fabs(residual));
}

static void inspect_row(inspection *of, int64_t row, const qc_enclosure *sums) {
    const qc_call *call = of->call;
    const qc_format *out = qc_format_find(call->out_d->type);
    const qc_format *bias = call->in_bias ? qc_format_find(call->in_bias->type) : NULL;
    for (int64_t col = 0; col < call->out_d->cols; col++) {
        interval range = with_addends(sums[col], value_at(call->in_bias, bias, 0, col),
                                      value_at(call->in_residual, out, row, col));
        if (call->in_residual && isfinite(range.low) && isfinite(range.high)) {
            /* A kernel may round to the output's type before it adds the residual. */
            double early = (fmax(-range.low, range.high) + fabs(value_at(call->in_residual, out, row, col))) *
                               ldexp(1, -out->mantissa_bits - 1) +
                           qc_decode(out, 1);
            range = (interval){range.low - early, range.high + early};
        }
        if (call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU)
            range = approximate_gelu(range);
        inspect(of, call->out_d, out, row, col, round_into(out, QC_OVERFLOW_NONFINITE, range));
    }
}

static interval swiglu_scale(const interval *values) {
    interval amax = {0, 0};
    bool has_nan = false;
    for (int i = 0; i < QC_SWIGLU_BLOCK; i++) {
        if (is_unbounded(values[i]))
            return values[i];
        has_nan |= isnan(values[i].low);
        amax = (interval){fmax(amax.low, fmax(values[i].low, -values[i].high)),
                          fmax(amax.high, fmax(values[i].high, -values[i].low))};
    }
    interval scale = {fmax(amax.low / 448, LEAST_SWIGLU_SCALE), fmax(amax.high / 448, LEAST_SWIGLU_SCALE)};
    return has_nan ? (interval){NAN, NAN} : allow_roundings(scale, scale.high);
}

static void inspect_swiglu_row(inspection *of, int64_t row, const qc_enclosure *sums) {
    const qc_call *call = of->call;
    const qc_format *bf16 = qc_format_find("bf16");
    const qc_format *f32 = qc_format_find("f32");
    const qc_format *e4m3 = qc_format_find("e4m3");
    int64_t n = call->out_q->cols;
    for (int64_t first = 0; first < n; first += QC_SWIGLU_BLOCK) {
        interval values[QC_SWIGLU_BLOCK];
        for (int i = 0; i < QC_SWIGLU_BLOCK; i++) {
            interval gate =
                round_into(bf16, QC_OVERFLOW_NONFINITE, approximate_silu(with_addends(sums[first + i], 0, 0)));
            values[i] = round_into(bf16, QC_OVERFLOW_NONFINITE,
                                   multiply_intervals(gate, with_addends(sums[n + first + i], 0, 0)));
        }
        interval scale = swiglu_scale(values);
        inspect(of, call->out_scale, f32, row, first / QC_SWIGLU_BLOCK, scale);
        /* The codes must suit the scale that was stored. */
        if (call->out_scale->data)
            scale = around(value_at(call->out_scale, f32, row, first / QC_SWIGLU_BLOCK), 0);
        for (int i = 0; i < QC_SWIGLU_BLOCK; i++) {
            interval scaled = is_unbounded(scale)
                                  ? scale
                                  : multiply_intervals(values[i], (interval){1 / scale.high, 1 / scale.low});
            inspect(
                of, call->out_q, e4m3, row, first + i,
                round_into(e4m3, QC_OVERFLOW_SATURATE, allow_roundings(scaled, fmax(-scaled.low, scaled.high))));
        }
    }
}

/* The same GEMM with no epilogue, into f32. */
static qc_call bare_call(const qc_call *call, qc_gemm *gemm, qc_tensor *sums, void *data) {
    *gemm = *call->gemm;
    gemm->epilogue = QC_EPILOGUE_NONE;
    *sums = qc_dense_tensor(qc_format_find("f32"), data, call->in_a->rows, call->in_b->rows);
    qc_call bare = *call;
    bare.gemm = gemm;
    bare.in_bias = bare.in_residual = bare.out_q = bare.out_scale = NULL;
    bare.out_d = sums;
    return bare;
}

static bool inspect_gemm(inspection *of, bool sums_are_known, qc_error *error) {
    int64_t m = of->call->in_a->rows;
    int64_t n = of->call->in_b->rows;
    int64_t band = max_i64(BAND_ELEMENTS / max_i64(n, 1), 256);
    float *known = allocate_data(sums_are_known ? m * n * 4 : 0, error);
    qc_enclosure *sums = allocate_data(min_i64(band, m) * n * (int64_t)sizeof *sums, error);
    qc_gemm gemm;
    qc_tensor bare_output;
    qc_call bare = bare_call(of->call, &gemm, &bare_output, known);
    bool done = known && sums && (!sums_are_known || qc_fast_run(&bare, qc_best_isa(), error) == QC_OK);
    for (int64_t first = 0; done && first < m; first += band) {
        int64_t rows = min_i64(band, m - first);
        for (int64_t i = 0; sums_are_known && i < rows * n; i++)
            sums[i] = (qc_enclosure){known[first * n + i], 0};
        done = sums_are_known || qc_fast_enclose(&bare, first, rows, sums, error) == QC_OK;
        for (int64_t i = 0; done && i < rows; i++)
            (of->call->out_d ? inspect_row : inspect_swiglu_row)(of, first + i, sums + i * n);
    }
    free(known);
    free(sums);
    return done;
}

bool count_out_of_bounds(const test_case *c, const operands *got, bool sums_are_known, qc_wrong_output *outside,
                         qc_error *error) {
    qc_call call = bind_call(c, got);
    *outside = (qc_wrong_output){.elements = count_compared(got), .bounded = true};
    snprintf(outside->name, sizeof outside->name, "%s", call.out_d ? "out.d" : "out.q and out.scale");
    for (gemm_walk w = {&call}; next_gemm(&w);)
        if (!inspect_gemm(&(inspection){w.call, outside, w.flat_start}, sums_are_known, error))
            return false;
    return true;
}
