/* The columnwise Hadamard transform. */
#include "calls.h"

static qc_call with_both_globals(const qc_recipe *recipe, const qc_tensor *x) {
    qc_call call = quantize_call(recipe, x);
    if (recipe->direction == QC_BOTH_DIRECTIONS)
        call.out_global_scale_columnwise = new_tensor("f32", 1, 1);
    return call;
}

/* The transform of 16 rows as a GEMM on Hopper's tensor core. */
static const qc_tensor *by_gemm(const qc_tensor *x) {
    qc_tensor *weights = new_tensor("bf16", QC_HADAMARD_LENGTH, QC_HADAMARD_LENGTH);
    for (int j = 0; j < QC_HADAMARD_LENGTH; j++)
        for (int i = 0; i < QC_HADAMARD_LENGTH; i++)
            set_value(weights, j, i, qc_hadamard_weight(i, j));
    return run(gemm_call(weights, transposed(x), "bf16")).out_d;
}

/* With one element to a block, an f32 scale shows every bit of that element's magnitude. */
START_TEST(the_sums_are_those_of_a_tensor_core) {
    qc_recipe *recipe = recipe_named("aiter-token");
    recipe->block_cols = 1;
    recipe->limit = 1;
    recipe->direction = QC_COLUMNWISE;
    const qc_tensor *x = randomized(new_tensor("bf16", QC_HADAMARD_LENGTH, 1500), (spread)_i);
    qc_call plain = quantized(recipe, by_gemm(x));
    recipe->hadamard = 1;
    expect_same_outputs(quantized(recipe, x), plain, "the scalar code");
    expect_same_outputs(run_fast(quantize_call(recipe, x), qc_best_isa()), plain, "the fast path");
}
END_TEST

START_TEST(each_direction_has_its_own_global_scale) {
    qc_recipe *recipe = recipe_named("te-nvfp4-rht");
    const qc_tensor *x = randomized(new_tensor("bf16", QC_HADAMARD_LENGTH, 40), MODERATE);
    qc_call both = run(with_both_globals(recipe, x));
    qc_recipe *plain = recipe_named("te-nvfp4");
    expect_same_outputs(both, quantized(plain, x), "rowwise");
    plain->direction = QC_COLUMNWISE;
    qc_call columnwise = quantized(plain, by_gemm(x));
    expect_same(both.out_q_columnwise, columnwise.out_q, "the codes");
    expect_same(both.out_scale_columnwise, columnwise.out_scale, "the scales");
    expect_same(both.out_global_scale_columnwise, columnwise.out_global_scale, "the global scale");
}
END_TEST

START_TEST(the_fast_path_gives_the_same_bits) {
    static const char *const types[] = {"f32", "bf16", "f16"};
    static const int shapes[][2] = {{0, 5}, {5, 0}, {17, 131}, {32, 33}, {3, 260}};
    qc_recipe *recipe = recipe_named("te-nvfp4-rht");
    for (int trial = 0; trial < 30; trial++) {
        recipe->direction = trial % 2 ? QC_COLUMNWISE : QC_BOTH_DIRECTIONS;
        qc_tensor *x = new_strided(types[trial % 3], shapes[trial % 5][0], shapes[trial % 5][1], 4);
        qc_call call = run(with_both_globals(recipe, randomized(x, (spread)random_below(ANY_CODE + 1))));
        for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++)
            expect_same_outputs(run_fast(with_new_outputs(call), isa), call, printed("trial %d", trial));
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_sums_are_those_of_a_tensor_core, 0, ANY_CODE + 1);
    tcase_add_test(tests, each_direction_has_its_own_global_scale);
    tcase_add_test(tests, the_fast_path_gives_the_same_bits);
}
