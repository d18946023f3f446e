/* What the project's own recipes promise, on seeded random data. */
#include "calls.h"
#include "model.h"

static const struct {
    const char *name, *element;
    int block_rows; /* 0 keeps the recipe's block, and another value makes it square */
    bool one_level;
} variants[] = {
    {"tensor", "e4m3"}, {"tensor", "int8"},    {"token", "e4m3"},
    {"token", "e5m2"},  {"token", "e4m3fnuz"}, {"token", "int8"},
    {"block", "e4m3"},  {"block", "e5m2fnuz"}, {"block", "e4m3", 128},
    {"mx", "e4m3"},     {"mx", "e5m2"},        {"mx", "e2m3"},
    {"mx", "e3m2"},     {"mx", "e2m1"},        {"mx", "int8"},
    {"nvfp4", "e2m1"},  {"nvfp4", "e2m1", 16}, {"nvfp4", "e2m1", 0, true},
    {"static", "e4m3"}, {"delayed", "e4m3"},
};

static const char *const input_types[] = {"f32", "bf16", "f16"};

static qc_recipe *variant(int index) {
    qc_recipe *recipe = recipe_named(variants[index].name);
    recipe->element = variants[index].element;
    if (variants[index].block_rows)
        recipe->block_rows = recipe->block_cols = variants[index].block_rows;
    if (variants[index].one_level)
        recipe->global = QC_GLOBAL_NONE;
    return recipe;
}

static qc_tensor *random_input(int trial, spread how) {
    int rows = 1 + random_below(trial % 2 ? 40 : 2);
    return randomized(new_tensor(input_types[trial % 3], rows, 1 + random_below(trial % 4 ? 200 : 16)), how);
}

START_TEST(a_zero_block_decodes_to_zeros) {
    qc_tensor *x = filled(2, 256, 0);
    for (int alone = 1; alone >= 0; alone--) {
        set_value(x, 1, 255, alone ? 0 : 3);
        const qc_tensor *back = decoded(quantized(variant(_i), x));
        for (int i = 0; i < 511; i++)
            EXPECT(value_at(back, i / 256, i % 256) == 0, "element %d is not zero", i);
    }
}
END_TEST

START_TEST(no_finite_input_gives_nan_or_inf) {
    const float ends[] = {FLT_MAX, -FLT_MAX, FLT_MIN, FLT_TRUE_MIN, 0x1p-120F, 0};
    for (int trial = 0; trial < 90; trial++) {
        qc_tensor *x =
            trial < LENGTH(ends) ? ROW(ends[trial], 0, ends[trial] / 2) : random_input(trial, ANY_FINITE);
        const qc_tensor *back = run(dequantize_call(quantized(variant(_i), x), x->type)).out_x;
        for (int row = 0; row < x->rows; row++)
            for (int col = 0; col < x->cols; col++)
                EXPECT(isfinite(value_at(back, row, col)), "%s %a comes back as %a", x->type, value_at(x, row, col),
                       value_at(back, row, col));
    }
}
END_TEST

START_TEST(a_nan_shows_at_every_position) {
    for (int col = 0; col < 130; col++) {
        qc_tensor *x = randomized(new_tensor(input_types[col % 3], 2, 130), MODERATE);
        set_value(x, col % 2, col, NAN);
        EXPECT(isnan(value_at(decoded(quantized(variant(_i), x)), col % 2, col)), "column %d hides its NaN", col);
    }
}
END_TEST

START_TEST(columnwise_is_rowwise_of_the_transpose_and_both_is_each) {
    for (int trial = 0; trial < 6; trial++) {
        const qc_tensor *x = transposed(random_input(trial, ANY_VALUE));
        qc_recipe *columnwise = variant(_i);
        qc_recipe *both = variant(_i);
        columnwise->direction = QC_COLUMNWISE;
        both->direction = QC_BOTH_DIRECTIONS;
        qc_call down = quantized(columnwise, x);
        qc_call turned = quantized(variant(_i), transposed(x));
        expect_same(down.out_q, transposed(turned.out_q), "codes");
        expect_same(down.out_scale, transposed(turned.out_scale), "scales");
        expect_same(decoded(down), transposed(decoded(turned)), "decoded values");

        qc_call pair = quantized(both, x);
        expect_same_outputs(pair, quantized(variant(_i), x), "the first of both");
        expect_same(pair.out_q_columnwise, down.out_q, "the second codes of both");
        expect_same(pair.out_scale_columnwise, down.out_scale, "the second scales of both");
    }
}
END_TEST

START_TEST(a_ragged_block_is_filled_with_zeros) {
    const qc_tensor *x = randomized(new_tensor("f32", 3, 125), MODERATE);
    qc_tensor *whole = filled(3, 128, 0);
    for (int i = 0; i < 3 * 125; i++)
        set_code(whole, i / 125, i % 125, code_at(x, i / 125, i % 125));
    qc_call got = quantized(variant(_i), x);
    qc_call want = quantized(variant(_i), whole);
    expect_same(got.out_scale, want.out_scale, "scales");
    for (int i = 0; i < 3 * 125; i++)
        EXPECT(code_at(got.out_q, i / 125, i % 125) == code_at(want.out_q, i / 125, i % 125), "element %d", i);
}
END_TEST

static const model *model_of(const char *element) {
    const model *m = models;
    while (strcmp(m->name, element) != 0)
        m++;
    return m;
}

