/* Programs built against an earlier or a later header than this library's. */
#include "calls.h"
#include "promised.h"

START_TEST(sizes_offsets_and_values_are_as_released) {
    for (int i = 0; i < LENGTH(promises); i++)
        EXPECT(promises[i].found == promises[i].promised, "%s is %d, and was released as %d", promises[i].what,
               (int)promises[i].found, (int)promises[i].promised);
}
END_TEST

START_TEST(functions_are_as_released) {
    for (int i = 0; i < LENGTH(promised_functions); i++)
        EXPECT(promised_functions[i].address, "%s has changed its type", promised_functions[i].name);
}
END_TEST

static void expect_status(const qc_call *call, qc_status wanted) {
    ck_assert_int_eq(qc_check_call(call, NULL), wanted);
    ck_assert_int_eq(qc_run(call, NULL), wanted);
    ck_assert_int_eq(qc_fast_run(call, qc_best_isa(), NULL), wanted);
}

static void expect_each_word_refused(const qc_call *call, uint64_t *reserved, int words) {
    for (int i = 0; i < words; i++) {
        expect_status(call, QC_OK);
        reserved[i] = UINT64_C(1) << (i % 2 * 63);
        expect_status(call, QC_UNSUPPORTED);
        reserved[i] = 0;
    }
}

#define EXPECT_REFUSED(call, object) expect_each_word_refused(&(call), (object).reserved, LENGTH((object).reserved))

START_TEST(a_field_from_a_later_header_is_never_ignored) {
    qc_recipe *recipe = recipe_named("mx");
    qc_tensor *x = filled(2, 32, 1);
    qc_call quantize = quantize_call(recipe, x);
    EXPECT_REFUSED(quantize, quantize);
    EXPECT_REFUSED(quantize, *recipe);
    EXPECT_REFUSED(quantize, *x);

    qc_tensor *a = randomized(new_tensor("e4m3", 2, 32), MODERATE);
    qc_call product = gemm_call(a, a, "f32");
    qc_gemm gemm = *product.gemm;
    qc_arithmetic arithmetic = *product.arithmetic;
    product.gemm = &gemm;
    product.arithmetic = &arithmetic;
    EXPECT_REFUSED(product, product);
    EXPECT_REFUSED(product, gemm);
    EXPECT_REFUSED(product, arithmetic);
    EXPECT_REFUSED(product, *a);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, sizes_offsets_and_values_are_as_released);
    tcase_add_test(tests, functions_are_as_released);
    tcase_add_test(tests, a_field_from_a_later_header_is_never_ignored);
}
