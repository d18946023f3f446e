/* A call that is refused says why, and writes nothing. */
#include "calls.h"

static void expect_refusal(qc_call call, const char *cause) {
    qc_call untouched = with_new_outputs(call);
    qc_error errors[3] = {0};
    ck_assert_int_eq(qc_check_call(&call, &errors[0]), QC_INVALID);
    ck_assert_int_eq(qc_run(&call, &errors[1]), QC_INVALID);
    ck_assert_int_eq(qc_fast_run(&call, qc_best_isa(), &errors[2]), QC_INVALID);
    ck_assert_int_eq(qc_run(&call, NULL), QC_INVALID);
    for (int i = 0; i < LENGTH(errors); i++)
        EXPECT(strstr(errors[i].message, cause), "'%s' does not mention '%s'", errors[i].message, cause);
    expect_same_outputs(call, untouched, cause);
}

static qc_call valid(const qc_recipe *recipe) {
    qc_call call = quantize_call(recipe, filled(4, 64, 1));
    ck_assert_int_eq(qc_check_call(&call, NULL), QC_OK);
    return call;
}

#define SPOIL_RECIPE(name, field, value, cause)                                                                    \
    do {                                                                                                           \
        qc_recipe *spoilt = recipe_named(name);                                                                    \
        qc_call call = valid(spoilt);                                                                              \
        spoilt->field = (value);                                                                                   \
        expect_refusal(call, cause);                                                                               \
    } while (0)

#define SPOIL_CALL(good, field, value, cause)                                                                      \
    do {                                                                                                           \
        qc_call call = (good);                                                                                     \
        call.field = (value);                                                                                      \
        expect_refusal(call, cause);                                                                               \
    } while (0)

START_TEST(bad_recipes) {
    SPOIL_RECIPE("mx", size, 0, "size");
    SPOIL_RECIPE("mx", element, "e9m9", "e9m9");
    SPOIL_RECIPE("mx", element, "e8m0", "e8m0");
    SPOIL_RECIPE("mx", element, NULL, "element");
    SPOIL_RECIPE("mx", rounding, (qc_rounding)99, "rounding");
    SPOIL_RECIPE("mx", rule, (qc_rule)99, "rule");
    SPOIL_RECIPE("mx", layout, "spiral", "spiral");
    SPOIL_RECIPE("mx", block_cols, -1, "block");
    SPOIL_RECIPE("mx", global, QC_GLOBAL_GIVEN, "global");
    SPOIL_RECIPE("token", amax_floor, NAN, "amax_floor");
    SPOIL_RECIPE("nvfp4", overflow, QC_OVERFLOW_NONFINITE, "nonfinite");
    SPOIL_RECIPE("nvfp4", scale_rounding, QC_ROUND_STOCHASTIC, "scale_rounding");
    SPOIL_RECIPE("delayed", steps, 3, "steps");
    SPOIL_RECIPE("delayed", history, 0, "history");
}
END_TEST

START_TEST(bad_operands) {
    qc_recipe *both = recipe_named("nvfp4");
    both->direction = QC_BOTH_DIRECTIONS;
    qc_tensor overlapping = *filled(4, 64, 1);
    qc_tensor dataless = overlapping;
    qc_tensor vast = overlapping;
    overlapping.stride--;
    dataless.data = NULL;
    vast.rows = INT64_MAX;
    SPOIL_CALL(valid(both), size, 8, "size");
    SPOIL_CALL(valid(both), op, "quantise", "quantise");
    SPOIL_CALL(valid(both), recipe, NULL, "recipe");
    SPOIL_CALL(valid(both), in_x, NULL, "in.x");
    SPOIL_CALL(valid(both), in_x, &overlapping, "stride");
    SPOIL_CALL(valid(both), in_x, &dataless, "no data");
    SPOIL_CALL(valid(both), in_x, &vast, "2^48");
    SPOIL_CALL(valid(both), in_x, new_tensor("e4m3", 4, 64), "in.x");
    SPOIL_CALL(valid(both), out_q, new_tensor("e2m1", 4, 62), "out.q");
    SPOIL_CALL(valid(both), out_scale, new_tensor("e8m0", 4, 4), "out.scale");
    SPOIL_CALL(valid(both), out_scale, new_strided("e4m3", 4, 4, 4), "out.scale");
    SPOIL_CALL(valid(both), out_scale_columnwise, NULL, "out.scale_columnwise");
    SPOIL_CALL(valid(both), out_global_scale, NULL, "out.global_scale");
    SPOIL_CALL(valid(recipe_named("static")), in_scale, NULL, "in.scale");
    SPOIL_CALL(valid(recipe_named("torchao-nvfp4")), in_global_scale, ROW(2), "global");
    SPOIL_CALL(valid(recipe_named("delayed")), out_multiplier, NULL, "out.multiplier");
}
END_TEST

START_TEST(bad_calls_of_the_other_ops) {
    const char *const finite[] = {"e2m3", "e3m2", "e2m1", "int8"};
    for (int i = 0; i < LENGTH(finite); i++)
        expect_refusal(cast_call(cast_recipe(finite[i], 0, QC_OVERFLOW_NONFINITE), ROW(1)), "nonfinite");
    expect_refusal(scale_call(recipe_named("static"), ROW(1)), "from the data");
    expect_refusal(transcode_call(recipe_named("mx"), new_tensor("e2m1", 1, 32), ROW(1)), "8-bit");
    expect_refusal(transcode_call(recipe_named("mx"), new_tensor("e4m3fnuz", 1, 129), ROW(1)), "in.scale");
    SPOIL_CALL(dequantize_call(valid(recipe_named("nvfp4")), "f32"), in_global_scale, NULL, "in.global_scale");

    qc_recipe *hopper = recipe_named("mx");
    hopper->layout = "hopper";
    qc_call swizzle = swizzle_call(hopper, new_tensor("u8", 4, 4), 1);
    SPOIL_CALL(swizzle, batches, 3, "batches");
    SPOIL_CALL(swizzle, batches, 0, "batches");
    SPOIL_CALL(unswizzle_call(swizzle), in_scale, new_tensor("u8", 1, 16), "in.scale");
    hopper->warps = 3;
    expect_refusal(swizzle, "warps");
    ck_assert_int_eq(qc_run(NULL, NULL), QC_INVALID);
    ck_assert_int_eq(qc_fast_run(NULL, QC_ISA_PORTABLE, NULL), QC_INVALID);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, bad_recipes);
    tcase_add_test(tests, bad_operands);
    tcase_add_test(tests, bad_calls_of_the_other_ops);
}
