/* Guesses that a GEMM holds one step between its sum and its output in 16 bits. */
#include "product/product.h"

enum step {
    PRODUCT_OF_SCALES,
    SUM,
    AFTER_SCALE_A,
    AFTER_SCALE_B,
    STEPS
};

static float scale_for(const operand *scales, int64_t row) {
    return value_of(scales, min_i64(row, element_count(scales) - 1));
}

static float finish(int step, const qc_format *narrow, float sum, float a, float b) {
    return step == PRODUCT_OF_SCALES ? sum * rounded_to(narrow, a * b)
           : step == SUM             ? rounded_to(narrow, sum) * (a * b)
           : step == AFTER_SCALE_A   ? rounded_to(narrow, sum * a) * b
                                     : rounded_to(narrow, sum * b) * a;
}

static bool narrow_step(replay *r, const guess *g) {
    const operand *scales[2] = {find_operand(&r->about->want, "in.scale_a"),
                                find_operand(&r->about->want, "in.scale_b")};
    for (int side = 0; side < 2; side++)
        for (int64_t i = 0; i < element_count(scales[side]); i++)
            put_code_at(find_operand(&r->set, scales[side]->name), i, bits_of(1));
    operand sums = compute_bare(r);
    const operand *out = main_output(&r->set);
    const qc_format *narrow = qc_format_find(g->name);
    for (int64_t i = 0; sums.tensor.data && i < element_count(out); i++)
        put_code_at(out, i,
                    nearest_code(out->format, finish(g->variant, narrow, value_of(&sums, i),
                                                     scale_for(scales[0], i / out->tensor.cols),
                                                     scale_for(scales[1], i % out->tensor.cols))));
    bool computed = sums.tensor.data != NULL;
    free(sums.tensor.data);
    return computed;
}

void guess_narrow_steps(const inquiry *q, guesses *list) {
    static const char *const steps[STEPS] = {"the product of the two scales", "the sum, before its scales,",
                                             "the sum times in.scale_a", "the sum times in.scale_b"};
    static const char *const formats[] = {"bf16", "f16"};
    const qc_gemm *gemm = &product_of(q->c)->gemm;
    const qc_scaling_traits *traits = qc_scaling_traits_of(gemm->scaling);
    if (!traits->scales_a || !traits->scales_b || traits->has_blocks || gemm->epilogue != QC_EPILOGUE_NONE ||
        !(main_output(&q->want)->format->uses & QC_USE_INPUT) || q->bounded)
        return;
    for (int step = 0; step < STEPS; step++)
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            guess *g = add_guess(list, "rounding", "%s was rounded to %s", steps[step], formats[i]);
            g->compute = narrow_step;
            g->name = formats[i];
            g->variant = step;
        }
}
