/* What the notation means, on values that were worked out from its definition. */
#include "formulas.h"

static const struct {
    const char *expression;
    float x, value;
} meanings[] = {
    {"in.x - 1 - 1", 5, 3},
    {"in.x / 2 / 2 + 1 * 2", 8, 4},
    {"-in.x * -2 - -1", 3, 7},
    {"in.x * in.x - 1", 1 + 0x1p-12F, 0x1p-11F},
    {"fma(in.x, in.x, -1)", 1 + 0x1p-12F, 0x1p-11F + 0x1p-24F},
    {"min(in.x, 448)", NAN, 448},
    {"max(-448, in.x)", NAN, -448},
    {"min(in.x, -0)", 0, -0.0F},
    {"max(in.x, 0)", -0.0F, 0},
    {"min_nan(1, in.x)", NAN, NAN},
    {"max_nan(in.x, 1)", NAN, NAN},
    {"clamp(in.x, -8, 7)", NAN, NAN},
    {"clamp(in.x, -8, 7)", -9, -8},
    {"bf16(in.x)", 1 + 0x1p-8F, 1},
    {"bf16(in.x)", FLT_MAX, INFINITY},
    {"f16(in.x)", 65520, INFINITY},
    {"f16(in.x, saturate)", 65520, 65504},
    {"f16(in.x)", 0x1.8p-24F, 0x1p-23F},
    {"T(in.x)", 1 + 0x1p-23F, 1 + 0x1p-23F},
    {"e4m3(in.x)", -INFINITY, -448},
    {"e4m3(in.x)", NAN, NAN},
    {"e4m3(in.x, nonfinite)", 465, NAN},
    {"e5m2(in.x)", 1e9F, 57344},
    {"e2m1(in.x)", 3.5F, 4},
    {"e2m1(in.x, nearest-zero)", 3.5F, 3},
    {"e3m2(in.x, down)", -1.1F, -1.25F},
    {"e8m0(in.x, up)", 1.1F, 2},
    {"e8m0(in.x)", 0, 0x1p-127F},
    {"int8(in.x)", -200, -128},
    {"int8(in.x)", 2.5F, 2},
    {"int8(in.x)", -0.25F, 0},
    {"int8(in.x, toward-zero)", -1.9F, -1},
    {"int4(in.x)", -9, -8},
    {"u8(in.x)", 300, 255},
    {"i32(in.x)", NAN, 0},
    {"i32(in.x)", INFINITY, 0x1p31F},
    {"trunc(in.x)", -0.9F, -0.0F},
    {"rint(in.x)", 2.5F, 2},
    {"round_away(in.x)", -2.5F, -3},
    {"round_away(in.x)", 0x1.FFFFFEp-2F, 0},
    {"floor(in.x) + ceil(in.x) * 10", 1.5F, 21},
    {"sqrt(abs(in.x))", -9, 3},
    {"where(in.x == 0, 1, 2)", -0.0F, 1},
    {"where(in.x != in.x, 1, 2)", NAN, 1},
    {"where(in.x >= 0, 1, 2)", NAN, 2},
    {"pow2_up(in.x)", 1 + 0x1p-23F, 2},
    {"pow2_up(in.x)", 0x1p-149F, 0x1p-126F},
    {"pow2_up(in.x)", FLT_MAX, INFINITY},
    {"pow2_up(in.x)", NAN, NAN},
    {"pow2_down(in.x)", 3.9F, 2},
    {"pow2_round(in.x, 1)", 1.75F, 2},
    {"pow2_round(in.x, 1)", 1.74F, 1},
};

START_TEST(each_function_means_what_the_manual_says) {
    for (int i = 0; i < LENGTH(meanings); i++) {
        const char *text = printed("block=row; out.q = f32(%s)", meanings[i].expression);
        float got = value_at(output_of(text, ROW(meanings[i].x), "out.q"), 0, 0);
        EXPECT(isnan(meanings[i].value) ? isnan(got) : to_bits(got) == to_bits(meanings[i].value),
               "%s of %a is %a, not %a", meanings[i].expression, meanings[i].x, got, meanings[i].value);
    }
}
END_TEST

static const qc_tensor *reduced(const char *block, const char *expression) {
    const qc_tensor *x = f32_tensor(3, 4, (const float[]){1, -2, 3, 4, NAN, NAN, -5, -6, 9, 8, 7, NAN});
    return output_of(printed("block=%s; out.v = %s; out.q = in.x", block, expression), x, "out.v");
}

START_TEST(a_reduction_covers_its_block) {
    EXPECT_VALUES(reduced("1x2", "amax(in.x)"), 2, 4, 0, 6, 9, 7);
    EXPECT_VALUES(reduced("1x2", "amax_nan(in.x)"), 2, 4, NAN, 6, 9, NAN);
    EXPECT_VALUES(reduced("1x2", "highest(in.x)"), 1, 4, NAN, -5, 9, 7);
    EXPECT_VALUES(reduced("row", "lowest(in.x)"), -2, -6, 7);
    EXPECT_VALUES(reduced("2x3", "amax(in.x)"), 5, 6, 9, 0);
    EXPECT_VALUES(reduced("column", "lowest(in.x)"), 1, -2, -5, -6);
    EXPECT_VALUES(reduced("1x2", "amax(in.x) / amax(in.x, tensor) * 9"), 2, 4, 0, 6, 9, 7);
    EXPECT_VALUES(reduced("row", "sum(max(in.x, 0)) + cols"), 12, 4, 28);
    EXPECT_VALUES(reduced("1x1", "first_half(in.x) * second_half(in.x)"), 3, -8);
    EXPECT_VALUES(reduced("1x1", "even_columns(in.x) * odd_columns(in.x)"), -2, 12);
}
END_TEST

