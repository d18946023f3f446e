/* One small input for each class of fault that real quantizers have shipped, with the right result. */
#define _DEFAULT_SOURCE
#include <sys/mman.h>

#include "calls.h"

static const qc_tensor *cast(const char *element, qc_overflow overflow, const qc_tensor *x) {
    return run(cast_call(cast_recipe(element, QC_ROUND_NEAREST_EVEN, overflow), x)).out_q;
}

/* A call that looks as if it had quantized one element to these codes. */
static qc_call holding(const qc_recipe *recipe, uint32_t element, uint32_t scale) {
    qc_call call = quantize_call(recipe, ROW(0));
    set_code(call.out_q, 0, 0, element);
    set_code(call.out_scale, 0, 0, scale);
    return call;
}

START_TEST(scale_use) {
    qc_recipe *recipe = recipe_named("nvfp4");
    recipe->global = QC_GLOBAL_DIVISOR;
    qc_call call = holding(recipe, 0x7, 0x7E);
    call.in_global_divisor = ROW(3584);
    EXPECT_VALUES(decoded(call), 0.75F);
}
END_TEST

START_TEST(padding_is_written_and_never_read) {
    qc_recipe *recipe = recipe_named("nvfp4");
    recipe->layout = "128x4";
    qc_call call = quantize_call(recipe, filled(1, 16, 1));
    ck_assert_int_eq(call.out_scale->cols, 512);
    uint8_t *tile = memset(call.out_scale->data, 0x7F, 512);
    run(call);
    ck_assert_mem_eq(tile, ((uint8_t[512]){0x7E}), 512);

    call = quantized(recipe, filled(3, 1504, 1));
    const qc_tensor *want = decoded(call);
    for (int64_t i = 0; i < call.out_scale->cols; i++)
        if (code_at(call.out_scale, 0, i) == 0)
            set_code(call.out_scale, 0, i, 0xFF);
    expect_same(decoded(call), want, "with NaN in the padding");
}
END_TEST

START_TEST(scale_rule_takes_no_float_logarithm_and_no_narrowed_amax) {
    EXPECT_CODES(quantized(recipe_named("mx"), ROW(0x1.FFFFFEp99F)).out_scale, 127 + 99 - 8);
}
END_TEST

