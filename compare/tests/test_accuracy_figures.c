/* The figures of `accuracy`: by hand on a few values, and tile by tile against the scalar reference on the whole.
 */
#include <math.h>

#include "accuracy/error.h"
#include "accuracy/measure.h"
#include "support.h"

static const float *values;
static int64_t value_cols;

static float value_at(int64_t row, int64_t col) {
    return values[row * value_cols + col];
}

static json_t *measured(const float *data, int64_t rows, int64_t cols, const schemes *list) {
    values = data;
    value_cols = cols;
    matrix whole = {rows, cols, value_at};
    tiling grid;
    qc_error error;
    json_t *result = json_object();
    EXPECT(plan_tiles(&whole, list, &grid, &error) && survey_matrix(&grid, &error) &&
               measure_errors(&grid, list, result, &error),
           "%s", error.message);
    free_tiling(&grid);
    return result;
}

static schemes schemes_of(const char *words) {
    schemes list = {0};
    strings each = split(words, ';');
    qc_error error;
    for (size_t i = 0; i < each.count; i++)
        EXPECT(schemes_add(&list, each.items[i], &error), "%s", error.message);
    strings_free(&each);
    return list;
}

static const json_t *figures_of(const json_t *result, const char *recipe) {
    const json_t *figures = json_object_get(json_object_get(result, "errors"), recipe);
    EXPECT(figures, "%s was not measured", recipe);
    return figures;
}

START_TEST(every_figure_of_one_block) {
    /* The scale is 1: 7 clips to 6, -0.125 flushes, 2.25 rounds to 2, and 5.5 rounds up to 6 unclipped. */
    float block[32] = {7, -0.125F, 2.25F, 5.5F, 1};
    schemes list = schemes_of("mxfp4");
    json_t *result = measured(block, 1, 32, &list);
    const json_t *figures = figures_of(result, "mxfp4");
    double noise = 1 + 0.015625 + 0.0625 + 0.25;
    ck_assert_double_eq_tol(get_sqnr(figures), 10 * log10((49 + 0.015625 + 5.0625 + 30.25 + 1) / noise), 1e-12);
    ck_assert_double_eq(get_number(figures, "rmse"), sqrt(noise / 32));
    ck_assert_double_eq(get_number(figures, "max_error"), 1);
    ck_assert_double_eq(get_number(figures, "bias"), (-1 + 0.125 - 0.25 + 0.5) / 32);
    ck_assert_double_eq(get_number(figures, "clipped"), 1.0 / 32);
    ck_assert_double_eq(get_number(figures, "flushed"), 1.0 / 32);
    ck_assert_double_eq(get_number(figures, "bits"), 4.25);
    /* The RMS is 1.633, so the error of 1 lies between 2^-1 and 2^-0.5 of it. */
    double bins[HISTOGRAM_BINS] = {0};
    add_stored_histogram(figures, 32, bins);
    ck_assert_double_eq(bins[0], 28);
    ck_assert_double_eq(bins[HISTOGRAM_ONE - 2], 1);
    json_decref(result);
    schemes_free(&list);
}
END_TEST

START_TEST(bits_count_ragged_blocks_and_the_global_scale) {
    schemes list = schemes_of("nvfp4;fp8-block block=128x128;int8-token");
    ck_assert_double_eq(bits_per_element(&list.items[0].recipe, "f32", 2, 17), 4 + (4 * 8 + 32) / 34.0);
    ck_assert_double_eq(bits_per_element(&list.items[1].recipe, "f32", 129, 128), 8 + 64 / (129 * 128.0));
    ck_assert_double_eq(bits_per_element(&list.items[2].recipe, "f32", 5, 8), 12);
    schemes_free(&list);
}
END_TEST

START_TEST(an_amax_that_sets_the_scale_is_not_clipped) {
    float *data = scratch(1000 * sizeof *data);
    for (int i = 0; i < 1000; i++)
        data[i] = 1 + (float)random_below(1 << 20) * 0x1p-20F;
    schemes list = schemes_of("fp8-token");
    json_t *result = measured(data, 1000, 1, &list);
    ck_assert_double_eq(get_number(figures_of(result, "fp8-token"), "clipped"), 0);
    json_decref(result);
    schemes_free(&list);
}
END_TEST

