/* Each judge passes what is right and fails what is wrong. */
#include "bound/inspection.h"
#include "files/results.h"
#include "files/vector.h"
#include "judge/judge.h"
#include "product/product.h"
#include "support.h"

static verdict verdict_for(qc_judged expected, const test_case *c, const operands *right, const operands *got) {
    operands want = copy_of(right);
    test_case judged = *c;
    qc_result result = blank_result();
    judgement j = {&judged,          got, &want, STRICT, .testing_fast_path = expected == QC_JUDGED_SAMPLED,
                   .result = &result};
    qc_error error;
    ck_assert_msg(judge_outputs(&j, &error), "%s", error.message);
    ck_assert_int_eq(result.judged,
                     result.identified && expected == QC_JUDGED_BOUNDED ? QC_JUDGED_IDENTIFIED : expected);
    verdict given = result.verdict;
    free_result(&result);
    return given;
}

static void change(const qc_tensor *d, int64_t row, int64_t col, float gain, float addend) {
    const qc_format *format = qc_format_find(d->type);
    float value = qc_decode(format, qc_load(d, format, row, col)) * gain + addend;
    qc_store(d, format, row, col, qc_encode(format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
}

static void one_wrong_element(const test_case *c, const operands *got) {
    (void)c;
    change(tensor_of(got, "out.d"), 11, 37, 1.1F, 100);
}

static void zeroed_row(const test_case *c, const operands *got) {
    for (int64_t col = 0; col < c->shape.dims[1]; col++)
        change(tensor_of(got, "out.d"), 7, col, 0, 0);
}

static void gain_of_four_percent(const test_case *c, const operands *got) {
    for (int64_t i = 0; i < c->shape.dims[0] * c->shape.dims[1]; i++)
        change(tensor_of(got, "out.d"), i / c->shape.dims[1], i % c->shape.dims[1], 1.04F, 0);
}

static void dropped_tail(const test_case *c, const operands *got) {
    operands shorter = *got;
    shorter.items[0].tensor.cols -= 16;
    shorter.items[1].tensor.cols -= 16;
    qc_call call = bind_call(c, &shorter);
    ck_assert_int_eq(qc_run(&call, NULL), QC_OK);
}

static void (*const faults[])(const test_case *, const operands *) = {one_wrong_element, zeroed_row,
                                                                      gain_of_four_percent, dropped_tail};

static const struct {
    const char *keys;
    qc_judged which;
    bool hides_model;
} judges[] = {
    {"pattern=normal", QC_JUDGED_EXACT, false},
    {"pattern=normal", QC_JUDGED_SAMPLED, false},
    {"pattern=integers", QC_JUDGED_BOUNDED, true},
    {"pattern=normal,a=bf16", QC_JUDGED_BOUNDED, true},
};

START_TEST(each_judge_fails_each_fault) {
    size_t which = (size_t)_i / COUNT_OF(faults);
    const test_case *c =
        case_of(keep(format_string("gemm:model=hopper,scaling=tensor,shape=24x%dx1040,%s",
                                   judges[which].which == QC_JUDGED_SAMPLED ? 384 : 64, judges[which].keys)));
    test_case declared = *c;
    if (judges[which].hides_model)
        edit_product(&declared)->arithmetic.model = NULL;
    operands right = solved(c);
    operands got = copy_of(&right);
    ck_assert_int_eq(verdict_for(judges[which].which, &declared, &right, &got), PASS);
    faults[(size_t)_i % COUNT_OF(faults)](c, &got);
    ck_assert_int_eq(verdict_for(judges[which].which, &declared, &right, &got), WRONG);
}
END_TEST

START_TEST(the_exact_judge_fails_a_wrong_promotion_interval) {
    static const int intervals[] = {0, 64, 256};
    const test_case *c = case_of("gemm:model=hopper,promote=128,shape=16x32x1024");
    operands right = solved(c);
    operands got =
        solved(case_of(keep(format_string("gemm:model=hopper,promote=%d,shape=16x32x1024", intervals[_i]))));
    ck_assert_int_eq(verdict_for(QC_JUDGED_EXACT, c, &right, &got), WRONG);
}
END_TEST

static const char *const honest[] = {
    "model=ada,promote=0,pattern=positive",
    "model=hopper,split=96,pattern=heavy",
    "model=fma,pattern=subnormal",
    "model=volta,a=f16,pattern=positive",
    "model=hopper,a=e5m2,pattern=inf",
    "model=hopper,a=bf16,pattern=huge",
    "model=blackwell,scaling=nvfp4,pattern=wide",
    "model=hopper,scaling=mx,pattern=wide",
    "model=ada,scaling=row,epilogue=bias-gelu",
    "model=hopper,scaling=block128,epilogue=swiglu",
    "model=hopper,scaling=tensor,epilogue=bias-residual,addends=rounded",
    "model=ada,scaling=block128,pattern=integers",
    "model=ada,promote=0,scaling=tensor,out=f32,pattern=low-codes",
    "model=hopper,a=bf16,out=f32,pattern=high-codes",
    "model=hopper,scaling=mx,pattern=nan-scales",
    "model=hopper,a=bf16,split=64,partials=out",
};

START_TEST(the_bound_holds_for_every_real_accumulator) {
    test_case *c = case_of(keep(format_string("gemm:shape=6x128x700,%s", honest[_i])));
    operands got = solved(c);
    qc_call call = bind_call(c, &got);
    for (int hides_model = 0; hides_model < 2; hides_model++) {
        if (hides_model)
            edit_product(c)->arithmetic.model = NULL;
        inspection seen;
        ck_assert(inspect_outputs(&call, (named_keys){0}, SUMS_BOUNDED, &seen, &(qc_error){0}));
        ck_assert_int_eq(seen.impossible, 0);
    }
}
END_TEST

START_TEST(an_approximate_activation_is_bounded_tightly) {
    const test_case *c =
        case_of("gemm:model=hopper,scaling=tensor,epilogue=bias-gelu,activation=approximate,shape=24x64x512");
    operands right = solved(c);
    operands got = copy_of(&right);
    ck_assert_int_eq(verdict_for(QC_JUDGED_BOUNDED, c, &right, &got), PASS);
    gain_of_four_percent(c, &got);
    ck_assert_int_eq(verdict_for(QC_JUDGED_BOUNDED, c, &right, &got), WRONG);

    c = case_of("gemm:model=hopper,scaling=block128,epilogue=swiglu,activation=approximate,shape=2x128x256");
    right = solved(c);
    got = copy_of(&right);
    ck_assert_int_eq(verdict_for(QC_JUDGED_BOUNDED, c, &right, &got), PASS);
    change(tensor_of(&got, "out.scale"), 1, 0, 1.04F, 0);
    ck_assert_int_eq(verdict_for(QC_JUDGED_BOUNDED, c, &right, &got), WRONG);
}
END_TEST

START_TEST(the_fast_path_equals_the_scalar_code) {
    static const char *const backends[] = {"cpu", "cpu-portable"};
    const char *mixture =
        "gemm:seed=1..120,model=~volta|ampere|@fp8_models,a=~e4m3|*,scaling=~*,promote=~|0|32|128|40,split=~||128|"
        "96,lanes=~||3,reduce=~*,"
        "epilogue=~@epilogues,out=~*,alpha=~*,chain_scale=~*,addends=~*,partials=~*,fused=~*,shape=~@gemm_edges|"
        "2x70x300,pattern=~@gemm_patterns|low-codes|high-codes|nan-scales";
    expect_text(expect_exit(0, keep(format_string("quantcheck run --backend %s '%s'", backends[_i], mixture))).out,
                " 0 failed, 0 skipped");
}
END_TEST

START_TEST(files_with_bad_operands_are_refused) {
    const test_case *c = case_of("gemm:model=hopper,scaling=row,shape=4x3x32");
    operands set = solved(c);
    qc_error error;
    set.items[2].tensor.rows = 2;
    ck_assert(vector_save("scales.safetensors", c, &set, "a test", &error));
    expect_usage_error("quantcheck check scales.safetensors",
                       "'in.scale_a' is F32 [2,1], but the case needs f32 [4,1]");

    write_raw_safetensors("k.safetensors",
                          "{\"__metadata__\":{\"case\":\"gemm:model=hopper\"},"
                          "\"in.a\":{\"dtype\":\"F8_E4M3\",\"shape\":[1,2],\"data_offsets\":[0,2]},"
                          "\"in.b\":{\"dtype\":\"F8_E4M3\",\"shape\":[1,4],\"data_offsets\":[2,6]},"
                          "\"out.d\":{\"dtype\":\"BF16\",\"shape\":[1,1],\"data_offsets\":[6,8]}}",
                          (uint8_t[8]){0}, 8);
    expect_usage_error("quantcheck check k.safetensors", "K is 2 in in.a and 4 in in.b");

    c = case_of("grouped-gemm:model=hopper,groups=2,shape=2x3x32");
    set = solved(c);
    ck_assert(vector_save("right.safetensors", c, &set, "a test", &error));
    expect_exit(0, "quantcheck check right.safetensors");
    ((int32_t *)tensor_of(&set, "in.groups")->data)[3] = 9;
    ck_assert(vector_save("overrun.safetensors", c, &set, "a test", &error));
    expect_usage_error("quantcheck check overrun.safetensors", "the group list overruns in.a");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_loop_test(tests, each_judge_fails_each_fault, 0, COUNT_OF(judges) * COUNT_OF(faults));
    tcase_add_loop_test(tests, the_exact_judge_fails_a_wrong_promotion_interval, 0, 3);
    tcase_add_loop_test(tests, the_bound_holds_for_every_real_accumulator, 0, COUNT_OF(honest));
    tcase_add_test(tests, an_approximate_activation_is_bounded_tightly);
    tcase_add_loop_test(tests, the_fast_path_equals_the_scalar_code, 0, 2);
    tcase_add_test(tests, files_with_bad_operands_are_refused);
}
