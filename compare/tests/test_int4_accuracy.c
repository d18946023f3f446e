/* `accuracy` on INT4 checkpoints, and with the recipes that are formulas or have a transform. */
#include <math.h>

#include "checkpoints.h"

#define WEIGHTS FIXTURES "/vectors/weights/"

static double number_of(const char *name) {
    return strtod(result_field("out", 1, name), NULL);
}

static const struct {
    const char *file, *recipe;
    double bits;
} written[] = {{"compressed-int4", "ct-int4", 4.125}, {"compressed-int4-asym", "ct-int4-asym block=1x32", 4.625}};

/* The library decodes to bf16, and `accuracy` to f32. */
START_TEST(a_checkpoint_of_compressed_tensors_has_its_error_and_its_recipe) {
    outcome ran = expect_exit(0, printed(ACCURACY "'%s%s.safetensors'%s", CHECKPOINTS, written[_i].file, ORIGINAL));
    expect_last_line(ran, "1 passed, 0 failed, 0 skipped");
    ck_assert_double_eq_tol(number_of("sqnr_db"), load(written[_i].file).sqnr, 0.02);
    ck_assert_double_eq(number_of("bits"), written[_i].bits);
    ck_assert_str_eq(result_field("out", 1, "reproduced_by"), printed("[\"%s\"]", written[_i].recipe));

    checkpoint c = load(written[_i].file);
    ((uint8_t *)ending_in(&c, "packed")->data)[777] ^= 0x10;
    save("changed.safetensors", &c);
    expect_exit(0, ACCURACY "changed.safetensors" ORIGINAL);
    ck_assert_double_eq(number_of("differing_codes"), 1);
}
END_TEST

START_TEST(faults_in_compressed_tensors_are_named) {
    checkpoint c = load("compressed-int4-asym");
    ((uint16_t *)ending_in(&c, "_scale")->data)[5] = 0x7FC0;
    expect_fault(&c, "1 NaN scale in layer.weight_scale, the first at [1,1]");
    ending_in(&c, "zero_point")->shape = (qc_shape){2, {4, 16}};
    expect_fault(&c, "misshapen zero point: layer.weight_zero_point is I32 4x16, where the weight needs I32 16x4");
    ((int64_t *)ending_in(&c, "_shape")->data)[0] = 127;
    expect_fault(&c, "misshapen weight");
    drop(&c, ending_in(&c, "_scale"));
    expect_fault(&c, "missing scale");

    ((int64_t *)ending_in(&c, "_shape")->data)[1] = 64;
    save("int8.safetensors", &c);
    expect_text(expect_exit(2, ACCURACY "int8.safetensors").out, "an integer format other than INT4");
}
END_TEST

/* The capture's inputs under a checkpoint's names. Its output, which the library rounded, serves as the original.
 */
static checkpoint from_capture(const char *name) {
    checkpoint c = load_file(printed(WEIGHTS "%s.safetensors", name));
    ending_in(&c, "out.x")->name = "layer.weight";
    save("original.safetensors", &(checkpoint){{*ending_in(&c, "layer.weight")}, 1});
    drop(&c, ending_in(&c, "layer.weight"));
    ending_in(&c, "in.q")->name = "layer.qweight";
    ending_in(&c, "in.zero_point")->name = "layer.qzeros";
    ending_in(&c, "in.scale")->name = "layer.scales";
    return c;
}

static void expect_nearly_lossless(const checkpoint *c, const char *family) {
    save("m.safetensors", c);
    expect_last_line(expect_exit(0, ACCURACY "m.safetensors --original original.safetensors"),
                     "1 passed, 0 failed, 0 skipped");
    ck_assert_str_eq(result_field("out", 1, "family"), family);
    ck_assert_double_gt(number_of("sqnr_db"), 50);
    ck_assert_double_eq(number_of("codes_not_nearest"), 0);
}

START_TEST(gptq_and_awq_are_told_apart_and_decoded) {
    checkpoint c = from_capture(_i ? "awq" : "gptq");
    expect_nearly_lossless(&c, _i ? "AWQ INT4" : "GPTQ INT4");
    drop(&c, ending_in(&c, "qzeros"));
    expect_fault(&c, "missing zero point: there is no layer.qzeros");
}
END_TEST

static void swap_halves(const named_tensor *tensor) {
    uint8_t *bytes = (uint8_t *)tensor->data;
    for (int64_t i = 0; i < tensor->bytes / 2; i++) {
        uint8_t first = bytes[i];
        bytes[i] = bytes[i + tensor->bytes / 2];
        bytes[i + tensor->bytes / 2] = first;
    }
}

