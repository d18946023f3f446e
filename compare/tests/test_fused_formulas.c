/* The verdicts on fused quantizers, and whether a formula's patterns tell it from its neighbours. */
#include <math.h>

#include "cases/definitions.h"
#include "judge/judge.h"
#include "support.h"

static char *replaced(const char *whole, const char *old, const char *new) {
    const char *at = strstr(whole, old);
    EXPECT(at, "%s lacks %s", whole, old);
    return printed("%.*s%s%s", (int)(at - whole), whole, new, at + strlen(old));
}

/* The case's inputs, with the outputs of a kernel whose formula has `new` for `old`. */
static operands from_neighbour(const test_case *c, const char *old, const char *new) {
    operands set = solved(c);
    qc_recipe recipe = case_recipe(c);
    recipe.formula = replaced(recipe.formula, old, new);
    qc_call call = bind_call(c, &set);
    call.recipe = &recipe;
    qc_error error;
    EXPECT(qc_run(&call, &error) == QC_OK, "%s", error.message);
    return set;
}

/* Both oracles must agree. */
static qc_verdict verdict_on(test_case *c, const operands *got) {
    qc_verdict verdicts[2];
    for (int is_fast = 0; is_fast < 2; is_fast++) {
        qc_result result = blank_result();
        qc_error error;
        EXPECT(judge_stored_outputs(c, got, &(oracle){is_fast, qc_best_isa()}, &result, &error), "%s",
               error.message);
        verdicts[is_fast] = result.verdict;
        free_result(&result);
    }
    ck_assert_int_eq(verdicts[0], verdicts[1]);
    return verdicts[0];
}

static void flip_sign(const operands *set, const char *name, int64_t row, int64_t col) {
    const operand *item = find_operand(set, name);
    uint32_t code = qc_load(&item->tensor, item->format, row, col);
    qc_store(&item->tensor, item->format, row, col, code ^ 1U << (qc_format_bits(item->format) - 1));
}

#define NORMED                                                                                                     \
    "; out.residual = T(in.x + in.residual); r = rsqrt_approx(row_sum(out.residual * out.residual) / cols + "      \
    "1e-6);"                                                                                                       \
    "v = out.residual * r * in.weight; out.scale = amax(v) / 448; out.q = e4m3(v / out.scale)"

static test_case *normed_case(const char *block) {
    return case_of(
        printed("%s,input=f32,shape=6x256", (char *)keep(id_of_bare_formula(printed("block=%s" NORMED, block)))));
}

static const char *const blocks[] = {"row", "1x32", "tensor"};

START_TEST(a_row_sum_may_have_any_order_and_nothing_else) {
    test_case *c = normed_case(blocks[_i]);
    operands serial =
        from_neighbour(c, "row_sum(out.residual * out.residual)", "sum(out.residual * out.residual, row)");
    operands own = solved(c);
    ck_assert(_i == 2 || count_mismatches(c, &own, &serial, STRICT, NULL) > 0);
    ck_assert_int_eq(verdict_on(c, &serial), PASS);
    static const char *const faults[][2] = {
        {"1e-6", "1e-4"},
        {"/ cols", "/ (cols - 1)"},
        {"out.residual * out.residual", "in.x * in.x"},
        {"row_sum(out.residual * out.residual)", "f16(row_sum(out.residual * out.residual))"},
        {"e4m3(v / out.scale)", "e4m3(v * 0)"},
        {"e4m3(v / out.scale)", "e4m3(v * nan)"}};
    for (int i = 0; i < LENGTH(faults); i++) {
        operands got = from_neighbour(c, faults[i][0], faults[i][1]);
        EXPECT(verdict_on(c, &got) == WRONG, "%s is not failed", faults[i][1]);
    }
    static const char *const outputs[] = {"out.q", "out.scale", "out.residual"};
    for (int i = 0; i < LENGTH(outputs); i++) {
        operands got = copy_of(&serial);
        flip_sign(&got, outputs[i], 0, 0);
        ck_assert_int_eq(verdict_on(c, &got), WRONG);
        ((operand *)find_operand(&got, outputs[i]))->tensor.data = NULL;
        ck_assert_int_eq(verdict_on(c, &got), PASS);
    }
}
END_TEST

