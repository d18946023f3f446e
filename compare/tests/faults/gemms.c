/* Faults in matrix products. */
#include "faults.h"

enum {
    NO_PROMOTION,
    LATE_PROMOTION,
    TWO_BITS_FEWER
};

static void accumulate(const qc_call *call, int variant) {
    qc_arithmetic order = *call->arithmetic;
    if (!qc_scaling_traits_of(call->gemm->scaling)->has_blocks && order.promote && variant != TWO_BITS_FEWER)
        order.promote *= variant == LATE_PROMOTION ? 2 : 0;
    if (variant == TWO_BITS_FEWER && order.promote)
        order.fraction_bits = order.result_bits = 11;
    qc_call changed = *call;
    changed.arithmetic = &order;
    run_rightly(&changed);
}

enum {
    DROPS_SCALE,
    FOUR_PERCENT_GAIN,
    FIRST_ROWS_SCALE
};

static void misuse_scale(const qc_call *call, int variant) {
    if (call->gemm->scaling != (variant == FIRST_ROWS_SCALE ? QC_SCALING_ROW : QC_SCALING_TENSOR)) {
        run_rightly(call);
        return;
    }
    qc_tensor scales = copy_tensor(call->in_scale_b);
    float first = scales.rows * scales.cols > 0 ? get(&scales, 0, 0) : 1;
    EACH_ELEMENT(&scales) {
        put(&scales, row, col, variant == DROPS_SCALE ? 1 : variant == FOUR_PERCENT_GAIN ? first * 1.04F : first);
    }
    qc_call changed = *call;
    changed.in_scale_b = &scales;
    run_rightly(&changed);
    free(scales.data);
}

static void skip_partial_step(const qc_call *call, int unused) {
    (void)unused;
    qc_tensor a = *call->in_a;
    qc_tensor b = *call->in_b;
    if (!qc_scaling_traits_of(call->gemm->scaling)->has_blocks)
        a.cols = b.cols = a.cols / 128 * 128;
    qc_call changed = *call;
    changed.in_a = &a;
    changed.in_b = &b;
    run_rightly(&changed);
}

/* Multiplies the padding's scales by zeros, which is harmless until one is a NaN. */
static void read_padded_scales(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    if (call->gemm->scaling != QC_SCALING_MX || !call->recipe->layout)
        return;
    qc_recipe recipe = qc_gemm_side_recipe(call->recipe, QC_SCALING_MX, 0);
    qc_placement p = qc_scale_placement(&recipe, QC_ROWWISE, call->in_a->rows, call->in_a->cols);
    EACH_ELEMENT(call->out_d) {
        for (int64_t c = p.cols; c < p.padded_cols; c++)
            put(call->out_d, row, col,
                get(call->out_d, row, col) + 0 * get(call->in_scale_a, 0, qc_offset(&p, row, c)));
    }
}

static void finish_apart(const qc_call *call, int uses_erf) {
    if (call->gemm->epilogue != (uses_erf ? QC_EPILOGUE_BIAS_GELU : QC_EPILOGUE_BIAS)) {
        run_rightly(call);
        return;
    }
    qc_gemm plain = *call->gemm;
    plain.epilogue = QC_EPILOGUE_NONE;
    const qc_tensor *d = call->out_d;
    qc_tensor sums = qc_dense_tensor(qc_format_find(uses_erf ? "f32" : d->type),
                                     malloc((size_t)(d->rows * d->cols) * 4 + 1), d->rows, d->cols);
    qc_call changed = *call;
    changed.gemm = &plain;
    changed.in_bias = NULL;
    changed.out_d = &sums;
    run_rightly(&changed);
    EACH_ELEMENT(d) {
        float z = get(&sums, row, col) + get(call->in_bias, 0, col);
        put(d, row, col, uses_erf ? 0.5F * z * (1 + erff(z * 0.70710678F)) : z);
    }
    free(sums.data);
}

static qc_tensor up_rows_first(const qc_tensor *t) {
    qc_tensor swapped = copy_tensor(t);
    EACH_ELEMENT(t) {
        store(&swapped, (row + t->rows / 2) % t->rows, col, load(t, row, col));
    }
    return swapped;
}

static void swap_gate_and_up(const qc_call *call, int unused) {
    (void)unused;
    if (call->gemm->epilogue != QC_EPILOGUE_SWIGLU || !call->in_scale_b) {
        run_rightly(call);
        return;
    }
    qc_tensor b = up_rows_first(call->in_b);
    qc_tensor scales = up_rows_first(call->in_scale_b);
    qc_call changed = *call;
    changed.in_b = &b;
    changed.in_scale_b = &scales;
    run_rightly(&changed);
    free(b.data);
    free(scales.data);
}

/* On some calls, one row reads a tile of A that the next step has already replaced. */
static void reuse_tile_too_soon(const qc_call *call, int period) {
    static int64_t calls;
    qc_tensor a = copy_tensor(call->in_a);
    calls++;
    for (int64_t col = 0; calls % period == 0 && a.rows > 0 && a.cols >= 128 && col < 64; col++)
        store(&a, calls / period % a.rows, col, load(&a, calls / period % a.rows, col + 64));
    qc_call changed = *call;
    changed.in_a = &a;
    run_rightly(&changed);
    free(a.data);
}

static void mishandle_empty_group(const qc_call *call, int stops) {
    for (qc_group group = {0}; qc_next_group(call, &group);) {
        if (stops && group.d.rows == 0)
            return;
        if (stops || group.a.cols > 0)
            run_rightly(&group.call);
    }
}

// clang-format off
const fault gemm_faults[] = {
    {"promotion-left-off", "accumulation", "gemm", "*20x32x1040,pattern=[np]o*", accumulate, NO_PROMOTION},
    {"promotion-every-256", "accumulation", "gemm", "*20x32x1040,pattern=[np]o*", accumulate, LATE_PROMOTION},
    {"two-bits-fewer", "accumulation", "gemm", "*20x32x1040,pattern=[np]o*", accumulate, TWO_BITS_FEWER},
    {"scale-b-dropped", "scale-use", "gemm", "*scaling=tensor*16x128x272*", misuse_scale, DROPS_SCALE},
    {"four-percent-gain", "scale-use", "gemm", "*20x32x1040,pattern=[np]o*", misuse_scale, FOUR_PERCENT_GAIN},
    {"first-rows-scale", "scale-use", "gemm", "*scaling=row*16x128x272*", misuse_scale, FIRST_ROWS_SCALE},
    {"partial-k-step-skipped", "ragged", "gemm", "*scaling=none*[16]x[12][25][68]x*", skip_partial_step},
    {"padded-scales-read", "padding", "gemm", "*scaling=mx,*128x4*normal", read_padded_scales},
    {"gelu-by-erf", "epilogue", "gemm", "*bias-gelu*16x128*", finish_apart, 1},
    {"rounds-before-bias", "epilogue rounding", "gemm", "*epilogue=bias,*16x128*", finish_apart, 0},
    {"gate-and-up-swapped", "epilogue", "gemm", "*swiglu*", swap_gate_and_up},
    {"tile-reused-too-soon", "race", "gemm", "*scaling=none*16x128x272*", reuse_tile_too_soon, 2},
    {"rare-race", "race", "gemm", "*16x128x272*", reuse_tile_too_soon, 23},
    {"stops-at-empty-group", "empty-group", "grouped-gemm", "*a=bf16*", mishandle_empty_group, 1},
    {"skips-k-zero", "empty-group", "grouped-gemm", "*group_k=32/0*", mishandle_empty_group, 0},
    {NULL},
};
// clang-format on
