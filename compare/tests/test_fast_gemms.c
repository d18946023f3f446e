/* The fast GEMM's loops against the scalar code, at the edges of what each takes. */
#include <fenv.h>
#include <math.h>
#include <quantcheck/sums.h>

#include "inputs/random.h"
#include "support.h"

static const char *const narrow_blocks[] = {
    "model=hopper,promote=128,shape=67x70x300",
    "model=hopper,promote=0,a=e5m2,b=e5m2,shape=5x64x1000",
    "model=hopper,scaling=block128,shape=3x130x256",
    "model=hopper,promote=40,split=50,lanes=3,shape=2x9x333",
    "model=ada,shape=7x65x200",
    "model=hopper,L=1,shape=6x9x70",
    "model=hopper,L=19,F=15,P=23,shape=6x9x70",
    "model=hopper,L=31,F=15,shape=6x9x200",
    "model=hopper,L=32,F=15,shape=6x9x200",
    "model=hopper,L=33,shape=6x9x200",
    "model=hopper,F=1,P=1,shape=6x9x200",
    "model=hopper,a=bf16,b=bf16,F=14,P=9,shape=6x9x200",
    "model=hopper,a=f16,b=f16,L=3,F=18,P=23,shape=6x9x200",
    "model=hopper,a=f16,b=f16,L=32,F=14,shape=6x9x200",
    "model=blackwell,scaling=mx,F=13,shape=6x9x256",
    "model=hopper-mma-sync,split=96,lanes=2,shape=6x9x400",
};

static const char *const patterns[] = {"normal",   "positive", "bits",    "zeros",
                                       "integers", "ones",     "corners", "tails"};

static void expect_fast_bits(const test_case *c, const operands *want, const char *what) {
    for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++) {
        operands got = copy_of(want);
        const qc_tensor *d = tensor_of(&got, "out.d");
        size_t bytes = (size_t)(d->rows * d->stride);
        memset(d->data, 0xA5, bytes);
        qc_call call = bind_call(c, &got);
        fesetround(FE_UPWARD);
        qc_status status = qc_fast_run(&call, isa, NULL);
        volatile float small = 0x1p-30F;
        volatile float rounded = 1 + small;
        fesetround(FE_TONEAREST);
        ck_assert_int_eq(status, QC_OK);
        ck_assert(rounded > 1);
        EXPECT(memcmp(d->data, tensor_of(want, "out.d")->data, bytes) == 0, "%s, %s", what, qc_isa_name(isa));
    }
}

START_TEST(each_instruction_set_gives_the_scalar_bits_and_leaves_the_mode) {
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const char *id = printed("gemm:%s,out=f32,pattern=%s", narrow_blocks[_i], patterns[i]);
        const test_case *c = case_of(id);
        operands want = solved(c);
        expect_fast_bits(c, &want, id);
    }
}
END_TEST

/* A zero that meets the largest factor must not hide a product of the two least. */
START_TEST(zeros_beside_the_ends_of_a_loops_range) {
    const test_case *c = case_of("gemm:model=hopper,a=bf16,b=bf16,L=4,F=3,P=3,out=f32,shape=50x64x8");
    const qc_format *bf16 = qc_format_find("bf16");
    for (int reach = 28; reach <= 35; reach++) {
        operands want = solved(c);
        const float values[] = {0, 0, 0, ldexpf(1, -reach), ldexpf(-3, -reach), ldexpf(1.75F, reach)};
        for (uint32_t side = 0; side < 2; side++) {
            const qc_tensor *factors = tensor_of(&want, side ? "in.b" : "in.a");
            for (int64_t i = 0; i < factors->rows * factors->cols; i++)
                qc_store(factors, bf16, 0, i,
                         bits_of(values[random_at(side, (uint64_t)i) % COUNT_OF(values)]) >> 16);
        }
        qc_call call = bind_call(c, &want);
        ck_assert_int_eq(qc_run(&call, NULL), QC_OK);
        expect_fast_bits(c, &want, printed("within 2^%d", reach));
    }
}
END_TEST

/* One product after each c. The widest factors bring it as near to a multiple of the last place as any can. */
START_TEST(products_on_and_beside_a_multiple_of_the_last_place) {
    const test_case *c =
        case_of(printed("gemm:model=hopper,a=f16,b=f16,L=1,F=%d,P=23,out=f32,shape=128x128x2", _i));
    const qc_format *f16 = qc_format_find("f16");
    const uint32_t fractions[] = {0, 1, 2, 0x1FF, 0x200, 0x201, 0x3FE, 0x3FF};
    operands want = solved(c);
    for (int side = 0; side < 2; side++)
        for (uint32_t row = 0; row < 128; row++) {
            const qc_tensor *factors = tensor_of(&want, side ? "in.b" : "in.a");
            qc_store(factors, f16, row, 0, row / 8 % 2 << 15 | (13 + row / 32) << 10 | 0x155);
            qc_store(factors, f16, row, 1, row / 16 % 2 << 15 | 15 << 10 | fractions[row % 8]);
        }
    qc_call call = bind_call(c, &want);
    ck_assert_int_eq(qc_run(&call, NULL), QC_OK);
    expect_fast_bits(c, &want, printed("F=%d", _i));
}
END_TEST

static const char *const scaled_products[] = {
    "gemm:model=hopper,scaling=row,shape=40x70x100",
    "gemm:model=hopper,scaling=block128,shape=3x130x300",
    "gemm:model=blackwell,scaling=mx,a=e2m1,shape=3x5x96,pattern=wide",
    "gemm:model=blackwell,scaling=nvfp4,shape=3x5x80",
    "gemm:model=hopper,scaling=nvfp4,scale_at=inputs,shape=3x5x80",
    "gemm:model=exact,a=int8,b=int8,scaling=row,shape=3x5x80",
};

START_TEST(true_values_are_the_centres_of_the_enclosures) {
    const test_case *c = case_of(scaled_products[_i]);
    operands set = solved(c);
    qc_call call = bind_call(c, &set);
    int64_t rows = call.in_a->rows - 1;
    static double values[40 * 130];
    static qc_enclosure enclosures[COUNT_OF(values)];
    ck_assert_int_eq(qc_fast_true_values(&call, 1, rows, values, NULL), QC_OK);
    ck_assert_int_eq(qc_fast_enclose(&call, 1, rows, enclosures, NULL), QC_OK);
    for (int64_t i = 0; i < rows * call.in_b->rows; i++)
        ck_assert(values[i] == enclosures[i].value && values[i] != 0);
    ck_assert_int_eq(qc_fast_true_values(&call, 2, rows, values, NULL), QC_INVALID);
    ck_assert_int_eq(qc_fast_true_values(&call, 0, rows, NULL, NULL), QC_INVALID);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, each_instruction_set_gives_the_scalar_bits_and_leaves_the_mode, narrow_blocks);
    tcase_add_test(tests, zeros_beside_the_ends_of_a_loops_range);
    tcase_add_loop_test(tests, products_on_and_beside_a_multiple_of_the_last_place, 1, 22);
    add_table_test(tests, true_values_are_the_centres_of_the_enclosures, scaled_products);
}
