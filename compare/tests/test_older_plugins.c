/* A plug-in built against an older header never gets a call that sets a field which it cannot see. */
#include "support.h"
#include "trial/backend.h"

static qc_status support_for(qc_backend api, const char *id) {
    const test_case *c = case_of(id);
    operands set = solved(c);
    qc_call call = bind_call(c, &set);
    return backend_supports(&(backend){.api = api}, &call, &set, &(qc_error){0});
}

START_TEST(a_newer_field_of_the_recipe_is_unsupported) {
    qc_backend older = {QC_BACKEND_SIZES};
    older.recipe_size = offsetof(qc_recipe, pad_rows);
    ck_assert_int_eq(support_for(older, "swizzle:layout=cdna4,shape=3x3"), QC_OK);
    ck_assert_int_eq(support_for(older, "swizzle:layout=cdna4,pad_rows=256,shape=3x3"), QC_UNSUPPORTED);
}
END_TEST

START_TEST(a_newer_operand_is_unsupported) {
    qc_backend older = {QC_BACKEND_SIZES};
    older.call_size = offsetof(qc_call, out_q_columnwise);
    ck_assert_int_eq(support_for(older, "quantize:recipe=mx,shape=3x3"), QC_OK);
    ck_assert_int_eq(support_for(older, "quantize:recipe=mx,direction=both,shape=3x3"), QC_UNSUPPORTED);
}
END_TEST

START_TEST(a_newer_field_of_the_arithmetic_is_unsupported) {
    qc_backend older = {QC_BACKEND_SIZES};
    older.arithmetic_size = offsetof(qc_arithmetic, split);
    ck_assert_int_eq(support_for(older, "gemm:model=hopper,shape=1x1x64"), QC_OK);
    ck_assert_int_eq(support_for(older, "gemm:model=hopper,split=32,shape=1x1x64"), QC_UNSUPPORTED);
}
END_TEST

START_TEST(a_field_that_tensors_gain_later_is_unsupported_only_when_set) {
    const test_case *c = case_of("quantize:recipe=mx,shape=3x3");
    operands set = solved(c);
    qc_call call = bind_call(c, &set);
    const backend todays = {.api = {QC_BACKEND_SIZES}};
    ck_assert_int_eq(backend_supports(&todays, &call, &set, &(qc_error){0}), QC_OK);
    set.items[set.count - 1].tensor.reserved[0] = 1;
    ck_assert_int_eq(backend_supports(&todays, &call, &set, &(qc_error){0}), QC_UNSUPPORTED);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_field_that_tensors_gain_later_is_unsupported_only_when_set);
    tcase_add_test(tests, a_newer_field_of_the_recipe_is_unsupported);
    tcase_add_test(tests, a_newer_operand_is_unsupported);
    tcase_add_test(tests, a_newer_field_of_the_arithmetic_is_unsupported);
}