START_TEST(g_idx_says_which_group_a_column_is_in) {
    checkpoint c = from_capture("gptq");
    swap_halves(ending_in(&c, "scales"));
    swap_halves(ending_in(&c, "qzeros"));
    int32_t groups[256];
    for (int i = 0; i < LENGTH(groups); i++)
        groups[i] = i < 128;
    c.tensors[c.count++] = (named_tensor){"layer.g_idx", "I32", {1, {256}}, groups, sizeof groups};
    expect_nearly_lossless(&c, "GPTQ INT4");
    groups[9] = 2;
    expect_fault(&c, "layer.g_idx puts column 9 in group 2, and there are 2");
}
END_TEST

static double sqnr_of(const qc_tensor *x, const qc_tensor *restored, bool transformed) {
    double signal = 0;
    double noise = 0;
    const float *y = restored->data;
    for (int64_t row = 0; row < x->rows; row++)
        for (int64_t col = 0; col < x->cols; col++) {
            double value = qc_decode(qc_format_find("bf16"), qc_load(x, qc_format_find("bf16"), row, col));
            double back = transformed ? 0 : y[row * x->cols + col];
            for (int j = 0; transformed && j < QC_HADAMARD_LENGTH; j++)
                back += qc_hadamard_weight((int)(row % 16), j) * y[(row - row % 16 + j) * x->cols + col];
            signal += value * value;
            noise += (back - value) * (back - value);
        }
    return 10 * log10(signal / noise);
}

static const struct {
    const char *recipe, *keys;
    double bits;
} measured[] = {{"ct-int4-asym", "", 4 + 20.0 / 128},
                {"te-nvfp4-row", "", 4.5 + 32.0 / 8320},
                {"te-nvfp4-4over6", "", 4.5 + 32.0 / (32 * 8320)},
                {"te-nvfp4-rht", ",direction=columnwise", 4.5 + 32.0 / (32 * 8320)}};

/* The matrix takes several tiles each way. */
START_TEST(tiles_give_the_error_of_quantizing_the_whole_matrix) {
    test_case *c = case_of(
        printed("quantize:recipe=%s%s,shape=32x8320,pattern=heavy", measured[_i].recipe, measured[_i].keys));
    operands set = solved(c);
    const qc_tensor *x = tensor_of(&set, "in.x");
    qc_tensor restored =
        qc_dense_tensor(qc_format_find("f32"), scratch((size_t)(4 * x->rows * x->cols)), x->rows, x->cols);
    qc_call forth = bind_call(c, &set);
    qc_call back = {sizeof back,
                    "dequantize",
                    forth.recipe,
                    .in_q = forth.out_q,
                    .in_scale = forth.out_scale,
                    .in_global_scale = forth.out_global_scale,
                    .out_x = &restored,
                    .in_zero_point = forth.out_zero_point};
    ck_assert_int_eq(qc_run(&back, NULL), QC_OK);

    save("x.safetensors", &(checkpoint){{{"w", "BF16", {2, {x->rows, x->cols}}, x->data, x->rows * x->stride}}, 1});
    expect_exit(0, printed(ACCURACY "x.safetensors --accumulator none --recipe %s", measured[_i].recipe));
    json_t *errors = json_loads(result_field("out", 1, "errors"), 0, NULL);
    const json_t *entry = json_object_iter_value(json_object_iter(errors));
    ck_assert_double_eq_tol(get_number(entry, "sqnr_db"), sqnr_of(x, &restored, c->recipe.hadamard), 2e-4);
    ck_assert_double_eq_tol(get_number(entry, "bits"), measured[_i].bits, 1e-5);
    json_decref(errors);
}
END_TEST

START_TEST(a_formula_that_cannot_be_measured_is_refused) {
    expect_usage_error(ACCURACY "--recipe vllm-static-fp8", "needs operands that a tensor alone does not give");
    expect_usage_error(ACCURACY "--recipe gptq", "can only be dequantized");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_checkpoint_of_compressed_tensors_has_its_error_and_its_recipe, written);
    tcase_add_test(tests, faults_in_compressed_tensors_are_named);
    tcase_add_loop_test(tests, gptq_and_awq_are_told_apart_and_decoded, 0, 2);
    tcase_add_test(tests, g_idx_says_which_group_a_column_is_in);
    add_table_test(tests, tiles_give_the_error_of_quantizing_the_whole_matrix, measured);
    tcase_add_test(tests, a_formula_that_cannot_be_measured_is_refused);
}
