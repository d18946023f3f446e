/* Guesses about what follows a sum or a product, and about the end of K. */
#include <math.h>

#include "product/product.h"

enum ending {
    TANH,
    ERF,
    SIGMOID,
    NO_ACTIVATION,
    ROUNDED_SUM,
    ROUNDED_BEFORE_GELU,
    CUT,
    TIES_AWAY,
    OTHER_OVERFLOW
};

operand compute_bare(const replay *r) {
    test_case bare = r->c;
    edit_product(&bare)->gemm.epilogue = QC_EPILOGUE_NONE;
    edit_product(&bare)->gemm.in_place = 0;
    edit_product(&bare)->scales_output = 0;
    return compute_unrounded(r, bare);
}

static float activate(int variant, float z) {
    if (variant == ERF)
        return (float)(0.5 * z * erfc(-z * M_SQRT1_2));
    return variant == SIGMOID ? (float)(z / (1 + exp(-1.702 * z))) : variant == NO_ACTIVATION ? z : qc_gelu(z);
}

static bool vary_ending(replay *r, const guess *g) {
    const inquiry *q = r->about;
    const operand *out = main_output(&r->set);
    const operand *got = main_output(q->got);
    const operand *bias = find_operand(&r->set, "in.bias");
    const operand *residual = find_operand(&r->set, "in.residual");
    const operand *scale_d = find_operand(&r->set, "in.scale_d");
    operand sums = compute_bare(r);
    qc_rounding mode = g->variant == CUT         ? QC_ROUND_TOWARD_ZERO
                       : g->variant == TIES_AWAY ? QC_ROUND_NEAREST_AWAY
                                                 : QC_ROUND_NEAREST_EVEN;
    for (int64_t i = 0; sums.tensor.data && i < element_count(out); i++) {
        float z = g->variant == ROUNDED_SUM ? rounded_to(out->format, value_of(&sums, i)) : value_of(&sums, i);
        z = bias ? z + value_of(bias, i % out->tensor.cols) : z;
        z = residual ? z + value_of(residual, i) : z;
        z = g->variant == ROUNDED_BEFORE_GELU ? rounded_to(out->format, z) : z;
        float value = has_activation(&r->c) ? activate(g->variant, z) : z;
        value *= scale_d ? value_of(scale_d, 0) : 1;
        qc_overflow overflow =
            (g->variant == OTHER_OVERFLOW) != writes_fp8(&r->c) ? QC_OVERFLOW_SATURATE : QC_OVERFLOW_NONFINITE;
        put_code_at(out, i, qc_encode(out->format, value, mode, overflow, 0));
        /* Libraries' erf and exp differ in their last bits, and 1 + erf cancels. */
        float doubt = (has_activation(&r->c) ? 0x1p-22F * fabsf(z) : 0) +
                      (q->slack && !order_is_known(&r->c) ? q->slack[i] : 0);
        if (doubt > 0 && value_of(got, i) >= rounded_to(out->format, value - doubt) &&
            value_of(got, i) <= rounded_to(out->format, value + doubt))
            put_code_at(out, i, code_of(got, i));
    }
    bool computed = sums.tensor.data != NULL;
    free(sums.tensor.data);
    return computed;
}

static bool drop_addend(replay *r, const guess *g) {
    const operand *item = find_operand(&r->set, g->name);
    if (item)
        memset(item->tensor.data, 0, (size_t)operand_bytes(item));
    return item != NULL;
}

static bool swap_gate_and_up(replay *r, const guess *g) {
    (void)g;
    for (int scales = 0; scales < 2; scales++) {
        const operand *item = find_operand(&r->set, scales ? "in.scale_b" : "in.b");
        int64_t half = item && item->tensor.rows % 2 == 0 ? element_count(item) / 2 : 0;
        for (int64_t i = 0; i < half; i++) {
            uint32_t gate = code_of(item, i);
            put_code_at(item, i, code_of(item, half + i));
            put_code_at(item, half + i, gate);
        }
    }
    return true;
}

static bool drop_end_of_k(replay *r, const guess *g) {
    const operand *a = main_input(&r->c, &r->set);
    int64_t k = a->tensor.cols;
    for (int64_t i = 0; i < element_count(a); i++)
        if (i % k >= k - k % g->variant)
            put_code_at(a, i, 0);
    return true;
}

static void add_ending(guesses *list, const char *class_name, int variant, const char *words) {
    guess *g = add_guess(list, class_name, "%s", words);
    g->compute = vary_ending;
    g->variant = variant;
}

static void guess_sum_and_activation(const test_case *c, guesses *list) {
    for (int tile = 16; tile <= 256 && tile < case_cols(c); tile *= 2)
        if (case_cols(c) % tile) {
            guess *g = add_guess(list, "ragged", "the sum stops at the last multiple of %d in K", tile);
            g->before = drop_end_of_k;
            g->variant = tile;
        }
    if (product_of(c)->gemm.epilogue == QC_EPILOGUE_SWIGLU)
        add_guess(list, "epilogue", "gate and up are swapped")->before = swap_gate_and_up;
    else if (product_of(c)->gemm.epilogue != QC_EPILOGUE_NONE)
        add_ending(list, "epilogue", ROUNDED_SUM, "the sum was rounded to the output's type before the addition");
    if (product_of(c)->gemm.epilogue != QC_EPILOGUE_BIAS_GELU)
        return;
    add_ending(list, "epilogue", ERF, "GELU is the erf form, and the case has the tanh form");
    add_ending(list, "epilogue", SIGMOID, "GELU is z * sigmoid(1.702 z), and the case has the tanh form");
    add_ending(list, "epilogue", NO_ACTIVATION, "GELU was left out");
    add_ending(list, "epilogue", ROUNDED_BEFORE_GELU, "GELU's argument was rounded to the output's type first");
}

void guess_dropped_addends(const inquiry *q, guesses *list) {
    (void)q;
    for (int residual = 0; residual < 2; residual++) {
        guess *g = add_guess(list, "epilogue", "the %s was left out", residual ? "residual" : "bias");
        g->before = drop_addend;
        g->name = residual ? "in.residual" : "in.bias";
    }
}

void guess_gemm_faults(const inquiry *q, guesses *list) {
    guess_dropped_addends(q, list);
    guess_integer_faults(q, list);
    guess_narrow_steps(q, list);
    guess_sum_and_activation(q->c, list);
    if (product_of(q->c)->gemm.epilogue == QC_EPILOGUE_SWIGLU || qc_format_bits(qc_format_find(q->c->out)) == 32)
        return;
    add_ending(list, "rounding", CUT, "the output was cut toward zero, not rounded to nearest");
    add_ending(list, "rounding", TIES_AWAY, "the output's ties went away from zero");
    add_ending(list, "overflow", OTHER_OVERFLOW,
               writes_fp8(q->c) ? "outputs beyond the range do not saturate"
                                : "outputs beyond the range saturate, and Inf was due");
}

bool is_erf_gelu(const test_case *c, const operands *got) {
    if (product_of(c)->gemm.epilogue != QC_EPILOGUE_BIAS_GELU)
        return false;
    test_case exact = *c;
    edit_product(&exact)->arithmetic.approximate = 0;
    inquiry q;
    bool is_erf = inquiry_open(&q, &exact, got, LENIENT) && q.mismatches > 0 &&
                  replay_misses(&q, &(guess){.compute = vary_ending, .variant = ERF}, NULL) == 0 &&
                  replay_misses(&q, &(guess){.compute = vary_ending, .variant = TANH}, NULL) > 0;
    inquiry_close(&q);
    return is_erf;
}