START_TEST(extremes_give_words_and_never_nan) {
    schemes list = schemes_of("mxfp4;aiter-token");
    json_t *result = measured((float[]){0, 0, NAN, INFINITY}, 1, 4, &list);
    ck_assert_int_eq(get_integer(result, "nonfinite"), 2);
    ck_assert(get_sqnr(figures_of(result, "mxfp4")) == INFINITY);
    ck_assert(get_sqnr(figures_of(result, "aiter-token element=e4m3")) == -INFINITY);
    json_decref(result);
    /* The squares of both lie outside f32. */
    for (int exponent = -120; exponent <= 120; exponent += 240) {
        result = measured((float[]){ldexpf(7, exponent)}, 1, 1, &list);
        ck_assert_double_eq_tol(get_sqnr(figures_of(result, "mxfp4")), 10 * log10(49), 1e-12);
        json_decref(result);
    }
    schemes_free(&list);
}
END_TEST

static double noise_of_the_whole(const qc_recipe *recipe, float *data, int64_t rows, int64_t cols) {
    const qc_format *f32 = qc_format_find("f32");
    size_t count = (size_t)(rows * cols);
    float *restored = scratch(4 * count);
    qc_tensor x = qc_dense_tensor(f32, data, rows, cols);
    qc_tensor y = qc_dense_tensor(f32, restored, rows, cols);
    qc_tensor q = qc_dense_tensor(qc_format_find(recipe->element), scratch(count), rows, cols);
    qc_tensor scales = qc_scale_tensor(recipe, recipe->direction, rows, cols);
    scales.data = scratch((size_t)(scales.rows * scales.stride));
    qc_tensor global = qc_dense_tensor(f32, scratch(4), 1, 1);
    const qc_tensor *second = recipe->global ? &global : NULL;
    qc_call there = {sizeof there,
                     "quantize",
                     recipe,
                     .in_x = &x,
                     .out_q = &q,
                     .out_scale = &scales,
                     .out_global_scale = second};
    qc_call back = {sizeof back, "dequantize", recipe, .in_q = &q, .in_scale = &scales, .in_global_scale = second,
                    .out_x = &y};
    qc_error error;
    EXPECT(qc_run(&there, &error) == QC_OK && qc_run(&back, &error) == QC_OK, "%s", error.message);
    double noise = 0;
    for (size_t i = 0; i < count; i++)
        noise += pow((double)restored[i] - data[i], 2);
    return noise;
}

/* Cut across, down and both ways, with ragged edges. */
static const struct {
    int64_t rows, cols;
    const char *recipes;
} tiled[] = {
    {131, 1099,
     "nvfp4;nvfp4 block=16x16;fp8-tensor;int8-token;fp8-block block=128x128;int8-token direction=columnwise"},
    {701, 99, "nvfp4 block=|16x16;fp8-tensor;int8-token direction=|columnwise;mxfp4 direction=|columnwise"},
    {1, 70001, "nvfp4;fp8-token;te-current;torchao-nvfp4 global=dynamic;mxfp6-e2m3 block=1x48"},
    {9000, 1, "nvfp4;int8-tensor;mxint8"},
};

START_TEST(tiles_change_no_scale) {
    int64_t rows = tiled[_i].rows;
    int64_t cols = tiled[_i].cols;
    float *data = scratch((size_t)(rows * cols) * sizeof *data);
    for (int64_t i = 0; i < rows * cols; i++)
        data[i] = (float)(random_below(2001) - 1000) * (random_below(3000) ? 0.001F : 0.037F);
    schemes list = schemes_of(tiled[_i].recipes);
    json_t *result = measured(data, rows, cols, &list);
    for (size_t i = 0; i < list.count; i++) {
        double wanted = sqrt(noise_of_the_whole(&list.items[i].recipe, data, rows, cols) / (double)(rows * cols));
        double got = get_number(figures_of(result, list.items[i].name), "rmse");
        EXPECT(fabs(got / wanted - 1) < 1e-10, "%s: RMSE %.12g, not %.12g", list.items[i].name, got, wanted);
    }
    json_decref(result);
    schemes_free(&list);
}
END_TEST

START_TEST(a_name_gives_its_recipe_back) {
    schemes list = {0};
    qc_error error;
    EXPECT(schemes_add_defaults(&list, &error), "%s", error.message);
    ck_assert_uint_gt(list.count, 30);
    for (size_t i = 0; i < list.count; i++) {
        schemes again = schemes_of(list.items[i].name);
        ck_assert_uint_eq(again.count, 1);
        ck_assert_str_eq(again.items[0].keys, list.items[i].keys);
        schemes_free(&again);
    }
    schemes_free(&list);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_figure_of_one_block);
    tcase_add_test(tests, bits_count_ragged_blocks_and_the_global_scale);
    tcase_add_test(tests, an_amax_that_sets_the_scale_is_not_clipped);
    tcase_add_test(tests, extremes_give_words_and_never_nan);
    add_table_test(tests, tiles_change_no_scale, tiled);
    tcase_add_test(tests, a_name_gives_its_recipe_back);
}
