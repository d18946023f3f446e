/* The library's queries, which need no GPU. */
#include <check.h>
#include <math.h>
#include <quantcheck/cuda.h>
#include <stdio.h>
#include <string.h>

typedef struct request {
    int64_t m, n, k;
    const char *variant, *model;
    int capability;
    const char *factors, *out; /* e4m3 and bf16 unless named */
} request;

static qc_arithmetic order;
static qc_declaration chosen;
static qc_error error;

static qc_status describe(request r, const qc_arithmetic *asked) {
    qc_tensor a = {sizeof a, r.factors ? r.factors : "e4m3", NULL, r.m, r.k, r.k};
    qc_tensor b = {sizeof b, a.type, NULL, r.n, r.k, r.k};
    qc_tensor d = {sizeof d, r.out ? r.out : "bf16", NULL, r.m, r.n, 4 * r.n};
    qc_recipe recipe = {sizeof recipe};
    qc_gemm gemm = {sizeof gemm};
    qc_arithmetic arithmetic = asked ? *asked : (qc_arithmetic){sizeof arithmetic, r.model, .promote = 128};
    snprintf(gemm.variant, sizeof gemm.variant, "%s", r.variant ? r.variant : "");
    qc_call call = {sizeof call, "gemm",     &recipe,    .gemm = &gemm, .arithmetic = &arithmetic,
                    .in_a = &a,  .in_b = &b, .out_d = &d};
    chosen = (qc_declaration){sizeof chosen, &order};
    return qc_cuda_describe(&call, r.capability ? r.capability : 90, &chosen, &error);
}

static const struct {
    request asked;
    const char *kernel;
} choices[] = {
    {{1, 2032, 256}, "gemv4"},
    {{1, 2048, 256}, "gemv8"},
    {{1, 4080, 256}, "gemv8"},
    {{1, 4096, 256}, "gemv16"},
    {{1, 8192, 256}, "gemv16"},
    {{1, 8208, 256}, "gemv4"},
    {{2, 4096, 4096}, "tile16"},
    {{16, 4096, 4096}, "tile16"},
    {{17, 4096, 4096}, "tile32"},
    {{32, 4096, 4096}, "tile32"},
    {{33, 4096, 4096}, "tile64"},
    {{128, 5632, 256, .out = "f32"}, "tile64"},
    {{128, 5648, 256, .out = "f32"}, "wide128"},
    {{128, 16896, 256, .out = "f32"}, "wide128"},
    {{128, 16912, 256, .out = "f32"}, "wide256"},
    {{16, 7168, 2048}, "tile16"},
    {{16, 14336, 4096}, "flat112"},
    {{64, 7168, 2048}, "flat64"},
    {{256, 4096, 4096}, "flat128"},
    {{128, 14336, 4096}, "wide112"},
    {{512, 4096, 4096}, "wide128"},
    {{768, 4096, 4096}, "wide192"},
    {{1024, 14336, 4096}, "wide224"},
    {{4096, 14336, 4096}, "wide256"},
    {{4, 16, 0}, "plain"},
    {{1, 256, 256, .out = "e4m3"}, "tile16"},
    {{1, 256, 256, .model = "hopper"}, "tile16"},
    {{64, 256, 256, .model = "fma"}, "plain"},
    {{1, 256, 256, .variant = "wide256"}, "wide256"},
    {{1, 256, 256, .capability = 89}, "gemv4"},
    {{4096, 4096, 4096, .capability = 120}, "plain"},
};

START_TEST(names_the_kernel_and_keeps_to_its_order) {
    ck_assert_int_eq(describe(choices[_i].asked, NULL), QC_OK);
    ck_assert_str_eq(chosen.kernel, choices[_i].kernel);
    qc_arithmetic declared = order;
    ck_assert_int_eq(describe(choices[_i].asked, &declared), QC_OK);
    ck_assert_str_eq(chosen.kernel, choices[_i].kernel);
    ck_assert_str_eq(order.model, declared.model);
    ck_assert_int_eq(order.split, declared.split);
    ck_assert_int_eq(order.promote, 128);
}
END_TEST

START_TEST(int8_takes_the_tensor_cores_and_has_no_order) {
    request wanted = {16, 128, 8192, .factors = "int8", .out = "i32"};
    ck_assert_int_eq(describe(wanted, &(qc_arithmetic){sizeof(qc_arithmetic)}), QC_OK);
    ck_assert_str_eq(chosen.kernel, "tile16");
    ck_assert_str_eq(order.model, "exact");
    ck_assert_int_eq(order.split, 0);
    ck_assert_int_eq(describe(wanted, &(qc_arithmetic){sizeof(qc_arithmetic), .promote = 128}), QC_INVALID);
}
END_TEST

