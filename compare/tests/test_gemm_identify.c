/* A GEMM that names no arithmetic is identified, bounded, wrong or inconclusive. */
#include <math.h>

#include "damaged_gemms.h"
#include "files/vector.h"
#include "inputs/factor_canvas.h"

static const struct {
    const char *file, *keys;
} captures[] = {
    {"unnamed/vllm-triton-block128", "model=hopper,promote=128,chain_scale=a-first,"},
    {"unnamed/sglang-triton-block128-tile16", "model=hopper-mma-chain,promote=128,chain_scale=a-first,"},
    {"unnamed/sglang-triton-row-bias", "addends=each-rounded,"},
    {"unnamed/vllm-cutlass-row-bias", "model=hopper,promote=0,"},
    {"unnamed/vllm-cutlass-int8-zero-point", "zero_point_a=row,"},
    {"unnamed/torch-fp8-out", "model=hopper,"},
    {"unnamed/deepgemm-1x128-both", "model=hopper,promote=128,"},
    {"unnamed/deepgemm-masked", "model=hopper,promote=128,form=masked,"},
    {"unnamed/deepgemm-contiguous", "model=hopper,promote=128,form=contiguous,"},
    {"vectors/gemm/order-split-k-3", "split="},
    {"vectors/gemm/order-split-k-bf16", "split="},
    {"vectors/gemm/order-split-k-block128", "split="},
    {"vectors/gemm/order-split-k-bias-residual", "addends=residual-first,"},
    {"vectors/gemm/order-residual-in-place", "addends=rounded,"},
    {"vectors/gemm/nonfinite-e5m2-e4m3-chain", "model=hopper,promote=0,"},
};

static void forget_arithmetic(test_case *c) {
    text keys = {0};
    c->given &= ~spell_arithmetic(c, &keys);
    text_free(&keys);
    edit_product(c)->arithmetic = (qc_arithmetic){sizeof(qc_arithmetic)};
    ck_assert(case_finish(c, &(qc_error){0}));
}

static void expect_exact_pass(const char *id, const operands *given) {
    const qc_result *pinned = check_outputs(case_of(id), given);
    EXPECT(pinned->verdict == PASS && pinned->judged == QC_JUDGED_EXACT, "%s does not pass exactly", id);
}

START_TEST(real_kernels_are_identified_by_an_id_that_passes_exactly) {
    vector v;
    qc_error error;
    EXPECT(vector_load(printed(FIXTURES "/%s.safetensors", captures[_i].file), &v, &error), "%s", error.message);
    forget_arithmetic(&v.c);
    const qc_result *found = check_outputs(&v.c, &v.set);
    ck_assert(found->verdict == PASS && found->judged == QC_JUDGED_IDENTIFIED);
    expect_text(found->identified, captures[_i].keys);
    expect_exact_pass(printed("%s", found->identified), &v.set);
    vector_free(&v);
}
END_TEST

static const struct {
    const char *form, *keys;
} orders[] = {
    {"gemm:scaling=row,epilogue=bias,bias_type=f32,out=f32,shape=4x16x1100",
     "model=ada,promote=256,split=384,alpha=a-first,fused=1"},
    {"gemm:a=f16,out=f32,shape=4x16x1024", "model=ampere,promote=0,split=64,lanes=4,reduce=tree"},
    {"gemm:scaling=block128,out=f32,shape=4x16x512", "model=ada,promote=32,chain_scale=b-first"},
    {"gemm:scaling=mx,out=f32,shape=4x16x256", "model=hopper,scale_at=chains,promote=32"},
    {"gemm:scaling=block128,epilogue=swiglu,shape=1x128x256", "model=hopper,promote=128"},
    {"grouped-gemm:scaling=tensor,out=f32,group_m=3/0/5,shape=5x16x512", "model=hopper,promote=0"},
};

START_TEST(the_search_finds_the_keys) {
    const test_case *c = case_of(orders[_i].form);
    operands set = outputs_of(c, (kernel){orders[_i].keys});
    const qc_result *found = check_outputs(c, &set);
    ck_assert_int_eq(found->judged, QC_JUDGED_IDENTIFIED);
    expect_text(found->identified, orders[_i].keys);
    expect_exact_pass(printed("%s", found->identified), &set);
}
END_TEST

START_TEST(each_alternative_gives_the_same_bytes) {
    const char *form = "gemm:a=bf16,scaling=row,shape=4x16x256";
    operands set = outputs_of(case_of(form), (kernel){"model=hopper"});
    const qc_result *found = check_outputs(case_of(form), &set);
    strings others = {0};
    for (size_t i = 0; i < found->alternatives.count; i++)
        strings_add(&others, found->alternatives.items[i]);
    ck_assert_uint_ge(others.count, 3);
    for (size_t i = 0; i < others.count; i++)
        expect_exact_pass(printed("%s,%s", form, others.items[i]), &set);
    strings_free(&others);
}
END_TEST

