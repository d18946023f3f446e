/* Cases of INT4 weights, the newer kinds of FP4, the approximate instructions, and the keys for storage. */
#include "checkpoints.h"

#define VECTORS FIXTURES "/vectors/"

static const struct {
    const char *file, *id, *output;
    int flipped; /* a bit of the first byte */
} captures[] = {
    {"weights/ct-int4", "quantize:recipe=ct-int4", "out.q", 8},
    {"weights/ct-int4-asym", "quantize:recipe=ct-int4-asym", "out.zero_point", 1},
    {"weights/gptq", "dequantize:recipe=gptq", "out.x", 1},
    {"weights/awq", "dequantize:recipe=awq", "out.x", 1},
    {"weights/deepgemm-fp4", "quantize:recipe=deepgemm-fp4", "out.q", 8},
    {"weights/te-nvfp4-4over6", "quantize:recipe=te-nvfp4-4over6", "out.scale", 1},
    {"weights/te-nvfp4-rht", "quantize:recipe=te-nvfp4-rht", "out.q_columnwise", 8},
    {"approximate/div.full", "approximate:instruction=div.full", "out.x", 1},
};

static checkpoint capture(const char *file) {
    return load_file(printed(VECTORS "%s.safetensors", file));
}

START_TEST(one_changed_bit_fails_a_capture) {
    checkpoint c = capture(captures[_i].file);
    const named_tensor *output = ending_in(&c, captures[_i].output);
    ((uint8_t *)output->data)[output->bytes / 8 * 4] ^= (uint8_t)captures[_i].flipped;
    save("changed.safetensors", &c);
    outcome ran = expect_exit(1, printed("quantcheck check --case %s changed.safetensors", captures[_i].id));
    expect_text(ran.out, printed("%s: 1 of ", captures[_i].output));
}
END_TEST

START_TEST(a_capture_that_names_no_recipe_is_recognised) {
    const char *id = captures[_i].id;
    outcome ran = expect_exit(0, printed("quantcheck explain --case %.*s '" VECTORS "%s.safetensors'",
                                         (int)strcspn(id, ":"), id, captures[_i].file));
    expect_text(ran.out, strchr(id, ':') + 1);
}
END_TEST