static double scale_at(qc_call call, int64_t row, int64_t col) {
    const qc_recipe *recipe = call.recipe;
    int64_t down = call.out_scale->rows == call.in_x->rows ? row
                   : recipe->block_rows                    ? row / recipe->block_rows
                                                           : 0;
    double scale = value_at(call.out_scale, down, recipe->block_cols ? col / recipe->block_cols : 0);
    if (recipe->method == QC_METHOD_RULE && strcmp(recipe->element, "int8") == 0)
        scale /= 64;
    return call.out_global_scale ? scale * value_at(call.out_global_scale, 0, 0) : scale;
}

/* No other code is nearer, but for the at most eight fp32 roundings on the way there and back. Scales also leave
 * little to saturate: none for fp32, half an E4M3 step for NVFP4, and under a binade for MX. */
START_TEST(the_error_is_that_of_the_nearest_code) {
    const qc_recipe *recipe = variant(_i);
    const model *m = model_of(recipe->element);
    double reach = recipe->method == QC_METHOD_RULE ? exp2(floor(log2(m->largest)) + 1) : m->largest;
    for (int trial = 0; trial < 12; trial++) {
        qc_call call = quantized(recipe, random_input(trial, MODERATE));
        const qc_tensor *back = decoded(call);
        for (int row = 0; row < back->rows; row++)
            for (int col = 0; col < back->cols; col++) {
                double x = value_at(call.in_x, row, col);
                double scale = scale_at(call, row, col);
                double slack = 8 * 0x1p-24 * fabs(x);
                double nearest = scale * model_value(m, model_cast(m, x / scale, QC_ROUND_NEAREST_EVEN, 0));
                EXPECT(fabs(value_at(back, row, col) - x) <= (scale > 0 ? fabs(nearest - x) : fabs(x)) + slack,
                       "%a comes back as %a, though %a is nearer", x, value_at(back, row, col), nearest);
                double global = call.out_global_scale ? value_at(call.out_global_scale, 0, 0) : 1;
                double step = recipe->method == QC_METHOD_NV_TE ? fmax(scale / 16, global * 0x1p-10) : 0;
                EXPECT(fabs(x) <= reach * (scale + step) + slack, "the scale %a is too small for %a", scale, x);
            }
    }
}
END_TEST

START_TEST(quotient_scales_have_a_floor_and_a_case_for_zero) {
    const char *const names[] = {"tensor", "token", "block"};
    for (int i = 0; i < LENGTH(names); i++)
        EXPECT_VALUES(run(scale_call(recipe_named(names[i]), ROW(0, 896, 3, FLT_MIN))).out_scale, 1, 2, 3.0F / 448,
                      0x1p-126F);
}
END_TEST

START_TEST(mxint8_has_six_fraction_bits) {
    qc_recipe *recipe = recipe_named("mx");
    recipe->element = "int8";
    qc_call call = quantized(recipe, ROW(1, -0.5F, 0x1p-6F, -1.999F));
    EXPECT_CODES(call.out_scale, 127);
    EXPECT_CODES(call.out_q, 64, 0xE0, 1, 0x81);
}
END_TEST

START_TEST(nvfp4_is_te_nvfp4_on_finite_data) {
    const qc_tensor *x = randomized(new_tensor("bf16", 33, 100), MODERATE);
    expect_same_outputs(quantized(recipe_named("nvfp4"), x), quantized(recipe_named("te-nvfp4"), x), "nvfp4");
    EXPECT_VALUES(quantized(recipe_named("nvfp4"), ROW(21)).out_global_scale, 0x1p-7F);
}
END_TEST

START_TEST(transcode_quantizes_the_fp32_products) {
    const qc_tensor *q = randomized(new_tensor("e4m3fnuz", 5, 300), ANY_CODE);
    const qc_tensor *scale = randomized(new_tensor("f32", 5, 3), MODERATE);
    qc_tensor *x = new_tensor("f32", 5, 300);
    for (int row = 0; row < 5; row++)
        for (int col = 0; col < 300; col++) {
            if (code_at(q, row, col) == 0x80 && row > 0)
                set_code(q, row, col, 0);
            set_value(x, row, col, value_at(q, row, col) * value_at(scale, row, col / 128));
        }
    expect_same_outputs(run(transcode_call(variant(_i), q, scale)), quantized(variant(_i), x), "transcode");
}
END_TEST

void add_tests(TCase *tests) {
    int dynamic = LENGTH(variants) - 2; /* static and delayed are last */
    add_table_test(tests, a_zero_block_decodes_to_zeros, variants);
    add_table_test(tests, no_finite_input_gives_nan_or_inf, variants);
    add_table_test(tests, a_nan_shows_at_every_position, variants);
    tcase_add_loop_test(tests, columnwise_is_rowwise_of_the_transpose_and_both_is_each, 0, dynamic);
    tcase_add_loop_test(tests, a_ragged_block_is_filled_with_zeros, 0, dynamic);
    tcase_add_loop_test(tests, the_error_is_that_of_the_nearest_code, 0, dynamic);
    tcase_add_loop_test(tests, transcode_quantizes_the_fp32_products, 0, dynamic);
    tcase_add_test(tests, quotient_scales_have_a_floor_and_a_case_for_zero);
    tcase_add_test(tests, mxint8_has_six_fraction_bits);
    tcase_add_test(tests, nvfp4_is_te_nvfp4_on_finite_data);
}
