/* Integer sums, FP8 outputs, widened weights and experts: values worked by hand, and what contradicts itself. */
#include "calls.h"

static qc_tensor *all(const char *type, int64_t rows, int64_t cols, uint32_t code) {
    qc_tensor *tensor = new_tensor(type, rows, cols);
    for (int64_t i = 0; i < rows * cols; i++)
        set_code(tensor, i / cols, i % cols, code);
    return tensor;
}

static qc_tensor *integers(int64_t rows, int64_t cols, const int32_t *values) {
    qc_tensor *tensor = new_tensor("i32", rows, cols);
    memcpy(tensor->data, values, (size_t)(rows * cols) * sizeof *values);
    return tensor;
}
#define INTEGERS(rows, cols, ...) integers(rows, cols, (const int32_t[]){__VA_ARGS__})

static qc_call scaled(qc_call call, qc_scaling scaling, qc_arithmetic order) {
    qc_gemm *gemm = scratch(sizeof *gemm);
    qc_arithmetic *arithmetic = scratch(sizeof *arithmetic);
    *gemm = (qc_gemm){sizeof *gemm, scaling};
    *arithmetic = order;
    arithmetic->size = sizeof order;
    call.gemm = gemm;
    call.arithmetic = arithmetic;
    return call;
}

static const qc_tensor *by_every_path(qc_call call) {
    run(call);
    for (qc_isa isa = 0; isa <= qc_best_isa(); isa++)
        expect_same_outputs(run_fast(with_new_outputs(call), isa), call, qc_isa_name(isa));
    return call.out_d;
}

static void expect_refusal(qc_call call, const char *words) {
    qc_error error;
    call = with_new_outputs(call);
    const qc_call untouched = with_new_outputs(call);
    ck_assert_int_eq(qc_fast_run(&call, QC_ISA_PORTABLE, &error), QC_INVALID);
    ck_assert_int_eq(qc_run(&call, &error), QC_INVALID);
    EXPECT(strstr(error.message, words), "'%s' lacks '%s'", error.message, words);
    expect_same_outputs(call, untouched, words);
}

START_TEST(an_int32_sum_keeps_the_bits_that_f32_lacks) {
    qc_call call = gemm_call(all("int8", 1, 2049, 127), all("int8", 1, 2049, 127), "i32");
    EXPECT_CODES(by_every_path(call), 2049 * 127 * 127);
}
END_TEST

START_TEST(an_int32_sum_wraps) {
    qc_call call = gemm_call(all("int8", 1, 131073, 0x80), all("int8", 1, 131073, 0x80), "i32");
    EXPECT_CODES(by_every_path(call), 0x80004000);
}
END_TEST

START_TEST(zero_points_are_taken_off_in_32_bits) {
    qc_call call = gemm_call(all("int8", 2, 3, 127), all("int8", 2, 3, 2), "i32");
    call.in_zero_point_a = INTEGERS(2, 1, -128, 1000);
    EXPECT_CODES(by_every_path(call), 3 * 255 * 2, 3 * 255 * 2, (uint32_t)(3 * -873 * 2), (uint32_t)(3 * -873 * 2));
    call.in_zero_point_a = INTEGERS(1, 1, -128);
    call.in_zero_point_b = INTEGERS(2, 1, 1, -5);
    EXPECT_CODES(by_every_path(call), 3 * 255, 3 * 255 * 7, 3 * 255, 3 * 255 * 7);
}
END_TEST

START_TEST(an_fp8_output_is_scaled_and_then_saturates) {
    qc_tensor *b = all("bf16", 3, 1, 0);
    set_value(b, 0, 0, 600);
    set_value(b, 1, 0, -1000);
    set_value(b, 2, 0, INFINITY);
    qc_call call = gemm_call(all("bf16", 1, 1, 0x3F80), b, "e4m3");
    call.in_scale_d = ROW(0.5F);
    EXPECT_VALUES(by_every_path(call), 288, -448, 448);
}
END_TEST

START_TEST(one_side_may_have_a_single_scale) {
    qc_call call = gemm_call(all("e4m3", 2, 1, 0x38), all("e4m3", 2, 1, 0x38), "f32");
    call.in_scale_a = ROW(2);
    call.in_scale_b = transposed(ROW(3, 5));
    EXPECT_VALUES(by_every_path(scaled(call, QC_SCALING_TENSOR_ROW, *call.arithmetic)), 6, 10, 6, 10);
    call.in_scale_a = call.in_scale_b;
    call.in_scale_b = ROW(2);
    EXPECT_VALUES(by_every_path(scaled(call, QC_SCALING_ROW_TENSOR, *call.arithmetic)), 6, 6, 10, 10);
}
END_TEST