START_TEST(a_named_model_fixes_the_split) {
    ck_assert_int_eq(describe((request){16, 128, 8192}, NULL), QC_OK);
    ck_assert_int_eq(order.split, 1024);
    ck_assert_int_eq(describe((request){16, 128, 8192, .model = "hopper"}, NULL), QC_OK);
    ck_assert_int_eq(order.split, 0);
}
END_TEST

/* The split decides a case's bits, so no faster tile may change it. An f32 output rules out most tiles. */
START_TEST(the_split_does_not_depend_on_the_tile) {
    int splits = 0;
    for (int64_t m = 2; m < 700; m += m / 3 + 1)
        for (int64_t n = 16; n < 20000; n += n / 2)
            for (int64_t k = 512; k <= 8192; k *= 2) {
                ck_assert_int_eq(describe((request){m, n, k, .out = "f32"}, NULL), QC_OK);
                int64_t split = order.split;
                ck_assert_int_eq(describe((request){m, n, k}, NULL), QC_OK);
                ck_assert_int_eq(order.split, split);
                splits += split > 0;
            }
    ck_assert_int_gt(splits, 100);
}
END_TEST

static const struct {
    request asked;
    const char *reason;
} refusals[] = {
    {{16, 256, 256, .variant = "fastest"}, "there are gemv4, gemv8"},
    {{2, 256, 256, .variant = "gemv8"}, "needs M = 1"},
    {{16, 256, 256, .variant = "flat64", .out = "f32"}, "takes a 16-bit output"},
    {{16, 256, 256, .variant = "grouped"}, "takes only groups"},
    {{16, 256, 256, .variant = "tile16", .capability = 100}, "needs Hopper"},
    {{16, 256, 256, .model = "blackwell"}, "no kernel has the model"},
    {{16, 256, INT64_C(1) << 30}, "up to 2^29"},
};

START_TEST(refuses_with_a_reason) {
    ck_assert_int_eq(describe(refusals[_i].asked, NULL), QC_UNSUPPORTED);
    ck_assert_msg(strstr(error.message, refusals[_i].reason), "%s", error.message);
}
END_TEST

START_TEST(a_field_from_a_later_header_is_unsupported) {
    qc_arithmetic later = {sizeof later, .promote = 128};
    ck_assert_int_eq(describe((request){16, 256, 256}, &later), QC_OK);
    later.reserved[0] = 1;
    ck_assert_int_eq(describe((request){16, 256, 256}, &later), QC_UNSUPPORTED);
}
END_TEST

static const struct {
    float limit, scale_floor;
    qc_status status;
} constants[] = {
    {6, 0.5F, QC_OK}, {-6, 0, QC_INVALID}, {0.5F, 0, QC_INVALID}, {6, -1, QC_INVALID}, {6, NAN, QC_INVALID}};

START_TEST(a_quantizer_refuses_constants_that_the_reference_refuses) {
    qc_tensor x = {sizeof x, "bf16", NULL, 1, 16, 32};
    qc_tensor q = {sizeof q, "e2m1", NULL, 1, 16, 8};
    qc_tensor scale = {sizeof scale, "e4m3", NULL, 1, 1, 1};
    qc_recipe recipe = {sizeof recipe,
                        .element = "e2m1",
                        .method = QC_METHOD_NV_TE,
                        .block_rows = 1,
                        .block_cols = 16,
                        .limit = constants[_i].limit,
                        .scale_floor = constants[_i].scale_floor};
    qc_call call = {sizeof call, "quantize", &recipe, .in_x = &x, .out_q = &q, .out_scale = &scale};
    size_t bytes;
    ck_assert_int_eq(qc_cuda_workspace_bytes(&call, &bytes, &error), constants[_i].status);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("dispatch");
    TCase *tests = tcase_create("query");
    tcase_add_loop_test(tests, names_the_kernel_and_keeps_to_its_order, 0, sizeof choices / sizeof *choices);
    tcase_add_test(tests, int8_takes_the_tensor_cores_and_has_no_order);
    tcase_add_test(tests, a_named_model_fixes_the_split);
    tcase_add_test(tests, the_split_does_not_depend_on_the_tile);
    tcase_add_loop_test(tests, refuses_with_a_reason, 0, sizeof refusals / sizeof *refusals);
    tcase_add_test(tests, a_field_from_a_later_header_is_unsupported);
    tcase_add_loop_test(tests, a_quantizer_refuses_constants_that_the_reference_refuses, 0,
                        sizeof constants / sizeof *constants);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
