/* Worked values for the libraries' recipes and guards that no captured vector reaches. */
#include "calls.h"
#include "model.h"

START_TEST(te_current_stores_the_reciprocal_of_its_multiplier) {
    qc_recipe *recipe = recipe_named("te-current");
    const qc_tensor *x = f32_tensor(2, 2, (const float[]){1, -3, 0.5F, NAN});
    qc_call call = quantized(recipe, x);
    EXPECT_VALUES(call.out_scale, 1 / (448.0F / 3));
    EXPECT_VALUES(call.out_q, 144, -448, 72, NAN);

    recipe->pow2 = 1;
    call = quantized(recipe, x);
    EXPECT_VALUES(call.out_scale, 1.0F / 128);
    EXPECT_VALUES(call.out_q, 128, -384, 64, NAN);
}
END_TEST

START_TEST(te_takes_a_multiplier_of_1_for_zero_inf_and_nan) {
    const qc_recipe *recipe = recipe_named(_i ? "te-block" : "te-current");
    EXPECT_VALUES(quantized(recipe, ROW(0, 0)).out_scale, 1);
    EXPECT_VALUES(quantized(recipe, ROW(NAN)).out_scale, 1);
    qc_call call = quantized(recipe, ROW(-INFINITY, 3));
    EXPECT_VALUES(call.out_scale, 1);
    EXPECT_VALUES(call.out_q, -448, 3);
}
END_TEST

START_TEST(te_caps_an_infinite_multiplier) {
    qc_tensor *tiny = new_tensor("bf16", 1, 1);
    set_value(tiny, 0, 0, 0x1p-126F);
    qc_recipe *block = recipe_named("te-block");
    qc_call call = quantized(block, tiny);
    EXPECT_VALUES(call.out_scale, 0x1p-127F);
    EXPECT_VALUES(call.out_q, 2);

    block->pow2 = 0;
    EXPECT_VALUES(quantized(block, tiny).out_scale, 1 / 0x1.FEp127F);
    EXPECT_VALUES(quantized(block, ROW(0x1p-126F)).out_scale, 1 / FLT_MAX);
    call = quantized(recipe_named("te-current"), tiny);
    EXPECT_VALUES(call.out_scale, 1 / FLT_MAX);
    EXPECT_VALUES(call.out_q, 4);
}
END_TEST

START_TEST(te_mxfp8_rounds_its_scale_up_and_skips_nan) {
    qc_recipe *recipe = recipe_named("te-mxfp8");
    qc_call call = quantized(recipe, ROW(448, NAN, 1));
    EXPECT_CODES(call.out_scale, 127);
    EXPECT_VALUES(call.out_q, 448, NAN, 1);

    call = quantized(recipe, ROW(450, 1));
    EXPECT_CODES(call.out_scale, 128);
    EXPECT_VALUES(call.out_q, 224, 0.5F);

    recipe->element = "e5m2";
    recipe->direction = QC_COLUMNWISE;
    call = quantized(recipe, f32_tensor(2, 2, (const float[]){7, 8, 1, 1}));
    EXPECT_CODES(call.out_scale, 114, 115);
    EXPECT_VALUES(call.out_q, 57344, 32768, 8192, 4096);
}
END_TEST

static qc_call with_global(const char *name, qc_global global, float value, const qc_tensor *x) {
    qc_recipe *recipe = recipe_named(name);
    recipe->global = global;
    qc_call call = quantize_call(recipe, x);
    *(global == QC_GLOBAL_GIVEN ? &call.in_global_scale : &call.in_global_divisor) = ROW(value);
    return run(call);
}

/* 8 * 10 / 6 rounds to 13, and the elements are then x * 8 / 13. */
START_TEST(flashinfer_takes_a_global_scale_or_its_reciprocal) {
    qc_call call = with_global("flashinfer-nvfp4", _i ? QC_GLOBAL_GIVEN : QC_GLOBAL_DIVISOR, _i ? 0.125F : 8,
                               ROW(10, -5, 2, 0.5F));
    EXPECT_VALUES(call.out_scale, 13);
    EXPECT_VALUES(call.out_q, 6, -3, 1, 0.5F);
    EXPECT_VALUES(decoded(call), 9.75F, -4.875F, 1.625F, 0.8125F);
}
END_TEST