/* (3 - 16) * (1 + 2^-7) is -13.1015625, which f16 holds and bf16 rounds to -13.125. */
START_TEST(int4_weights_are_rounded_to_the_type_of_a) {
    qc_call call = gemm_call(all("bf16", 1, 129, 0x3F80), all("uint4", 1, 129, 3), "f32");
    call.in_scale_b = ROW(0, 1 + 0x1p-7F);
    call.in_zero_point_b = INTEGERS(1, 2, 0, 16);
    qc_call exact = scaled(call, QC_SCALING_INT4_WEIGHTS, (qc_arithmetic){.model = "exact"});
    EXPECT_VALUES(by_every_path(exact), -13.1015625F);
    call = scaled(call, QC_SCALING_INT4_WEIGHTS, (qc_arithmetic){.model = "hopper", .scale_at = QC_SCALE_INPUTS});
    EXPECT_VALUES(by_every_path(call), -13.125F);
    call.in_a = all("f16", 1, 129, 0x3C00);
    EXPECT_VALUES(by_every_path(call), -13.1015625F);
}
END_TEST

/* Two experts of N = 1, whose B are 1 and 2 under the scales 1 and 8. A's four rows are 1, under 1 to 4. */
static qc_call two_experts(void) {
    qc_tensor *b = all("e4m3", 2, 1, 0x38);
    set_value(b, 1, 0, 2);
    qc_call call = gemm_call(all("e4m3", 4, 1, 0x38), b, "f32");
    call.op = "grouped-gemm";
    call.in_scale_a = transposed(ROW(1, 2, 3, 4));
    call.in_scale_b = transposed(ROW(1, 8));
    call.out_d = new_tensor("f32", 4, 1);
    return scaled(call, QC_SCALING_BLOCK128, (qc_arithmetic){.model = "hopper", .promote = 128});
}

START_TEST(rows_of_no_expert_are_not_read) {
    qc_call call = two_experts();
    set_code(call.in_a, 1, 0, 0x7F);
    set_code(call.in_scale_a, 1, 0, 0x7FC00000);
    call.in_counts = INTEGERS(1, 2, 1, 2);
    EXPECT_VALUES(by_every_path(call), 1, 0, 48, 64);
    call.in_counts = NULL;
    call.in_row_groups = INTEGERS(1, 4, 1, -1, 0, 1);
    EXPECT_VALUES(by_every_path(call), 16, 0, 3, 64);
}
END_TEST

START_TEST(a_list_must_fit_the_experts) {
    qc_call call = two_experts();
    expect_refusal(call, "exactly one of");
    call.in_counts = INTEGERS(1, 2, 2, 3);
    expect_refusal(call, "expert 1 a count of 3, and it has 2 rows");
    call.in_counts = INTEGERS(1, 2, -1, 2);
    expect_refusal(call, "a count of -1");
    call.in_counts = INTEGERS(1, 3, 0, 0, 0);
    expect_refusal(call, "N for each expert");
    call.in_row_groups = INTEGERS(1, 4, 0, 0, 1, 2);
    expect_refusal(call, "exactly one of");
    call.in_counts = NULL;
    expect_refusal(call, "row 3 the expert 2");
    call.in_row_groups = INTEGERS(1, 4, 0, -2, 1, 1);
    expect_refusal(call, "row 1 the expert -2");
    call.in_row_groups = INTEGERS(1, 3, 0, 0, 0);
    expect_refusal(call, "must be i32 [1,4]");
}
END_TEST

START_TEST(operands_must_fit_the_types) {
    qc_call bytes = gemm_call(all("int8", 2, 4, 1), all("int8", 3, 4, 1), "i32");
    qc_call floats = gemm_call(all("e4m3", 2, 4, 1), all("e4m3", 3, 4, 1), "bf16");
    expect_refusal(gemm_call(bytes.in_a, floats.in_b, "f32"), "int8 by int8");
    expect_refusal(gemm_call(floats.in_a, floats.in_b, "i32"), "an i32 output");
    expect_refusal(scaled(bytes, QC_SCALING_NONE, (qc_arithmetic){.promote = 128}), "exact in any order");
    bytes.in_zero_point_a = floats.in_zero_point_a = INTEGERS(3, 1, 0, 0, 0);
    expect_refusal(bytes, "in.zero_point_a is i32 [3,1], and must be i32 [2,1]");
    expect_refusal(floats, "in.zero_point_a goes with integers");
    floats.in_zero_point_a = NULL;
    floats.in_scale_d = ROW(1);
    expect_refusal(floats, "in.scale_d goes with an FP8 output");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_int32_sum_keeps_the_bits_that_f32_lacks);
    tcase_add_test(tests, an_int32_sum_wraps);
    tcase_add_test(tests, zero_points_are_taken_off_in_32_bits);
    tcase_add_test(tests, an_fp8_output_is_scaled_and_then_saturates);
    tcase_add_test(tests, one_side_may_have_a_single_scale);
    tcase_add_test(tests, int4_weights_are_rounded_to_the_type_of_a);
    tcase_add_test(tests, rows_of_no_expert_are_not_read);
    tcase_add_test(tests, a_list_must_fit_the_experts);
    tcase_add_test(tests, operands_must_fit_the_types);
}
