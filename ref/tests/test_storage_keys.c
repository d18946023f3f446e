/* The fields that choose what a code or a scale is stored as, and the 4-bit integers. */
#include "calls.h"

static qc_call by_both_paths(qc_call call) {
    run(call);
    for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++)
        expect_same_outputs(run_fast(with_new_outputs(call), isa), call, qc_isa_name(isa));
    return call;
}

static qc_recipe *nearest(const char *element) {
    return cast_recipe(element, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE);
}

START_TEST(a_negative_int4_leaves_its_neighbour_alone) {
    const qc_tensor *q = by_both_paths(cast_call(nearest("int4"), ROW(-1, 0, -9, 2.5F, 9, NAN, -3))).out_q;
    ck_assert_mem_eq(q->data, "\x0F\x29\x07\x0D", 4);
}
END_TEST

START_TEST(uint4_runs_from_0_to_15) {
    const qc_tensor *x = ROW(-INFINITY, -3, -0.0F, 0.5F, 1.5F, 8, 14.5F, 15.5F, INFINITY, NAN);
    const qc_tensor *q = by_both_paths(cast_call(nearest("uint4"), x)).out_q;
    EXPECT_CODES(q, 0, 0, 0, 0, 2, 8, 14, 15, 15, 0);
    EXPECT_VALUES(q, 0, 0, 0, 0, 2, 8, 14, 15, 15, 0);
}
END_TEST

START_TEST(the_full_range_reaches_the_lowest_code) {
    qc_recipe *cast = nearest("int4");
    cast->full_range = 1;
    EXPECT_VALUES(by_both_paths(cast_call(cast, ROW(-7.5F, -7.25F, -100, -INFINITY, 7.5F))).out_q, -8, -7, -8, -8,
                  7);

    qc_recipe *mx = recipe_named("mx");
    mx->element = "int8";
    const qc_tensor *x = ROW(-1.999F, 1.999F, -1);
    EXPECT_CODES(by_both_paths(quantize_call(mx, x)).out_q, 0x81, 0x7F, 0xC0);
    mx->full_range = 1;
    qc_call full = by_both_paths(quantize_call(mx, x));
    EXPECT_CODES(full.out_q, 0x80, 0x7F, 0xC0);
    EXPECT_VALUES(decoded(full), -2, 127.0F / 64, -1);
}
END_TEST

START_TEST(nvfp4_scales_may_be_e4m3fnuz) {
    qc_recipe *recipe = recipe_named("aiter-nvfp4");
    const qc_tensor *x = transposed(ROW(6, 6 * 448, 6 * 0x1p-10F));
    EXPECT_CODES(by_both_paths(quantize_call(recipe, x)).out_scale, 0x38, 0x7E, 0);
    recipe->scale_type = "e4m3fnuz";
    qc_call call = by_both_paths(quantize_call(recipe, x));
    EXPECT_CODES(call.out_scale, 0x40, 0x7F, 1);
    EXPECT_VALUES(by_both_paths(dequantize_call(call, "f32")).out_x, 6, 6 * 240, 6 * 0x1p-10F);
}
END_TEST

START_TEST(powers_of_two_may_be_stored_as_exponents) {
    qc_recipe *recipe = recipe_named(_i ? "te-block" : "deepgemm-fp8");
    recipe->pow2 = 1;
    const qc_tensor *x = transposed(ROW(448, 449, 7));
    qc_call wide = quantized(recipe, x);
    recipe->scale_type = "e8m0";
    qc_call narrow = by_both_paths(quantize_call(recipe, x));
    EXPECT_CODES(narrow.out_scale, 127, 128, 121);
    expect_same(narrow.out_q, wide.out_q, "the elements");
    EXPECT_VALUES(by_both_paths(dequantize_call(narrow, "f32")).out_x, 448, 448, 7);
}
END_TEST

static const struct {
    const char *recipe, *scale_type;
    int full_range;
    const char *says;
} refusals[] = {
    {"deepgemm-fp8", "e8m0", 0, "needs pow2=1"},
    {"mx", "e4m3", 0, "scales are e8m0, and cannot be 'e4m3'"},
    {"nvfp4", "e9m9", 0, "e4m3 or e4m3fnuz"},
    {"mx", NULL, 1, "e4m3 is not one"},
};

START_TEST(a_type_that_cannot_serve_is_refused) {
    qc_recipe *recipe = recipe_named(refusals[_i].recipe);
    recipe->scale_type = refusals[_i].scale_type;
    recipe->full_range = refusals[_i].full_range;
    qc_error error;
    ck_assert_int_eq(qc_check_recipe(recipe, &error), QC_INVALID);
    EXPECT(strstr(error.message, refusals[_i].says), "%s", error.message);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_negative_int4_leaves_its_neighbour_alone);
    tcase_add_test(tests, uint4_runs_from_0_to_15);
    tcase_add_test(tests, the_full_range_reaches_the_lowest_code);
    tcase_add_test(tests, nvfp4_scales_may_be_e4m3fnuz);
    tcase_add_loop_test(tests, powers_of_two_may_be_stored_as_exponents, 0, 2);
    add_table_test(tests, a_type_that_cannot_serve_is_refused, refusals);
}