START_TEST(flashinfer_follows_its_order_of_operations) {
    const model *e4m3 = &models[0];
    const model *e2m1 = &models[6];
    const float global = 3.0F / 7;
    qc_tensor *x = new_tensor("f32", 126, 16);
    for (int row = 0; row < 126; row++) {
        /* Amaxes that land within an ulp of a tie of the scale. */
        double tie = (model_magnitude(e4m3, row) + model_magnitude(e4m3, row + 1)) / 2;
        for (int col = 0; col < 16; col++)
            set_value(x, row, col, (float)(tie * 6 / global * (16 - col) / 16));
    }
    qc_call call = with_global("flashinfer-nvfp4", QC_GLOBAL_DIVISOR, global, x);
    for (int row = 0; row < 126; row++) {
        uint32_t code = model_cast(e4m3, global * (value_at(x, row, 0) * (1.0F / 6)), QC_ROUND_NEAREST_EVEN, 0);
        ck_assert_uint_eq(code_at(call.out_scale, row, 0), code);
        float factor = 1 / ((float)model_value(e4m3, code) * (1 / global));
        for (int col = 0; col < 16; col++)
            ck_assert_uint_eq(code_at(call.out_q, row, col),
                              model_cast(e2m1, value_at(x, row, col) * factor, QC_ROUND_NEAREST_EVEN, 0));
    }
}
END_TEST

START_TEST(flashinfer_gives_zeros_for_a_zero_block) {
    qc_call call = quantized(recipe_named("flashinfer-nvfp4"), filled(1, 16, 0));
    EXPECT_CODES(call.out_scale, 0);
    EXPECT_CODES(call.out_q, 0, 0, 0, 0);
}
END_TEST

START_TEST(aiter_keeps_its_quirks) {
    EXPECT_VALUES(quantized(recipe_named("aiter-token"), ROW(0, 0)).out_q, NAN, NAN);
    qc_recipe *int8 = recipe_named("aiter-static");
    int8->element = "int8";
    EXPECT_VALUES(quantized(int8, ROW(2.9F, -2.9F, -128)).out_q, 2, -2, -128);
    const qc_tensor *x = randomized(new_tensor("f32", 2, 32), MODERATE);
    expect_same_outputs(with_global("aiter-nvfp4", QC_GLOBAL_GIVEN, 4, x),
                        quantized(recipe_named("aiter-nvfp4"), x), "an unread global scale");
}
END_TEST

START_TEST(floors_hold_for_zero_blocks) {
    EXPECT_VALUES(quantized(recipe_named("deepgemm-fp8"), ROW(0)).out_scale, 1e-4F / 448);
    EXPECT_VALUES(quantized(recipe_named("torchao-nvfp4"), ROW(0)).out_scale, 0x1p-6F);
    EXPECT_VALUES(quantized(recipe_named("te-nvfp4"), ROW(0)).out_global_scale, 1);
}
END_TEST

START_TEST(nvfp4_scales_take_a_rounding_mode) {
    /* The amaxes over 6 are 1.0625, 1.1875 and 1.03125, between the scales 1, 1.125 and 1.25. */
    const uint32_t codes[DETERMINISTIC_MODES][3] = {{0x38, 0x3A, 0x38}, {0x39, 0x3A, 0x38}, {0x38, 0x39, 0x38},
                                                    {0x38, 0x39, 0x38}, {0x39, 0x3A, 0x39}, {0x38, 0x39, 0x38}};
    qc_recipe *recipe = recipe_named("torchao-nvfp4");
    recipe->scale_rounding = (qc_rounding)_i;
    expect_codes(run(scale_call(recipe, ROW(6.375F, 7.125F, 6.1875F))).out_scale, codes[_i], 3, __LINE__);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, te_current_stores_the_reciprocal_of_its_multiplier);
    tcase_add_loop_test(tests, te_takes_a_multiplier_of_1_for_zero_inf_and_nan, 0, 2);
    tcase_add_test(tests, te_caps_an_infinite_multiplier);
    tcase_add_test(tests, te_mxfp8_rounds_its_scale_up_and_skips_nan);
    tcase_add_loop_test(tests, flashinfer_takes_a_global_scale_or_its_reciprocal, 0, 2);
    tcase_add_test(tests, flashinfer_follows_its_order_of_operations);
    tcase_add_test(tests, flashinfer_gives_zeros_for_a_zero_block);
    tcase_add_test(tests, aiter_keeps_its_quirks);
    tcase_add_test(tests, floors_hold_for_zero_blocks);
    tcase_add_loop_test(tests, nvfp4_scales_take_a_rounding_mode, 0, DETERMINISTIC_MODES);
}