static const struct {
    const char *id, *keys, *fault;
    verdict wanted;
    qc_judged judged;
    const char *reason;
} verdicts[] = {
    {"scaling=row,split=0,out=f32,shape=4x16x16384", PLAIN_MATMUL, NULL, PASS, QC_JUDGED_BOUNDED},
    {"a=bf16,split=0,out=f32,shape=4x16x16384,pattern=positive", PLAIN_MATMUL, NULL, PASS, QC_JUDGED_BOUNDED},
    {"scaling=tensor,shape=2x8x65536", "model=hopper", "zeros", WRONG},
    {"scaling=tensor,shape=2x8x65536,pattern=positive", "model=hopper", "zeros", WRONG},
    {"scaling=row,shape=2x8x65536", "model=hopper", "doubled", WRONG},
    {"a=bf16,shape=4x16x16384", "model=hopper", "a gain of 5%", WRONG},
    {"scaling=row,shape=16x64x512", "model=hopper", "cut outputs", INCONCLUSIVE},
    {"out=f32,shape=4x16x1024", "model=hopper,split=96,lanes=5", NULL, INCONCLUSIVE,
     .reason = "naming the kernel's model"},
    {"out=f32,shape=2x2x1024", "model=hopper", NULL, INCONCLUSIVE, .reason = "distinct outputs"},
    {"out=f32,shape=8x8x1024,pattern=ones", "model=hopper", NULL, PASS, QC_JUDGED_BOUNDED},
    {"scaling=tensor,shape=4x16x64,pattern=subnormal", "model=hopper", NULL, INCONCLUSIVE,
     .reason = "zero or not finite"},
    {"scaling=tensor,shape=4x16x64,pattern=huge", "model=hopper", NULL, INCONCLUSIVE,
     .reason = "zero or not finite"},
    {"shape=4x16x0", "model=hopper", NULL, PASS},
    {"shape=4x16x64,pattern=agree-addends", "model=hopper", "zeros", WRONG},
    /* A named key binds. */
    {"promote=128,out=f32,shape=4x16x1024", "model=hopper,promote=0", NULL, INCONCLUSIVE},
    {"model=ada,order=unexplained,out=f32,shape=4x16x1024", "model=hopper", NULL, INCONCLUSIVE},
    {"model=hopper,F=6,P=6,promote=0,order=unexplained,shape=4x16x1024", "promote=0", "zeros", INCONCLUSIVE},
    {"model=hopper,F=6,P=6,order=unexplained,shape=4x16x1024", "promote=0", NULL, PASS, QC_JUDGED_IDENTIFIED},
    /* Narrow partial sums are searched only if the case allows them. */
    {"a=bf16,shape=4x16x2048", "model=hopper,split=256,partials=out", NULL, INCONCLUSIVE, .reason = "partials=out"},
    {"a=bf16,partials=out,shape=4x16x2048", "model=hopper,split=256", NULL, PASS, QC_JUDGED_IDENTIFIED},
    {"a=bf16,partials=f32,shape=4x16x2048", "model=hopper,split=256,partials=out", NULL, WRONG},
    {"scaling=row,epilogue=bias-gelu,out=f32,shape=4x16x512", PLAIN_MATMUL, NULL, PASS, QC_JUDGED_BOUNDED},
};

START_TEST(each_file_gets_its_verdict) {
    const test_case *c = case_of(printed("gemm:%s", verdicts[_i].id));
    operands set =
        outputs_of(c, (kernel){verdicts[_i].keys, verdicts[_i].fault ? damage_named(verdicts[_i].fault) : NULL});
    const qc_result *found = check_outputs(c, &set);
    EXPECT(found->verdict == verdicts[_i].wanted, "%s is %s", verdicts[_i].id, qc_verdict_name(found->verdict));
    ck_assert(!verdicts[_i].judged || found->judged == verdicts[_i].judged);
    ck_assert(found->verdict != PASS || found->judged != QC_JUDGED_BOUNDED || found->bound_share < 0.01);
    if (verdicts[_i].reason)
        expect_text(found->reason, verdicts[_i].reason);
}
END_TEST

