/* Quantized checkpoints: those that real tools wrote, and the same with a fault planted. */
#include "checkpoints.h"

static const struct {
    const char *file, *family, *scales, *recipe;
    double decoder_slack; /* compressed-tensors decodes NVFP4 to bf16 */
} families[] = {
    {"gpt-oss", "gpt-oss MXFP4", "_scales", "mxfp4 rule=rceil"},
    {"deepseek", "DeepSeek-V3 FP8", "weight_scale_inv", "fp8-block block=128x128"},
    {"modelopt-nvfp4", "ModelOpt NVFP4", "weight_scale", "nvfp4 global=given"},
    {"compressed-nvfp4", "compressed-tensors NVFP4", "weight_scale", "nvfp4 global=divisor", 0.02},
    {"compressed-mxfp4", "compressed-tensors MXFP4", "weight_scale", "mxfp4 rule=even"},
    {"compressed-mxfp8", "compressed-tensors MXFP8", "weight_scale", "mxfp8 rule=aiter"},
    {"compressed-fp8", "FP8 with float scales", "weight_scale", "fp8-block block=row"},
};

START_TEST(a_real_checkpoint_has_its_tools_error_and_a_recipe) {
    outcome ran =
        expect_exit(0, printed(ACCURACY "'%s%s.safetensors'%s", CHECKPOINTS, families[_i].file, ORIGINAL));
    expect_last_line(ran, "1 passed, 0 failed, 0 skipped");
    ck_assert_str_eq(result_field("out", 1, "family"), families[_i].family);
    ck_assert_double_eq_tol(strtod(result_field("out", 1, "sqnr_db"), NULL), load(families[_i].file).sqnr,
                            1e-4 + families[_i].decoder_slack);
    expect_text(result_field("out", 1, "reproduced_by"), printed("\"%s\"", families[_i].recipe));
    ck_assert_str_eq(result_field("out", 1, "codes_not_nearest"), "0");
    expect_text(read_file("out/checkpoint.csv").bytes, families[_i].family);
}
END_TEST

START_TEST(nan_missing_and_misshapen_scales_fail) {
    checkpoint c = load(families[_i].file);
    named_tensor *scales = ending_in(&c, families[_i].scales);
    size_t width = same(scales->dtype, "F32") ? 4 : 1;
    memset((char *)scales->data + scales->bytes - width, 0xFF, width);
    expect_fault(&c, "1 NaN scale in layer");

    scales->shape = (qc_shape){1, {3}};
    scales->bytes = 3 * (int64_t)width;
    scales->data = scratch(12);
    expect_fault(&c, "misshapen scale");

    drop(&c, scales);
    expect_fault(&c, "missing scale");
}
END_TEST

START_TEST(other_faults_are_named) {
    checkpoint c = load("deepseek");
    ((uint8_t *)ending_in(&c, "weight")->data)[130] = 0x7F;
    *(uint32_t *)ending_in(&c, "_inv")->data = 0x7F800000;
    expect_fault(&c, "1 Inf scale");
    expect_fault(&c, "1 NaN element in layer.weight, the first at [1,2]");

    c = load("compressed-nvfp4");
    *(float *)ending_in(&c, "global_scale")->data = 0;
    expect_fault(&c, "weight_global_scale is zero");

    c = load("modelopt-nvfp4");
    drop(&c, ending_in(&c, "scale_2"));
    expect_fault(&c, "there is no layer.weight_scale_2");

    c = load("compressed-mxfp4");
    drop(&c, ending_in(&c, "packed"));
    expect_fault(&c, "missing weight");
}
END_TEST