/* Only the pages of the rows themselves are ever mapped for use. */
static qc_tensor far_apart(const qc_tensor *dense, int64_t stride) {
    qc_tensor wide = *dense;
    wide.stride = stride;
    wide.data = mmap(NULL, (size_t)(wide.rows * stride), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(wide.data != MAP_FAILED, "no address space");
    for (int64_t row = 0; row < wide.rows; row++) {
        char *start = (char *)wide.data + row * stride;
        ck_assert_int_eq(mprotect(start, (size_t)dense->stride, PROT_READ | PROT_WRITE), 0);
        memcpy(start, (char *)dense->data + row * dense->stride, (size_t)dense->stride);
    }
    return wide;
}

START_TEST(index_overflow) {
    const int64_t stride = (INT64_C(1) << 31) + 65536;
    qc_call want = quantized(recipe_named("mx"), randomized(new_tensor("bf16", 3, 64), MODERATE));
    qc_call got = with_new_outputs(want);
    qc_tensor x = far_apart(got.in_x, stride);
    qc_tensor q = far_apart(got.out_q, stride);
    got.in_x = &x;
    got.out_q = &q;
    got = _i ? run_fast(got, qc_best_isa()) : run(got);
    expect_same(got.out_scale, want.out_scale, "scales");
    for (int64_t row = 0; row < 3; row++)
        ck_assert_mem_eq((char *)q.data + row * stride, (char *)want.out_q->data + row * 64, 64);
}
END_TEST

START_TEST(layout) {
    qc_recipe *recipe = recipe_named("mx");
    recipe->layout = "cdna4";
    qc_tensor *scale = new_tensor("u8", 33, 4);
    set_code(scale, 32, 0, 1);
    ck_assert_uint_eq(code_at(run(swizzle_call(recipe, scale, 1)).out_scale, 0, 256), 1);
}
END_TEST

START_TEST(ragged_and_out_of_bounds) {
    qc_call call = quantize_call(recipe_named("block"), filled(3, 256, 1));
    call.out_q = new_strided("e4m3", 3, 256, 16);
    run(call);
    const float s = 1.0F / 448;
    ck_assert_int_eq(call.out_scale->rows * call.out_scale->cols, 6);
    EXPECT_VALUES(call.out_scale, s, s, s, s, s, s);
    for (int i = 0; i < 3 * 272; i++)
        ck_assert_uint_eq(((uint8_t *)call.out_q->data)[i], i % 272 < 256 ? 0x7E : POISON);
}
END_TEST

START_TEST(special) {
    for (int col = 0; col < 32; col++) {
        qc_tensor *x = filled(1, 64, 0);
        set_value(x, 0, col, NAN);
        qc_call call = quantized(recipe_named("mx"), x);
        EXPECT_CODES(call.out_scale, 255, 0);
        ck_assert_uint_eq(code_at(decoded(call), 0, 32 + col), 0);
    }
}
END_TEST

START_TEST(subnormal) {
    EXPECT_CODES(decoded(holding(recipe_named("mx"), 0x7E, 0)), 0x04600000);
    EXPECT_CODES(decoded(holding(recipe_named("mx"), 0x7E, 255)), 0x7FFFFFFF);
    EXPECT_CODES(run(dequantize_call(holding(recipe_named("mx"), 0xFE, 255), "bf16")).out_x, 0x7FFF);
    EXPECT_CODES(run(dequantize_call(holding(recipe_named("mx"), 0xFE, 255), "f16")).out_x, 0x7FFF);
}
END_TEST

START_TEST(rounding) {
    EXPECT_CODES(cast("e2m1", 0, ROW(0.25F, 0.75F, 1.25F, 1.75F, 2.5F, 3.5F, 5)), 0, 2, 2, 4, 4, 6, 6);
}
END_TEST

START_TEST(fnuz) {
    ck_assert(isnan(qc_decode(qc_format_find("e4m3fnuz"), 0x80)));
    EXPECT_VALUES(quantized(recipe_named("tensor"), ROW(448)).out_scale, 1);
}
END_TEST

START_TEST(overflow) {
    EXPECT_CODES(cast("e4m3", QC_OVERFLOW_SATURATE, ROW(464, 465)), 0x7E, 0x7E);
    EXPECT_CODES(cast("e4m3", QC_OVERFLOW_NONFINITE, ROW(464, 465)), 0x7E, 0x7F);
    EXPECT_VALUES(decoded(holding(recipe_named("mx"), 0xFE, 254)), -FLT_MAX);
}
END_TEST

START_TEST(operation_order) {
    qc_recipe *recipe = recipe_named("token");
    EXPECT_CODES(quantized(recipe, ROW(1.21875F, 1.625F)).out_q, 0x7B);
    recipe->element_order = QC_ORDER_DIVIDE;
    EXPECT_CODES(quantized(recipe, ROW(1.21875F, 1.625F)).out_q, 0x7A);
}
END_TEST

START_TEST(nibble_order) {
    ck_assert_mem_eq(cast("e2m1", 0, ROW(0.5F, 6, -1))->data, "\x71\x0A", 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, scale_use);
    tcase_add_test(tests, padding_is_written_and_never_read);
    tcase_add_test(tests, scale_rule_takes_no_float_logarithm_and_no_narrowed_amax);
    tcase_add_loop_test(tests, index_overflow, 0, 2);
    tcase_add_test(tests, layout);
    tcase_add_test(tests, ragged_and_out_of_bounds);
    tcase_add_test(tests, special);
    tcase_add_test(tests, subnormal);
    tcase_add_test(tests, rounding);
    tcase_add_test(tests, fnuz);
    tcase_add_test(tests, overflow);
    tcase_add_test(tests, operation_order);
    tcase_add_test(tests, nibble_order);
}
