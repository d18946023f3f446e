/* INT4 weights and the newer kinds of FP4: packings, decoding by parts, and what the captures do not reach. */
#include <quantcheck/decoding.h>

#include "formulas.h"

static qc_recipe *named(const char *name) {
    if (!qc_formula_find(name))
        return recipe_named(name);
    qc_recipe *recipe = scratch(sizeof *recipe);
    ck_assert_int_eq(qc_formula_recipe(name, qc_formula_find(name)->text, recipe, NULL), QC_OK);
    return recipe;
}

static qc_tensor *random_like(qc_tensor shape, spread how) {
    if (!shape.type)
        return NULL;
    qc_tensor *tensor = new_tensor(shape.type, shape.rows, shape.cols);
    if (strcmp(shape.type, "i32") != 0)
        return randomized(tensor, how);
    for (int64_t i = 0; i < shape.rows * shape.cols; i++)
        set_code(tensor, i / shape.cols, i % shape.cols, random_bits());
    return tensor;
}

static qc_call decoding_call(const qc_recipe *recipe, const char *type, int rows, int cols, spread how) {
    qc_decoding plan;
    qc_error error;
    EXPECT(qc_plan_decoding(recipe, type, rows, cols, &plan, &error) == QC_OK, "%s", error.message);
    return (qc_call){.size = sizeof(qc_call),
                     .op = "dequantize",
                     .recipe = recipe,
                     .in_q = random_like(plan.q, ANY_CODE),
                     .in_zero_point = random_like(plan.zero_point, ANY_CODE),
                     .in_scale = random_like(plan.scale, how),
                     .in_global_scale = random_like(plan.global_scale, how),
                     .out_x = new_strided(type, plan.x.rows, plan.x.cols, 4)};
}

static const qc_tensor *round_trip(const qc_recipe *recipe, const qc_tensor *x) {
    qc_call forth = run(formula_call(recipe, x, 4));
    expect_same_formula_outputs(run_fast(with_new_formula_outputs(forth), qc_best_isa()), forth, "the fast path");
    qc_call back = decoding_call(recipe, "f32", (int)x->rows, (int)x->cols, MODERATE);
    back.in_q = qc_call_operand(&forth, "out.q");
    back.in_zero_point = qc_call_operand(&forth, "out.zero_point");
    back.in_scale = qc_call_operand(&forth, "out.scale");
    back.in_global_scale = qc_call_operand(&forth, "out.global_scale");
    return run(back).out_x;
}

static const struct {
    const char *packing;
    int64_t down, across;
    uint32_t first_codes, first_zero_points;
} words[] = {
    {"compressed-tensors", 9, 2, 0xECA86420, 0x76543210},
    {"gptq", 2, 9, 0xECA86420, 0x6543210F},
    {"awq", 10, 2, 0x75316420, 0x75316420},
};

START_TEST(each_packing_puts_a_nibble_where_its_library_does) {
    const qc_packing *packing = qc_packing_find(words[_i].packing);
    qc_tensor *logical = new_tensor("uint4", 9, 10);
    for (uint32_t i = 0; i < 90; i++)
        set_code(logical, i / 10, i % 10, (i / 10 + 2 * (i % 10)) % 16);
    qc_tensor *codes = random_like(qc_word_tensor(&packing->codes, 9, 10), ANY_CODE);
    qc_tensor *zero_points = random_like(qc_word_tensor(&packing->zero_points, 9, 10), ANY_CODE);
    qc_pack(&packing->codes, logical, codes);
    qc_pack(&packing->zero_points, logical, zero_points);
    ck_assert(codes->rows == words[_i].down && codes->cols == words[_i].across);
    EXPECT_CODES(codes, words[_i].first_codes);
    EXPECT_CODES(zero_points, words[_i].first_zero_points);
    ck_assert_uint_le(code_at(codes, codes->rows - 1, codes->cols - 1), 0xFF);
    qc_tensor *again = new_tensor("uint4", 9, 10);
    qc_unpack(&packing->codes, codes, again);
    expect_same(again, logical, "the unpacked codes");
}
END_TEST

START_TEST(a_stored_15_is_gptqs_zero_point_16) {
    qc_call call = decoding_call(named("gptq"), "f16", 1, 3, MODERATE);
    set_code(call.in_q, 0, 0, 0xF30);
    set_code(call.in_zero_point, 0, 0, 0xF);
    set_value(call.in_scale, 0, 0, 5000);
    EXPECT_VALUES(run(call).out_x, -INFINITY, -64992, -5000);
}
END_TEST

START_TEST(a_packing_changes_no_value) {
    qc_recipe *recipe = named(_i ? "ct-int4-asym" : "ct-int4");
    const qc_tensor *x = randomized(new_tensor("bf16", 11, 261), ANY_VALUE);
    const qc_tensor *packed = round_trip(recipe, x);
    recipe->packing = NULL;
    expect_same(round_trip(recipe, x), packed, "without a packing");
    recipe->packing = "awq";
    const qc_tensor *by_columns = round_trip(recipe, x);
    for (int64_t i = 0; i < x->rows * x->cols; i++)
        EXPECT(code_at(by_columns, i % x->cols, i / x->cols) == code_at(packed, i / x->cols, i % x->cols),
               "element %d", (int)i);
}
END_TEST

static const char *const recipes[] = {
    "ct-int4",         "ct-int4-asym",    "gptq",           "awq", "deepgemm-fp4", "te-nvfp4-row",
    "te-nvfp4-4over6", "vllm-static-fp8", "vllm-group-int8"};

