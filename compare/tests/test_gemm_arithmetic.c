/* The reference's GEMM against MPFR and worked examples. Captures from hardware are in fixtures/vectors. */
#include <math.h>
#include <mpfr.h>

#include "product/product.h"
#include "support.h"

static double element_at(const qc_tensor *tensor, int64_t row, int64_t col) {
    const qc_format *format = qc_format_find(tensor->type);
    return qc_decode(format, qc_load(tensor, format, row, col));
}

static void put(const operands *set, const char *name, int64_t col, float value) {
    const qc_tensor *tensor = tensor_of(set, name);
    const qc_format *format = qc_format_find(tensor->type);
    qc_store(tensor, format, 0, col, qc_encode(format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
}

static double rerun(const test_case *c, const operands *set) {
    qc_call call = bind_call(c, set);
    qc_error error;
    ck_assert_msg(qc_run(&call, &error) == QC_OK, "%s", error.message);
    return element_at(tensor_of(set, "out.d"), 0, 0);
}

static double scaled_value(const test_case *c, const operands *set, int side, int64_t row, int64_t k) {
    double scale = product_of(c)->gemm.scaling
                       ? element_at(tensor_of(set, side ? "in.scale_b" : "in.scale_a"), row, k / 32)
                       : 1;
    return element_at(tensor_of(set, side ? "in.b" : "in.a"), row, k) * scale;
}

static const char *const ideal[] = {
    "gemm:model=exact,a=e5m2,out=f32,shape=4x5x300,pattern=bits",
    "gemm:model=exact,a=bf16,out=f32,shape=4x5x300,pattern=wide",
    "gemm:model=exact,a=bf16,out=f32,shape=9x9x3,pattern=bits",
    "gemm:model=exact,a=f16,out=f32,shape=4x5x300,pattern=subnormal",
    "gemm:model=exact,scaling=mx,a=e2m1,out=f32,shape=4x5x300,pattern=wide",
    "gemm:model=fma,a=f16,out=f32,shape=4x5x300",
};

START_TEST(the_ideal_models_agree_with_mpfr) {
    const test_case *c = case_of(ideal[_i]);
    operands set = solved(c);
    mpfr_t sum;
    mpfr_init2(sum, same(product_of(c)->arithmetic.model, "fma") ? 24 : 2000);
    for (int64_t i = 0; i < c->shape.dims[0]; i++)
        for (int64_t j = 0; j < c->shape.dims[1]; j++) {
            mpfr_set_zero(sum, 1);
            for (int64_t k = 0; k < c->shape.dims[2]; k++)
                mpfr_add_d(sum, sum, scaled_value(c, &set, 0, i, k) * scaled_value(c, &set, 1, j, k), MPFR_RNDN);
            ck_assert(element_at(tensor_of(&set, "out.d"), i, j) == mpfr_get_flt(sum, MPFR_RNDN));
        }
    mpfr_clear(sum);
}
END_TEST

START_TEST(a_hopper_block_keeps_13_bits_of_c) {
    const test_case *c = case_of("dot:model=hopper,shape=1x32,pattern=ones");
    operands set = solved(c);
    memset(tensor_of(&set, "in.a")->data, 0, 32);
    put(&set, "in.c", 0, 1 + 0x1p-14F);
    ck_assert(rerun(c, &set) == 1);
    ck_assert(rerun(case_of("dot:model=hopper,F=14,P=14,shape=1x32"), &set) == 1 + 0x1p-14);
}
END_TEST

START_TEST(alpha_scales_the_sum) {
    const test_case *c = case_of("gemm:model=hopper,scaling=tensor,shape=1x1x16,pattern=ones");
    operands set = solved(c);
    put(&set, "in.scale_a", 0, 0.5F);
    put(&set, "in.scale_b", 0, 1);
    ck_assert(rerun(c, &set) == 8);
}
END_TEST

/* The products are 2^24, 1, 1, 1, 1, 1 in this order. In fp32, 2^24 + 1 is 2^24, and 2^24 + 3 is 2^24 + 4. */
static const struct {
    const char *keys;
    double beyond;
} orders[] = {
    {"promote=0", 0},       {"promote=2", 4},           {"split=3", 4},         {"split=4", 2},
    {"split=1", 0},         {"split=1,lanes=3", 4},     {"split=2,lanes=2", 2}, {"split=1,lanes=4,reduce=tree", 4},
    {"split=1,lanes=4", 4}, {"split=1,reduce=tree", 4},
};

START_TEST(the_order_of_the_sums_is_what_the_keys_say) {
    const test_case *c =
        case_of(keep(format_string("gemm:model=fma,a=bf16,out=f32,shape=1x1x6,pattern=ones,%s", orders[_i].keys)));
    operands set = solved(c);
    put(&set, "in.a", 0, 0x1p24F);
    ck_assert_double_eq(rerun(c, &set) - 0x1p24, orders[_i].beyond);
}
END_TEST

START_TEST(blackwell_fp4_sums_groups_of_sixteen_exactly) {
    const test_case *c = case_of("dot:model=blackwell,scaling=nvfp4,shape=1x64,pattern=ones");
    operands set = solved(c);
    for (int group = 0; group < 4; group++) {
        put(&set, "in.scale_a", group, group == 0 ? 256 : 0x1p-9F);
        put(&set, "in.scale_b", group, group == 0 ? 256 : 0x1p-9F);
    }
    /* The first group cancels but still sets E = 16, so terms are cut to multiples of 2^-19. */
    for (int k = 0; k < 8; k++)
        put(&set, "in.a", k, -1);
    put(&set, "in.a", 16, 0.5F);
    put(&set, "in.b", 16, 0.5F);
    put(&set, "in.c", 0, 0);
    ck_assert(rerun(c, &set) == (15 + 16 + 16) * 0x1p-18);
    /* With a zero scale it stays out of E, and the quarter survives. */
    put(&set, "in.scale_a", 0, 0);
    ck_assert(rerun(c, &set) == (15.25 + 16 + 16) * 0x1p-18);
}
END_TEST

START_TEST(swiglu_follows_its_formula) {
    const test_case *c = case_of("gemm:model=hopper,scaling=block128,epilogue=swiglu,shape=1x128x256");
    operands set = solved(c);
    const test_case *plain = case_of("gemm:model=hopper,scaling=block128,out=f32,shape=1x256x256");
    operands sums = solved(plain);
    for (size_t i = 0; i + 1 < sums.count; i++)
        sums.items[i].tensor.data = set.items[i].tensor.data;
    rerun(plain, &sums);
    double scale = element_at(tensor_of(&set, "out.scale"), 0, 0);
    double amax = 0;
    for (int j = 0; j < 128; j++) {
        double gate = element_at(tensor_of(&sums, "out.d"), 0, j);
        double wanted = gate / (1 + exp(-gate)) * element_at(tensor_of(&sums, "out.d"), 0, 128 + j);
        double got = element_at(tensor_of(&set, "out.q"), 0, j) * scale;
        /* Half a step of E4M3, and two of bf16. */
        ck_assert_double_le(fabs(got - wanted), fabs(wanted) * (0x1p-4 + 0x1p-7) + scale * 0x1p-10);
        amax = fmax(amax, fabs(got));
    }
    ck_assert(amax == 448 * scale);
}
END_TEST

START_TEST(empty_groups_change_nothing) {
    const test_case *sparse =
        case_of("grouped-gemm:model=hopper,a=bf16,group_m=0/5/0/5/0,shape=5x0x8,group_n=0/3/0/3/0");
    const test_case *dense = case_of("grouped-gemm:model=hopper,a=bf16,groups=2,shape=5x3x8");
    operands one = solved(sparse);
    operands other = solved(dense);
    other.items[0].tensor.data = one.items[0].tensor.data;
    other.items[1].tensor.data = one.items[1].tensor.data;
    ck_assert(rerun(dense, &other) != 0);
    ck_assert_mem_eq(tensor_of(&one, "out.d")->data, tensor_of(&other, "out.d")->data, sizeof(uint16_t[30]));

    operands no_k = solved(case_of("grouped-gemm:model=hopper,groups=2,shape=2x2x0"));
    ck_assert_mem_eq(tensor_of(&no_k, "out.d")->data, (uint16_t[8]){0}, sizeof(uint16_t[8]));
}
END_TEST

static void expect_refusal(const qc_call *call, const char *cause) {
    size_t bytes = (size_t)(call->out_d->rows * call->out_d->stride);
    memset(call->out_d->data, 0xA5, bytes);
    qc_error error;
    ck_assert_int_eq(qc_run(call, &error), QC_INVALID);
    expect_text(error.message, cause);
    for (size_t i = 0; i < bytes; i++)
        ck_assert_uint_eq(((uint8_t *)call->out_d->data)[i], 0xA5);
}

START_TEST(bad_operands_are_refused_before_anything_is_written) {
    const test_case *c = case_of("gemm:model=hopper,scaling=block128,shape=2x3x256");
    operands set = solved(c);
    qc_call call = bind_call(c, &set);
    set.items[1].tensor.cols = 128;
    expect_refusal(&call, "K is 256 in in.a and 128 in in.b");
    set.items[1].tensor.cols = 256;
    set.items[2].tensor.rows = 1;
    expect_refusal(&call, "in.scale_a is f32 [1,2], and must be f32 [2,2]");

    c = case_of("grouped-gemm:model=hopper,groups=3,shape=2x3x32");
    set = solved(c);
    call = bind_call(c, &set);
    ((int32_t *)call.in_groups->data)[6] = 3;
    expect_refusal(&call, "group 2 overruns in.a");
    ((int32_t *)call.in_groups->data)[6] = -1;
    expect_refusal(&call, "group 2 has a negative size");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_ideal_models_agree_with_mpfr, 0, COUNT_OF(ideal));
    tcase_add_test(tests, a_hopper_block_keeps_13_bits_of_c);
    tcase_add_test(tests, alpha_scales_the_sum);
    tcase_add_loop_test(tests, the_order_of_the_sums_is_what_the_keys_say, 0, COUNT_OF(orders));
    tcase_add_test(tests, blackwell_fp4_sums_groups_of_sixteen_exactly);
    tcase_add_test(tests, swiglu_follows_its_formula);
    tcase_add_test(tests, empty_groups_change_nothing);
    tcase_add_test(tests, bad_operands_are_refused_before_anything_is_written);
}