/* A weight of 256x192 codes of 1.0, as FP8 or as pairs of FP4. Each scale is 0.5. */
static const struct {
    const char *codes, *scale_name, *scale_type;
    qc_shape scale_shape;
    const char *recipe, *config; /* no recipe if the scales are misshapen */
} grids[] = {
    {"F8_E4M3", "l.weight_scale_inv", "F32", {0}, "block=tensor"},
    {"F8_E4M3", "l.weight_scale_inv", "U8", {2, {256, 6}}, "mxfp8"},
    {"F8_E4M3", "l.weight_scale_inv", "U8", {2, {2, 2}}, "block=128x128"},
    {"F8_E4M3", "l.weight_scale_inv", "F32", {2, {4, 3}}, "block=64x64"},
    {"F8_E4M3", "l.weight_scale_inv", "F32", {2, {256, 1}}, "block=row"},
    {"F8_E4M3", "l.scale", "F8_E8M0", {2, {2, 2}}, "block=128x128"},
    {"F8_E4M3", "l.qscale_weight", "F32", {2, {2, 2}}, "block=128x128"},
    {"I8", "l.scale", "F8_E8M0", {2, {256, 6}}, "mxfp4"},
    {"F8_E4M3", "l.weight_scale", "F32", {2, {4, 3}}, "block=64x64"},
    {"F8_E4M3", "l.weight_scale", "F32", {2, {256, 6}}, "block=1x32"},
    {"F8_E4M3", "l.weight_scale_inv", "F32", {2, {4, 2}}, "block=64x96", "{\"weight_block_size\":[64,96]}"},
    {"F8_E4M3",
     "l.weight_scale",
     "F32",
     {2, {256, 4}},
     "block=1x48",
     "{\"config_groups\":{\"g\":{\"weights\":{\"group_size\":48}}}}"},
    {"F8_E4M3", "l.weight_scale_inv", "F32", {2, {4, 2}}},
    {"F8_E4M3", "l.weight_scale_inv", "F32", {2, {3, 4}}},
    {"F8_E4M3", "l.scale", "F32", {2, {2, 1}}},
    {"F8_E4M3", "l.weight_scale_inv", "U8", {2, {256, 5}}},
};

static named_tensor filled(const char *name, const char *dtype, qc_shape shape, uint32_t code) {
    size_t width = same(dtype, "F32") ? 4 : 1;
    size_t count = shape.rank ? (size_t)(shape.dims[0] * shape.dims[1]) : 1;
    char *data = scratch(count * width);
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * width, &code, width);
    return (named_tensor){name, dtype, shape, data, (int64_t)(count * width)};
}

START_TEST(scales_of_each_name_type_and_grid_are_decoded_or_refused) {
    bool is_fp4 = same(grids[_i].codes, "I8");
    const uint32_t half = bits_of(0.5F);
    checkpoint c = {
        {filled("l.weight", grids[_i].codes, (qc_shape){2, {256, is_fp4 ? 96 : 192}}, is_fp4 ? 0x22 : 0x38),
         filled(grids[_i].scale_name, grids[_i].scale_type, grids[_i].scale_shape,
                same(grids[_i].scale_type, "F32") ? half : 126)},
        2};
    if (grids[_i].config)
        write_string("config.json", printed("{\"quantization_config\":%s}", grids[_i].config));
    if (!grids[_i].recipe) {
        expect_fault(&c, "misshapen scale");
        return;
    }
    save("m.safetensors", &c);
    save("o.safetensors", &(checkpoint){{filled("l.weight", "F32", (qc_shape){2, {256, 192}}, half)}, 1});
    expect_last_line(expect_exit(0, ACCURACY "m.safetensors --original o.safetensors"),
                     "1 passed, 0 failed, 0 skipped");
    ck_assert_str_eq(result_field("out", 1, "lossless"), "true");
    expect_text(result_field("out", 1, "closest"), grids[_i].recipe);
    memset((void *)c.tensors[1].data, 0xFF, (size_t)c.tensors[1].bytes);
    expect_fault(&c, "NaN scale");
}
END_TEST

START_TEST(a_norms_scale_is_a_tensor_of_its_own_and_a_lone_shard_is_noted) {
    qc_shape shape = {2, {1, 32}};
    save("model-00001-of-00002.safetensors",
         &(checkpoint){{filled("n.weight", "F32", shape, bits_of(1)), filled("n.scale", "F32", shape, bits_of(1))},
                       2});
    outcome ran = expect_exit(0, ACCURACY ". --recipe mxfp4");
    expect_last_line(ran, "2 passed, 0 failed, 0 skipped");
    expect_text(ran.out, "one of 2 shards, and only 1 of them was read");
    save("model-00002-of-00002.safetensors", &(checkpoint){{filled("b", "F32", shape, bits_of(1))}, 1});
    ck_assert(!strstr(expect_exit(0, ACCURACY ". --recipe mxfp4").out, "shards"));
}
END_TEST