START_TEST(the_fast_path_decodes_to_the_same_bits) {
    static const char *const types[] = {"f32", "bf16", "f16"};
    static const int shapes[][2] = {{0, 5}, {5, 0}, {9, 131}, {2, 2309}};
    for (int trial = 0; trial < 12; trial++) {
        qc_call call = run(decoding_call(named(recipes[_i]), types[trial % 3], shapes[trial % 4][0],
                                         shapes[trial % 4][1], trial < 6 ? ANY_CODE : MODERATE));
        for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++) {
            qc_call fast = call;
            fast.out_x = new_strided(call.out_x->type, call.out_x->rows, call.out_x->cols, 4);
            expect_same(run_fast(fast, isa).out_x, call.out_x, printed("%s, trial %d", recipes[_i], trial));
        }
    }
}
END_TEST

START_TEST(values_on_a_formats_grid_come_back) {
    EXPECT_VALUES(round_trip(named("ct-int4"), ROW(-15, 14, 2, 0)), -16, 14, 2, 0);
    EXPECT_VALUES(round_trip(named("ct-int4-asym"), ROW(-6, 24, 2, 0)), -6, 24, 2, 0);
    EXPECT_VALUES(round_trip(named("deepgemm-fp4"), ROW(24, 14, -10, -1)), 24, 12, -8, 0);
    /* Under the scale that takes 4 to 6, 3 would be 4.5, which E2M1 lacks. */
    EXPECT_VALUES(round_trip(named("te-nvfp4-4over6"), ROW(48, 36, 36, 12)), 48, 36, 36, 12);
}
END_TEST

START_TEST(a_group_of_zeros_gets_its_types_epsilon) {
    static const char *const types[] = {"f32", "bf16", "f16"};
    static const float epsilons[] = {0x1p-23F, 0x1p-7F, 0x1p-10F};
    qc_tensor *x = new_tensor(types[_i], 1, 1);
    set_value(x, 0, 0, 0);
    EXPECT_VALUES(output_of(qc_formula_find("ct-int4")->text, x, "out.scale"), epsilons[_i]);
    EXPECT_VALUES(output_of(qc_formula_find("ct-int4-asym")->text, x, "out.scale"), epsilons[_i]);
    EXPECT_VALUES(output_of(qc_formula_find("ct-int4-asym")->text, x, "out.zero_point"), 0);
}
END_TEST

START_TEST(a_row_of_te_nvfp4_row_is_te_nvfp4) {
    for (int trial = 0; trial < 200; trial++) {
        const qc_tensor *x = randomized(new_tensor("f32", 1, 50), (spread)(trial % (ANY_CODE + 1)));
        expect_same_formula_outputs(run(formula_call(named("te-nvfp4-row"), x, 0)), quantized(named("te-nvfp4"), x),
                                    "a row");
    }
}
END_TEST

static void expect_refused(qc_call call, const char *says) {
    qc_error error;
    ck_assert_int_eq(qc_run(&call, NULL), QC_INVALID);
    ck_assert_int_eq(qc_fast_run(&call, qc_best_isa(), NULL), QC_INVALID);
    ck_assert_int_eq(qc_check_call(&call, &error), QC_INVALID);
    EXPECT(strstr(error.message, says), "%s", error.message);
}

START_TEST(operands_that_contradict_each_other_are_refused) {
    qc_call call = decoding_call(named("gptq"), "bf16", 24, 256, MODERATE);
    qc_call wrong = call;
    wrong.in_zero_point = new_tensor("i32", 3, 2);
    expect_refused(wrong, "in.zero_point is i32 [3,2], and must be i32 [2,3]");
    wrong.in_zero_point = NULL;
    expect_refused(wrong, "in.zero_point is missing");
    wrong = call;
    wrong.recipe = named("awq");
    expect_refused(wrong, "in.q is i32 [32,24], and must be i32 [24,32]");
    wrong = decoding_call(named("ct-int4"), "bf16", 24, 256, MODERATE);
    wrong.in_zero_point = call.in_zero_point;
    expect_refused(wrong, "in.zero_point is given, but this recipe has none");

    qc_recipe *recipe = named("ct-int4-asym");
    call = formula_call(recipe, filled(9, 128, 1), 0);
    expect_refused(with_operand(call, "out.zero_point", new_tensor("i32", 9, 1)), "must be i32 [2,1]");
    recipe->packing = "gptq";
    expect_refused(call, "holds zero points from 1 to 16");
    recipe->packing = "marlin";
    expect_refused(call, "unknown packing 'marlin'");
    *recipe = *named("deepgemm-fp4");
    recipe->packing = "awq";
    expect_refused(call, "a packing holds int4 or uint4");
    *recipe = *named("awq");
    expect_refused(call, "can only be dequantized");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, each_packing_puts_a_nibble_where_its_library_does, words);
    tcase_add_test(tests, a_stored_15_is_gptqs_zero_point_16);
    tcase_add_loop_test(tests, a_packing_changes_no_value, 0, 2);
    add_table_test(tests, the_fast_path_decodes_to_the_same_bits, recipes);
    tcase_add_test(tests, values_on_a_formats_grid_come_back);
    tcase_add_loop_test(tests, a_group_of_zeros_gets_its_types_epsilon, 0, 3);
    tcase_add_test(tests, a_row_of_te_nvfp4_row_is_te_nvfp4);
    tcase_add_test(tests, operands_that_contradict_each_other_are_refused);
}