START_TEST(exports_are_read_back) {
    expect_exit(0, "quantcheck export 'quantize:recipe=ct-int4-asym,packing=|none|awq,shape=9x131' "
                   "'dequantize:recipe=gptq|awq|ct-int4-asym|te-nvfp4-row,out=f16,shape=9x131' "
                   "quantize:recipe=te-nvfp4-rht,shape=17x33 approximate:instruction=div.full,shape=3x5 --out e");
    expect_last_line(expect_exit(0, "quantcheck check --backend cpu e"), "9 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(a_files_scales_imply_the_group_of_gptq_and_awq) {
    operands set =
        solved(case_of(printed("dequantize:recipe=%s,block=1x32,out=f16,shape=16x96", _i ? "awq" : "gptq")));
    checkpoint c = {.count = set.count};
    for (size_t i = 0; i < set.count; i++)
        c.tensors[i] = describe_for_file(&set.items[i]);
    save("w.safetensors", &c);
    expect_text(expect_exit(0, printed("quantcheck check --verbose --case dequantize:recipe=%s w.safetensors",
                                       _i ? "awq" : "gptq"))
                    .out,
                "block=1x32,out=f16,shape=16x96");
}
END_TEST

START_TEST(operands_that_contradict_each_other_are_an_error) {
    checkpoint c = capture("weights/gptq");
    ending_in(&c, "zero_point")->shape = (qc_shape){2, {3, 2}};
    save("w.safetensors", &c);
    expect_usage_error("quantcheck check --case dequantize:recipe=gptq w.safetensors",
                       "'in.zero_point' is I32 [3,2], but the case needs i32 [2,3]");
    drop(&c, ending_in(&c, "zero_point"));
    save("w.safetensors", &c);
    expect_usage_error("quantcheck check --case dequantize:recipe=gptq w.safetensors",
                       "'in.zero_point' is missing");
    expect_usage_error("quantcheck check --case dequantize:recipe=awq '" VECTORS "weights/gptq.safetensors'",
                       "'in.q' is I32 [32,24]");
}
END_TEST

static const char *const refusals[][2] = {
    {"quantize:recipe=awq", "can only be dequantized"},
    {"quantize:recipe=mx,packing=awq", "needs a formula with int4 or uint4 codes"},
    {"quantize:recipe=ct-int4,layout=128x4", "takes no layout"},
    {"dequantize:recipe=gptq,rounding=up", "nor packed"},
    {"quantize:recipe=nvfp4,hadamard=1", "direction=columnwise or both"},
    {"quantize:recipe=mx,range=full", "needs int8 or int4 elements"},
    {"quantize:recipe=deepgemm-fp8,scale_type=e8m0", "needs pow2=1"},
    {"quantize:recipe=tensor,zero_amax=hold", "needs delayed scaling"},
    {"approximate:pattern=bits", "needs an instruction"},
};

START_TEST(a_key_that_cannot_apply_is_an_error) {
    test_case c;
    qc_error error;
    ck_assert(!case_from_id(printed("%s,shape=8x128", refusals[_i][0]), &c, &error));
    expect_text(error.message, refusals[_i][1]);
}
END_TEST

START_TEST(the_storage_keys_reach_the_recipe) {
    operands packed =
        solved(case_of("quantize:recipe=deepgemm-fp8,pow2=1,scale_type=e8m0,layout=deepgemm-packed,shape=4x512"));
    ck_assert_str_eq(tensor_of(&packed, "out.scale")->type, "e8m0");
    operands fnuz = solved(case_of("quantize:recipe=aiter-nvfp4,scale_type=e4m3fnuz,shape=4x32"));
    ck_assert_str_eq(tensor_of(&fnuz, "out.scale")->type, "e4m3fnuz");
    ck_assert(case_of("quantize:recipe=mx,element=int8,range=full,shape=4x32")->recipe.full_range);
    ck_assert(case_of("quantize:recipe=delayed,zero_amax=hold,shape=4x32")->recipe.hold_at_zero);
}
END_TEST

START_TEST(gptqs_offset_is_named_where_a_kernel_leaves_it_out) {
    test_case *c = case_of("dequantize:recipe=gptq,out=f16,shape=16x256");
    operands set = solved(c);
    const qc_tensor *zero_points = tensor_of(&set, "in.zero_point");
    qc_call call = bind_call(c, &set);
    memset(zero_points->data, 0x66, (size_t)(zero_points->rows * zero_points->stride));
    ck_assert_int_eq(qc_run(&call, NULL), QC_OK);
    memset(zero_points->data, 0x77, (size_t)(zero_points->rows * zero_points->stride));
    checkpoint file = {.count = set.count};
    for (size_t i = 0; i < set.count; i++)
        file.tensors[i] = describe_for_file(&set.items[i]);
    save("w.safetensors", &file);
    expect_text(expect_exit(1, "quantcheck explain --case dequantize:recipe=gptq w.safetensors").out,
                "  zero-point: in.zero_point was read with each value stored plus 1");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, one_changed_bit_fails_a_capture, captures);
    tcase_add_loop_test(tests, a_capture_that_names_no_recipe_is_recognised, 1, 3);
    tcase_add_test(tests, exports_are_read_back);
    tcase_add_loop_test(tests, a_files_scales_imply_the_group_of_gptq_and_awq, 0, 2);
    tcase_add_test(tests, operands_that_contradict_each_other_are_an_error);
    add_table_test(tests, a_key_that_cannot_apply_is_an_error, refusals);
    tcase_add_test(tests, the_storage_keys_reach_the_recipe);
    tcase_add_test(tests, gptqs_offset_is_named_where_a_kernel_leaves_it_out);
}