START_TEST(one_changed_code_is_not_reproduced) {
    checkpoint c = load("compressed-mxfp4");
    ((uint8_t *)ending_in(&c, "packed")->data)[999] ^= 0x10;
    save("m.safetensors", &c);
    expect_text(expect_exit(0, ACCURACY "m.safetensors" ORIGINAL).out, "No recipe reproduces 1 of the 1");
    ck_assert_str_eq(result_field("out", 1, "closest"), "mxfp4 rule=even");
    ck_assert_str_eq(result_field("out", 1, "differing_codes"), "1");
    ck_assert_str_eq(result_field("out", 1, "differing_scales"), "0");
    ck_assert_str_eq(result_field("out", 1, "codes_not_nearest"), "1");
}
END_TEST

START_TEST(scales_may_lie_in_another_shard_and_the_original_be_transposed) {
    checkpoint c = load("gpt-oss");
    c.tensors[0].name = "layer.blocks";
    c.tensors[1].name = "layer.scales";
    save("1.safetensors", &(checkpoint){{c.tensors[0]}, 1});
    save("2.safetensors", &(checkpoint){{c.tensors[1]}, 1});
    checkpoint original = load("original");
    const float *straight = ending_in(&original, "weight")->data;
    float *turned = scratch((size_t)original.tensors[0].bytes);
    for (int i = 0; i < 128 * 128; i++)
        turned[i] = straight[i % 128 * 128 + i / 128];
    original.tensors[0] = (named_tensor){"layer", "F32", {3, {1, 128, 128}}, turned, original.tensors[0].bytes};
    save("original.safetensors", &original);
    expect_exit(0, ACCURACY "1.safetensors 2.safetensors --original original.safetensors");
    expect_text(result_field("out", 1, "reproduced_by"), "mxfp4 rule=rceil");
}
END_TEST

START_TEST(a_packed_integer_format_is_skipped) {
    write_raw_safetensors("m.safetensors",
                          "{'a.weight_packed':{'dtype':'I32','shape':[1,1],'data_offsets':[0,4]},"
                          "'a.weight_scale':{'dtype':'F32','shape':[1,1],'data_offsets':[4,8]}}",
                          "12345678", 8);
    outcome ran = expect_exit(2, ACCURACY "m.safetensors");
    expect_text(ran.out, "integer format");
    expect_last_line(ran, "0 passed, 0 failed, 1 skipped");
}
END_TEST

START_TEST(checkpoints_side_by_side_keep_their_own_scales) {
    expect_exit(0, ACCURACY "'" FIXTURES "/checkpoints' --recipe mxfp4");
    const char *table = read_file("out/checkpoint.csv").bytes;
    expect_text(line_after(table, "\ncompressed-fp8.safetensors:"), "FP8 with float scales");
    expect_text(line_after(table, "\ncompressed-mxfp4.safetensors:"), "compressed-tensors MXFP4");
    expect_text(line_after(table, "\ncompressed-mxfp8.safetensors:"), "compressed-tensors MXFP8");
    expect_text(line_after(table, "\ndeepseek.safetensors:"), "DeepSeek-V3 FP8");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_real_checkpoint_has_its_tools_error_and_a_recipe, families);
    add_table_test(tests, nan_missing_and_misshapen_scales_fail, families);
    tcase_add_test(tests, other_faults_are_named);
    add_table_test(tests, scales_of_each_name_type_and_grid_are_decoded_or_refused, grids);
    tcase_add_test(tests, a_norms_scale_is_a_tensor_of_its_own_and_a_lone_shard_is_noted);
    tcase_add_test(tests, one_changed_code_is_not_reproduced);
    tcase_add_test(tests, scales_may_lie_in_another_shard_and_the_original_be_transposed);
    tcase_add_test(tests, checkpoints_side_by_side_keep_their_own_scales);
    tcase_add_test(tests, a_packed_integer_format_is_skipped);
}