START_TEST(no_default_binds_the_search_of_a_run) {
    static const char *const runs[][2] = {{"scaling=tensor", "model=hopper,promote=0"},
                                          {"scaling=mx", "model=hopper,scale_at=chains"}};
    const qc_result *found =
        run_kernel(case_of(printed("gemm:%s,out=f32,shape=4x16x300", runs[_i][0])), (kernel){runs[_i][1]});
    ck_assert_str_eq(found->arithmetic, "unknown");
    ck_assert_int_eq(found->judged, QC_JUDGED_IDENTIFIED);
    expect_text(found->identified, runs[_i][1]);
}
END_TEST

START_TEST(run_settles_narrow_partials_only_by_the_key) {
    kernel by = {"model=hopper,split=256,partials=out"};
    expect_text(run_kernel(case_of("gemm:a=bf16,shape=4x16x2048"), by)->reason, "partials=out");
    ck_assert_int_eq(run_kernel(case_of("gemm:a=bf16,shape=4x16x2048"), by)->verdict, INCONCLUSIVE);
    ck_assert_int_eq(run_kernel(case_of("gemm:a=bf16,partials=out,shape=4x16x2048"), by)->verdict, PASS);
}
END_TEST

static void recompute(const test_case *c, const operands *set, const qc_arithmetic *order) {
    qc_call call = bind_call(c, set);
    call.arithmetic = order;
    ck_assert_int_eq(qc_fast_run(&call, qc_best_isa(), NULL), QC_OK);
}

/* Large terms that cancel leave a bound that is wide beside the other outputs, and narrow beside the one large row.
 */
START_TEST(large_outputs_do_not_excuse_the_others) {
    const test_case *c = case_of("gemm:a=bf16,out=f32,shape=16x32x256");
    operands set = outputs_of(c, (kernel){"model=exact"});
    for (int64_t row = 0; row < 32; row++) {
        put_value(tensor_of(&set, "in.a"), row % 16, 0, 0x1p12F);
        put_value(tensor_of(&set, "in.a"), row % 16, 255, row % 16 ? -0x1p12F : 0);
        put_value(tensor_of(&set, "in.b"), row, 0, 0x1p12F);
        put_value(tensor_of(&set, "in.b"), row, 255, 0x1p12F);
    }
    recompute(c, &set, &(qc_arithmetic){sizeof(qc_arithmetic), "exact"});
    ck_assert_int_eq(check_outputs(c, &set)->verdict, PASS);
    for (int64_t i = 32; i < INT64_C(16) * 32; i++)
        put_value(tensor_of(&set, "out.d"), i / 32, i % 32, 0);
    ck_assert_int_eq(check_outputs(c, &set)->verdict, INCONCLUSIVE);
}
END_TEST

/* The sum may overflow, and the bias is infinite. */
START_TEST(no_finite_number_passes_where_inf_is_due) {
    const test_case *c = case_of("gemm:a=bf16,epilogue=bias,out=f32,shape=2x4x32");
    operands set = outputs_of(c, (kernel){"model=exact"});
    put_value(tensor_of(&set, "in.a"), 0, 0, 0x1p100F);
    put_value(tensor_of(&set, "in.b"), 0, 0, 0x1p100F);
    ((uint16_t *)tensor_of(&set, "in.bias")->data)[0] = 0x7F80;
    recompute(c, &set, &(qc_arithmetic){sizeof(qc_arithmetic), "exact"});
    ck_assert_int_eq(check_outputs(c, &set)->verdict, PASS);
    put_value(tensor_of(&set, "out.d"), 0, 0, 1);
    ck_assert_int_ne(check_outputs(c, &set)->verdict, PASS);
}
END_TEST

START_TEST(a_product_of_scales_that_underflows_is_not_wrong) {
    const test_case *c = case_of("gemm:scaling=tensor,out=f32,shape=2x4x32");
    operands set = outputs_of(c, (kernel){"model=exact"});
    put_value(tensor_of(&set, "in.scale_a"), 0, 0, 0x1.8p-75F);
    put_value(tensor_of(&set, "in.scale_b"), 0, 0, 0x1p-74F);
    recompute(c, &set, &(qc_arithmetic){sizeof(qc_arithmetic), "exact"});
    ck_assert_int_eq(check_outputs(c, &set)->verdict, INCONCLUSIVE);
}
END_TEST

/* The partial sums are then far larger than random signs would make them. */
START_TEST(sorted_signs_do_not_make_a_real_accumulator_wrong) {
    const test_case *c = case_of("gemm:out=f32,shape=2x2x8192,pattern=positive");
    operands set = outputs_of(c, (kernel){"model=exact"});
    uint8_t *b = tensor_of(&set, "in.b")->data;
    for (int64_t i = 0; i < INT64_C(2) * 8192; i++)
        b[i] |= i % 8192 < 4096 ? 0 : 0x80;
    recompute(c, &set, &(qc_arithmetic){sizeof(qc_arithmetic), "ada"});
    ck_assert_int_eq(check_outputs(c, &set)->verdict, INCONCLUSIVE);
}
END_TEST