static void expect_operand(const char *text, const char *name, const char *type, int rows, int cols) {
    const qc_formula *formula = parsed(text);
    qc_tensor got = qc_formula_tensor(formula, qc_formula_symbol(formula, name), NULL, new_tensor("f16", 40, 300));
    EXPECT(strcmp(got.type, type) == 0 && got.rows == rows && got.cols == cols, "%s is %s [%d,%d] in %s", name,
           got.type, (int)got.rows, (int)got.cols, text);
}

START_TEST(an_operand_takes_its_type_and_shape_from_the_text) {
    expect_operand("block=1x128; out.s = T(amax(in.x)); out.q = in.x", "out.s", "f16", 40, 3);
    expect_operand("block=1x128; out.s = bf16(amax(in.x)) * 1; out.q = in.x", "out.s", "f32", 40, 3);
    expect_operand("block=1x128; out.s = in.scale; out.q = first_half(in.x)", "out.s", "f32", 40, 2);
    expect_operand("block=1x128; out.s = amax(in.x, tensor); out.q = in.x", "out.s", "f32", 1, 1);
    expect_operand("block=tensor; out.s = row_sum(in.x); out.q = in.x", "out.s", "f32", 40, 1);
    expect_operand("block=16x16; out.s: 1x16; out.s = e4m3(amax(in.x)); out.q = in.x", "out.s", "e4m3", 40, 19);
    expect_operand("block=row; out.q = e2m1(second_half(in.x) * in.weight)", "in.weight", "f16", 1, 150);
    expect_operand("block=row; out.q = e2m1(second_half(in.x * in.weight))", "in.weight", "f16", 1, 300);
    expect_operand("block=32x32; in.s: block e8m0; out.q = int8(in.x / in.s)", "in.s", "e8m0", 2, 10);
}
END_TEST

static qc_tensor *counts_of(int first, int second) {
    qc_tensor *counts = new_tensor("i32", 1, 2);
    set_code(counts, 0, 0, (uint32_t)first);
    set_code(counts, 0, 1, (uint32_t)second);
    return counts;
}

START_TEST(rows_past_a_count_stay_out_of_reductions_and_become_zeros) {
    qc_call call = formula_call(formula_recipe("block=tensor; out.scale = amax(in.x); out.q = in.x / out.scale"),
                                f32_tensor(4, 1, (const float[]){100, 100, 4, 100}), 0);
    call.in_counts = counts_of(0, 1);
    run(call);
    EXPECT_VALUES(qc_call_operand(&call, "out.scale"), 4);
    EXPECT_VALUES(qc_call_operand(&call, "out.q"), 0, 0, 1, 0);
}
END_TEST

static void expect_refusal(qc_call call, const char *message) {
    qc_error error;
    EXPECT(qc_run(&call, &error) == QC_INVALID && strstr(error.message, message), "no \"%s\"", message);
    EXPECT(qc_fast_run(&call, qc_best_isa(), &error) == QC_INVALID && strstr(error.message, message), "%s",
           message);
    ck_assert_uint_eq(code_at(qc_call_operand(&call, "out.q"), 0, 0), POISON);
}

START_TEST(a_call_that_does_not_fit_its_formula_is_refused) {
    qc_recipe *recipe =
        formula_recipe("block=2x2; out.q = e4m3(first_half(in.x) * in.weight / amax(first_half(in.x)))");
    expect_refusal(formula_call(recipe, filled(4, 7, 1), 0), "must be even, and it is 7");
    qc_call call = formula_call(recipe, filled(6, 8, 1), 0);
    expect_refusal(with_operand(call, "in.weight", NULL), "the formula needs in.weight");
    expect_refusal(with_operand(call, "in.weight", filled(1, 8, 1)), "must be f32 [1,4]");
    expect_refusal(with_operand(call, "in.counts", counts_of(1, 1)), "would span two experts");
    call = formula_call(recipe, filled(4, 8, 1), 0);
    expect_refusal(with_operand(call, "in.counts", counts_of(1, 3)), "in.counts[1] is 3");
    expect_refusal(with_operand(call, "in.counts", counts_of(-1, 0)), "in.counts[0] is -1");
    recipe->block_cols = 4;
    expect_refusal(call, "not the one that its formula states");
    recipe->formula = NULL;
    expect_refusal(call, "QC_METHOD_FORMULA");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_function_means_what_the_manual_says);
    tcase_add_test(tests, a_reduction_covers_its_block);
    tcase_add_test(tests, an_operand_takes_its_type_and_shape_from_the_text);
    tcase_add_test(tests, rows_past_a_count_stay_out_of_reductions_and_become_zeros);
    tcase_add_test(tests, a_call_that_does_not_fit_its_formula_is_refused);
}