START_TEST(rows_that_share_several_scales_are_never_failed_on_a_guess) {
    test_case *c = normed_case("2x32");
    operands got = solved(c);
    ck_assert_int_eq(verdict_on(c, &got), PASS);
    ((uint32_t *)tensor_of(&got, "out.scale")->data)[3] += 5;
    ck_assert_int_eq(verdict_on(c, &got), INCONCLUSIVE);
    flip_sign(&got, "out.q", 1, 1);
    ck_assert_int_eq(verdict_on(c, &got), WRONG);
}
END_TEST

static void set_counts(const operands *set, int first, int second) {
    memcpy(tensor_of(set, "in.counts")->data, (const int32_t[]){first, second}, 2 * sizeof(int32_t));
}

static const char *const masked_cases[] = {"vllm-silu-masked-fp8", "vllm-group-fp8,layout=deepgemm-mn",
                                           "vllm-rmsnorm-token-fp8", "vllm-tensor-fp8"};

START_TEST(only_rows_within_a_count_are_judged) {
    test_case *c = case_of(printed("quantize:recipe=%s,counts=1,shape=2x3x256", masked_cases[_i]));
    operands got = solved(c);
    set_counts(&got, 1, 2);
    ck_assert(consult_oracle((oracle){0}, c, &got, &(qc_error){0}));
    const operand *scales = find_operand(&got, "out.scale");
    for (int row = 0; row < 6; row++) {
        bool counts = row == 0 || row == 3 || row == 4;
        operands changed = copy_of(&got);
        flip_sign(&changed, "out.q", row, 5);
        ck_assert_int_eq(verdict_on(c, &changed), counts ? WRONG : PASS);
        if (scales->tensor.rows * scales->tensor.cols == 1)
            continue;
        changed = copy_of(&got);
        flip_sign(&changed, "out.scale", scales->is_laid_out ? 0 : row,
                  scales->is_laid_out ? qc_offset(&scales->placement, row, 1) : 0);
        ck_assert_int_eq(verdict_on(c, &changed), counts ? WRONG : PASS);
    }
    set_counts(&got, 0, 0);
    ck_assert_int_eq(verdict_on(c, &got), INCONCLUSIVE);
}
END_TEST

static const char *const neighbours[][4] = {
    {"vllm-token-fp8", "ties", "in.x / out.scale", "in.x * (1 / out.scale)"},
    {"vllm-tensor-fp8", "ties", "in.x * (1 / out.scale)", "in.x / out.scale"},
    {"vllm-static-fp8", "ties", "in.x * (1 / in.scale)", "in.x / in.scale"},
    {"vllm-static-int8", "ties", "in.x / in.scale", "in.x * (1 / in.scale)"},
    {"vllm-group-int8", "ties", "in.x * (1 / out.scale)", "in.x / out.scale"},
    {"vllm-triton-token-int8", "ties", "round_away", "rint"},
    {"vllm-token-int8-zero-point", "ties", "in.x * (1 / out.scale)", "in.x / out.scale"},
    {"vllm-silu-static-fp8", "ties", "v * (1 / in.scale)", "v / in.scale"},
    {"vllm-rmsnorm-static-fp8", "ties", "* (1 / in.scale)", "/ in.scale"},
    {"vllm-token-fp8", "steps", "229376", "229000"},
    {"vllm-group-fp8-pow2", "steps", "448, 1e-10", "448, 1e-11"},
    {"vllm-triton-silu-group-fp8", "steps", "1e-10", "0.99e-10"},
    {"vllm-token-fp8-bounded", "normal", "min(amax(in.x), in.bound)", "amax(in.x) + 0 * in.bound"},
    {"vllm-token-fp8-bounded", "normal", "min(amax(in.x), in.bound)", "0 * amax(in.x) + in.bound"},
    {"vllm-static-fp8", "normal", "448)", "inf), nonfinite"},
};

START_TEST(a_pattern_tells_a_formula_from_its_neighbour) {
    for (int i = 0; i < LENGTH(neighbours); i++) {
        const char *const *row = neighbours[i];
        test_case *c = case_of(printed("quantize:recipe=%s,pattern=%s,shape=16x256", row[0], row[1]));
        operands want = solved(c);
        operands got = from_neighbour(c, row[2], row[3]);
        EXPECT(count_mismatches(c, &want, &got, LENIENT, NULL) > 0, "%s on %s misses %s", row[0], row[1], row[3]);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, a_row_sum_may_have_any_order_and_nothing_else, blocks);
    tcase_add_test(tests, rows_that_share_several_scales_are_never_failed_on_a_guess);
    add_table_test(tests, only_rows_within_a_count_are_judged, masked_cases);
    tcase_add_test(tests, a_pattern_tells_a_formula_from_its_neighbour);
}
