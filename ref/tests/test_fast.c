/* ref/fast against the scalar code, on each instruction set that this processor has. */
#include <omp.h>
#include <quantcheck/traits.h>

#include "calls.h"
#include "model.h"
#include "variants.h"

static const char *const wide_types[] = {"f32", "bf16", "f16"};
static const int heights[] = {0, 1, 2, 15, 16, 17, 33, 129};
static const int widths[] = {0, 1, 15, 16, 17, 31, 32, 33, 64, 127, 128, 129, 257};

static const char *describe(qc_call call) {
    const qc_recipe *r = call.recipe;
    return printed(
        "%s by %s, element %s, rounding %d, overflow %d, nan %d, block %dx%d, orders %d and %d, pow2 %d, "
        "rule %d, global %d, direction %d, layout %s",
        call.op, r->name ? r->name : "no recipe", r->element, r->rounding, r->overflow, r->nan, (int)r->block_rows,
        (int)r->block_cols, r->scale_order, r->element_order, r->pow2, r->rule, r->global, r->direction,
        r->layout ? r->layout : "none");
}

static void expect_fast(qc_call call, int most_threads, int trial) {
    run(call);
    for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++)
        for (int threads = 1; threads <= most_threads; threads += threads < 3 ? 1 : 4) {
            omp_set_num_threads(threads);
            expect_same_outputs(
                run_fast(with_new_outputs(call), isa), call,
                printed("trial %d, %s, %s, %d threads", trial, describe(call), qc_isa_name(isa), threads));
        }
}

static qc_call with_random_scales(qc_call call, spread how) {
    if (call.in_global_scale)
        call.in_global_scale = ROW(fabsf(value_at(randomized(ROW(0), how), 0, 0)));
    if (call.in_global_divisor)
        call.in_global_divisor = ROW(fabsf(value_at(randomized(ROW(0), how), 0, 0)));
    if (call.recipe->method == QC_METHOD_GIVEN)
        call.in_scale = randomized(new_tensor("f32", call.in_scale->rows, call.in_scale->cols), how);
    return call;
}

static void try_every_op(const qc_recipe *recipe, int rows, int cols, int threads, int trial) {
    spread how = (spread)random_below(ANY_CODE + 1);
    int64_t gap = sometimes() ? 12 : 0;
    qc_tensor *x = randomized(new_strided(PICK(wide_types), rows, cols, gap), how);
    qc_call call = with_random_scales(quantize_call(recipe, x), how);
    call.out_q = new_strided(recipe->element, rows, cols, gap / 4);
    expect_fast(call, threads, trial);

    if (recipe->direction != QC_BOTH_DIRECTIONS) {
        qc_call back = dequantize_call(call, PICK(wide_types));
        if (sometimes()) {
            back.in_q = randomized(new_tensor(recipe->element, rows, cols), ANY_CODE);
            back.in_scale =
                randomized(new_tensor(back.in_scale->type, back.in_scale->rows, back.in_scale->cols), ANY_CODE);
        }
        expect_fast(back, threads, trial);
    }
    if (recipe->method == QC_METHOD_GIVEN || recipe->method == QC_METHOD_DELAYED)
        return;
    if (!gap)
        expect_fast(with_random_scales(scale_call(recipe, x), how), threads, trial);
    qc_tensor *q = randomized(new_strided(models[random_below(4)].name, rows, cols, gap), how);
    qc_tensor *scale = randomized(new_tensor("f32", rows, (cols + 127) / 128), how);
    expect_fast(with_random_scales(transcode_call(recipe, q, scale), how), threads, trial);
}

START_TEST(recipes_with_random_overrides) {
    /* Each recipe gets its own stretch of the random sequence. */
    for (int i = 0; i < _i; i++)
        random_bits();
    for (int trial = 0; trial < 60; trial++) {
        int rows = PICK(heights);
        try_every_op(trial < 10 ? recipe_number(_i) : random_variant(_i), rows, PICK(widths), 1, trial);
    }
}
END_TEST

static const struct {
    const char *name;
    int rows, cols, block_rows;
    qc_direction direction;
} large[] = {
    {"mx", 131, 2080},       {"mx", 131, 2049, 0, QC_COLUMNWISE},
    {"nvfp4", 67, 4113, 16}, {"nvfp4", 2100, 129, 0, QC_BOTH_DIRECTIONS},
    {"token", 4, 70001},     {"token", 4099, 67, 0, QC_COLUMNWISE},
    {"tensor", 1, 270001},   {"block", 130, 2100, 128},
    {"delayed", 130, 2100},  {"static", 130, 2100},
};

START_TEST(large_tensors_on_any_number_of_threads) {
    qc_recipe *recipe = recipe_named(large[_i].name);
    recipe->direction = large[_i].direction;
    if (large[_i].block_rows)
        recipe->block_rows = large[_i].block_rows;
    if (recipe->method == QC_METHOD_DELAYED)
        recipe->steps = 5;
    try_every_op(recipe, large[_i].rows, large[_i].cols, 7, _i);
}
END_TEST

START_TEST(casts) {
    for (int trial = 0; trial < 200; trial++) {
        const char *element = sometimes() ? "e8m0" : PICK(models).name;
        qc_recipe *recipe = cast_recipe(element, (qc_rounding)random_below(QC_ROUND_C_CAST + 1), 0);
        int rows = trial < 3 ? 130 : PICK(heights);
        int cols = trial < 3 ? 2101 : PICK(widths);
        qc_tensor *x = new_strided(wide_types[trial % 3], rows, cols, sometimes() ? 4 : 0);
        qc_call call = cast_call(recipe, randomized(x, trial % 2 ? ANY_VALUE : ANY_CODE));
        call.out_q = new_strided(element, rows, cols, sometimes());
        expect_fast(call, trial < 3 ? 7 : 1, trial);
    }
}
END_TEST

START_TEST(swizzles) {
    for (int trial = 0; trial < 100; trial++) {
        qc_recipe *recipe = recipe_named("mx");
        recipe->layout = random_layout();
        recipe->direction = (qc_direction)random_below(2);
        int64_t batches = 1 + random_below(3);
        int rows = trial < 4 ? 1100 : PICK(heights);
        qc_tensor *scale = new_tensor(sometimes() ? "f32" : "u8", batches * rows, trial < 4 ? 250 : PICK(widths));
        qc_call call = swizzle_call(recipe, randomized(scale, ANY_CODE), batches);
        expect_fast(call, trial < 4 ? 3 : 1, trial);
        expect_fast(unswizzle_call(call), trial < 4 ? 3 : 1, trial);
    }
}
END_TEST

START_TEST(an_instruction_set_that_is_missing_is_unsupported) {
    qc_call call = quantize_call(recipe_named("mx"), ROW(1));
    ck_assert_int_eq(qc_fast_run(&call, qc_best_isa() + 1, NULL), QC_UNSUPPORTED);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, recipes_with_random_overrides, 0, recipe_count());
    add_table_test(tests, large_tensors_on_any_number_of_threads, large);
    tcase_add_test(tests, casts);
    tcase_add_test(tests, swizzles);
    tcase_add_test(tests, an_instruction_set_that_is_missing_is_unsupported);
}