START_TEST(blackwell_ignores_the_sign_of_an_nvfp4_scale) {
    const test_case *c = case_of("gemm:scaling=nvfp4,model=blackwell,out=f32,shape=2x16x64");
    operands set = solved(c);
    ((uint8_t *)tensor_of(&set, "in.scale_a")->data)[1] |= 0x80;
    ((uint8_t *)tensor_of(&set, "in.scale_b")->data)[6] |= 0x80;
    ck_assert_int_eq(check_outputs(c, &set)->verdict, PASS);
    operands scalar = copy_of(&set);
    qc_call call = bind_call(c, &scalar);
    ck_assert_int_eq(qc_run(&call, NULL), QC_OK);
    ck_assert_int_eq(count_mismatches(c, &scalar, &set, STRICT, NULL), 0);
    ck_assert_int_eq(check_outputs(case_of("gemm:scaling=nvfp4,model=exact,out=f32,shape=2x16x64"), &set)->verdict,
                     WRONG);
}
END_TEST

START_TEST(identify_prints_a_case_id_or_exits_with_1) {
    outcome ran = expect_exit(0, "quantcheck identify " FIXTURES "/unnamed/vllm-triton-block128.safetensors");
    ck_assert_str_eq(ran.out,
                     "gemm:a=e4m3,b=e4m3,scaling=block128,model=hopper,promote=128,chain_scale=a-first,out=f32,"
                     "shape=16x32x768,pattern=file\n");
    operands set = solved(case_of("dot:model=ada,shape=64x64"));
    qc_error error;
    ck_assert(vector_save("dot.safetensors", case_of("dot:shape=64x64"), &set, "a test", &error));
    expect_text(expect_exit(0, "quantcheck identify dot.safetensors").out, "model=ada,");
    put_value(tensor_of(&set, "out.d"), 0, 9, 1);
    ck_assert(vector_save("dot.safetensors", case_of("dot:shape=64x64"), &set, "a test", &error));
    ck_assert_str_eq(expect_exit(1, "quantcheck identify dot.safetensors").out, "");
}
END_TEST

START_TEST(an_export_has_agreeing_inputs_and_zeros_fail_them_all) {
    expect_text(
        expect_exit(0, "quantcheck export gemm:scaling=tensor,shape=4x32x4096 --inputs-only --hex --out e").out,
        "10 further inputs");
    outcome ran = expect_exit(1, "for c in e/*; do yes 0000 | head -128 > $c/out.d.hex; done; quantcheck check e");
    expect_text(ran.out, "0 passed, 11 failed, 0 skipped");
}
END_TEST

START_TEST(a_gain_is_measured_though_the_bound_is_wide) {
    const test_case *c = case_of("gemm:scaling=tensor,out=f32,shape=4x16x2048,pattern=positive");
    operands set = outputs_of(c, (kernel){"model=fma", damage_named("doubled")});
    ck_assert(vector_save("doubled.safetensors", c, &set, "a test", &(qc_error){0}));
    expect_text(expect_exit(1, "quantcheck explain doubled.safetensors").out, "a gain of 2 throughout");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, real_kernels_are_identified_by_an_id_that_passes_exactly, captures);
    add_table_test(tests, the_search_finds_the_keys, orders);
    tcase_add_test(tests, each_alternative_gives_the_same_bytes);
    add_table_test(tests, each_file_gets_its_verdict, verdicts);
    tcase_add_loop_test(tests, no_default_binds_the_search_of_a_run, 0, 2);
    tcase_add_test(tests, run_settles_narrow_partials_only_by_the_key);
    tcase_add_test(tests, large_outputs_do_not_excuse_the_others);
    tcase_add_test(tests, no_finite_number_passes_where_inf_is_due);
    tcase_add_test(tests, a_product_of_scales_that_underflows_is_not_wrong);
    tcase_add_test(tests, sorted_signs_do_not_make_a_real_accumulator_wrong);
    tcase_add_test(tests, blackwell_ignores_the_sign_of_an_nvfp4_scale);
    tcase_add_test(tests, identify_prints_a_case_id_or_exits_with_1);
    tcase_add_test(tests, a_gain_is_measured_though_the_bound_is_wide);
    tcase_add_test(tests, an_export_has_agreeing_inputs_and_zeros_fail_them_all);
}
