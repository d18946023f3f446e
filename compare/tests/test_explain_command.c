/* `explain` on files: the known example of each class, real dumps, and bytes that nothing explains. */
#include "explain/blocks.h"
#include "files/vector.h"
#include "support.h"

static const char *const classes[] = {
    "scale-use", "padding",         "scale-rule",   "index-overflow", "layout",   "ragged",
    "special",   "subnormal",       "rounding",     "fnuz",           "race",     "empty-group",
    "overflow",  "operation-order", "accumulation", "nibble-order",   "epilogue", "out-of-bounds"};

/* NULL for no class at all. */
static void expect_only_class(const char *out, const char *class_name) {
    for (int i = 0; i < LENGTH(classes); i++)
        EXPECT((strstr(out, classes[i]) != NULL) == same(classes[i], class_name), "'%s' in:\n%s", classes[i], out);
}

/* Writes "in.x=3F80*32 0" as a hex file, and returns the argument for it. */
static const char *write_hex(const char *tensor) {
    strings sides = split(tensor, '=');
    strings words = split(sides.items[1], ' ');
    text hex = {0};
    for (size_t i = 0; i < words.count; i++) {
        const char *star = strchrnul(words.items[i], '*');
        for (long n = *star ? strtol(star + 1, NULL, 10) : 1; n > 0; n--)
            text_printf(&hex, "%.*s\n", (int)(star - words.items[i]), words.items[i]);
    }
    write_string(printed("%s.hex", sides.items[0]), text_chars(&hex));
    const char *argument = printed("%s=%s.hex", sides.items[0], sides.items[0]);
    text_free(&hex);
    strings_free(&words);
    strings_free(&sides);
    return argument;
}

/* The last tensor is given twice: right, and as the faulty kernel left it. */
static const struct {
    const char *class_name, *id, *tensors[5], *right, *wrong;
} examples[] = {
    {"scale-use",
     "dequantize:recipe=nvfp4,shape=1x1",
     {"in.q=7", "in.scale=7E", "in.global_divisor=45600000"},
     "out.x=3F400000",
     "out.x=45280000"},
    {"scale-use",
     "gemm:scaling=tensor,model=hopper,shape=1x1x16",
     {"in.a=38*16", "in.b=38*16", "in.scale_a=3F000000"},
     "out.d=4100",
     "out.d=4180"},
    {"padding",
     "quantize:recipe=nvfp4,layout=128x4,shape=1x16",
     {"in.x=3F80*16"},
     "out.scale=7E 0*511",
     "out.scale=7E 7F*511"},
    {"scale-rule",
     "quantize:recipe=mx,element=e2m1,rule=rceil,shape=3x1",
     {"in.x=40A0 40D0 40E0"},
     "out.scale=7F 80 80",
     "out.scale=7F 7F 80"},
    {"layout",
     "swizzle:layout=cdna4,shape=33x4",
     {"in.scale=0*128 1 0 0 0"},
     "out.scale=0*256 1 0*255",
     "out.scale=0*128 1 0*383"},
    {"ragged", "quantize:recipe=block,shape=1x300", {"in.x=3F80*300"}, "out.q=7E*300", "out.q=7E*256 0*44"},
    {"special",
     "quantize:recipe=mx,shape=1x64",
     {"in.x=3F80*5 7FC0 3F80*58"},
     "out.scale=FF 77",
     "out.scale=77 77"},
    {"subnormal",
     "dequantize:recipe=mx,shape=2x1",
     {"in.q=7E 7E", "in.scale=0 FF"},
     "out.x=04600000 7FFFFFFF",
     "out.x=0 7F800000"},
    {"rounding",
     "cast:element=e2m1,input=bf16,shape=7",
     {"in.x=3E80 3F40 3FA0 3FE0 4020 4060 40A0"},
     "out.q=0 2 2 4 4 6 6",
     "out.q=1 2 3 4 5 6 7"},
    {"fnuz",
     "dequantize:recipe=static,element=e4m3fnuz,shape=2",
     {"in.q=80 40", "in.scale=3F800000"},
     "out.x=7FFFFFFF 3F800000",
     "out.x=80000000 40000000"},
    {"fnuz", "quantize:recipe=tensor,shape=1", {"in.x=43E0"}, "out.scale=3F800000", "out.scale=40000000"},
    {"empty-group",
     "grouped-gemm:a=bf16,model=hopper,group_k=1/0,shape=2x1x1",
     {"in.a=3F80 4000", "in.b=3F80", "in.groups=2 1 1 2 1 0"},
     "out.d=3F80 4000 0 0",
     "out.d=3F80 4000 A5A5 A5A5"},
    {"overflow", "cast:element=e4m3,shape=2", {"in.x=43E80000 43E88000"}, "out.q=7E 7E", "out.q=7E 7F"},
    {"operation-order",
     "quantize:recipe=token,shape=1x4",
     {"in.x=3F9C 3FD0 3F00 3E90"},
     "out.q=7B 7E 71 6A",
     "out.q=7A 7E 71 6A"},
    {"accumulation",
     "dot:model=hopper,shape=1x32",
     {"in.a=0*32", "in.b=0*32", "in.c=3F800200"},
     "out.d=3F800000",
     "out.d=3F800200"},
    {"nibble-order", "cast:element=e2m1,input=bf16,shape=2", {"in.x=3F00 40C0"}, "out.q=1 7", "out.q=7 1"},
    {"epilogue",
     "gemm:model=hopper,epilogue=bias-gelu,shape=1x1x1",
     {"in.a=0", "in.b=0", "in.bias=C040"},
     "out.d=BB6E",
     "out.d=BB85"},
};

START_TEST(the_known_example_of_a_class_passes_when_right_and_is_named_when_wrong) {
    const char *arguments = printed("--case %s", examples[_i].id);
    for (const char *const *tensor = examples[_i].tensors; *tensor; tensor++)
        arguments = printed("%s %s", arguments, write_hex(*tensor));
    expect_exit(0, printed("quantcheck check %s %s", arguments, write_hex(examples[_i].right)));
    const char *out =
        expect_exit(1, printed("quantcheck explain %s %s", arguments, write_hex(examples[_i].wrong))).out;
    expect_text(out, printed(" %s: ", examples[_i].class_name));
}
END_TEST

START_TEST(stuck_scales_are_described_and_get_no_class) {
    const char *out =
        expect_exit(1, "cd '" FIXTURES "/faulty' && quantcheck explain mxfp4-scale-stuck.safetensors").out;
    expect_text(out, "the elements match");
    expect_text(out, "the wrong scales all hold 127 (0x7F), where less was due");
    expect_only_class(out, NULL);
}
END_TEST

START_TEST(a_division_that_became_a_reciprocal_is_replayed) {
    const char *out =
        expect_exit(1, "cd '" FIXTURES "/faulty' && quantcheck explain token-scale-off.safetensors").out;
    expect_text(out, "operation-order: these bytes match scale_order=reciprocal, and the case says divide");
    expect_text(out, "14 of 31 scales");
    expect_text(out, "3 of 10323 elements");
    expect_only_class(out, "operation-order");
}
END_TEST

static const struct {
    const char *file, *line;
} causes[] = {
    {"amax-of-half-a-block", "scale-rule: the amax of `in.x` covers only the first half of each block\n"},
    {"empty-group-stale", "empty-group: all else is right, but the groups with k = 0 hold values unrelated"},
    {"float-log2", "scale-rule: these bytes match exp2(ceil(log2("},
    {"gemm-scale-in-bf16", "rounding: the values of in.scale_a were rounded to bf16"},
    {"global-scale-inverted",
     "scale-use: several changes give these bytes together: in.global_divisor is inverted"},
    {"half-rounds-up", "rounding: in out.q, the ties of `out.q` go toward +Inf"},
    {"last-rows-unwritten", "ragged: out.q is right up to row 15, and beyond that it holds the one code 0x00"},
    {"multiplier-in-f16",
     "rounding: in out.q, these bytes match `f16(1 / out.scale)`, and the recipe says `1 / out.scale`"},
    {"norm-not-rounded", "rounding: these bytes match `in.x * r * in.weight`, and the recipe says `T("},
    {"nvfp4-weights-subnormal-scale-lost", "subnormal: subnormal"},
    {"output-scale-ignored", "scale-use: in.scale_d was taken as 1"},
    {"tensor-scale-read-by-row", "scale-use: the outputs fit other scales than in.scale_a and in.scale_b"},
    {"round-up-misses-bits", "rounding: the rounding of `in.x` ignores the fraction bits 0x300000\n"},
    {"scales-raised-to-powers-of-two", "scale-use: the scales were raised to powers of two"},
    {"torchao-0.18-tiny-block", "subnormal: in out.q, these bytes match `max_nan(out.scale, 0x1p-126)`"},
    {"two-faults", "layout and nibble-order: "},
};

START_TEST(a_fault_of_another_kernel_is_named) {
    const char *command = printed("quantcheck explain '" FIXTURES "/causes/%s.safetensors'", causes[_i].file);
    expect_text(expect_exit(1, command).out, printed("\n  %s", causes[_i].line));
}
END_TEST

static void save(const test_case *c, const operands *set) {
    qc_error error;
    EXPECT(vector_save("v.safetensors", c, set, "a test", &error), "%s", error.message);
}

static const char *const noisy[] = {"cast:element=e4m3,shape=32x64",
                                    "quantize:recipe=mx,element=e2m1,shape=33x160",
                                    "quantize:recipe=token,shape=33x160",
                                    "dequantize:recipe=nvfp4,shape=32x64",
                                    "gemm:model=hopper,scaling=tensor,shape=16x32x256",
                                    "swizzle:layout=128x4,shape=128x8"};

START_TEST(flipped_bits_get_no_class_and_are_counted) {
    test_case *c = case_of(noisy[_i]);
    operands set = solved(c);
    const operand *output = set.items;
    while (!output->is_output)
        output++;
    for (int i = 0; i < 3; i++)
        put_code_at(output, 100 * i + 7, code_of(output, 100 * i + 7) ^ 4);
    save(c, &set);
    const char *out = expect_exit(1, "quantcheck explain v.safetensors").out;
    expect_text(out, "unexplained values: 3\n");
    expect_text(out, "each differs in bit 2 alone");
    expect_only_class(out, NULL);
}
END_TEST

START_TEST(a_gain_on_one_row_is_fitted) {
    test_case *c = case_of("gemm:model=hopper,scaling=tensor,shape=16x32x256");
    operands set = solved(c);
    const operand *d = find_operand(&set, "out.d");
    for (int i = 64; i < 96; i++)
        put_code_at(d, i, nearest_code(d->format, value_of(d, i) * 1.3F));
    save(c, &set);
    const char *out = expect_exit(1, "quantcheck explain v.safetensors").out;
    expect_text(out, "each wrong row");
    expect_only_class(out, "scale-use");
}
END_TEST

START_TEST(a_blank_edge_is_ragged_and_a_blank_row_elsewhere_is_not) {
    test_case *c = case_of("gemm:scaling=tensor,model=hopper,shape=34x32x64");
    operands set = solved(c);
    memset((char *)tensor_of(&set, "out.d")->data + (_i ? 2048 : 640), 0, 128);
    save(c, &set);
    expect_only_class(expect_exit(1, "quantcheck explain v.safetensors").out, _i ? "ragged" : NULL);
}
END_TEST

static const char *const scaled[] = {"quantize:recipe=mx,layout=128x4,shape=33x96",
                                     "quantize:recipe=token,shape=33x96"};

START_TEST(stored_scales_with_a_gain_are_fitted) {
    test_case *c = case_of(scaled[_i]);
    operands set = solved(c);
    const operand *scales = find_operand(&set, "out.scale");
    for (int64_t i = 0; i < element_count(scales); i++)
        if (code_of(scales, i))
            put_code_at(scales, i, nearest_code(scales->format, value_of(scales, i) * 4));
    save(c, &set);
    expect_text(expect_exit(1, "quantcheck explain v.safetensors").out, "scale-use: out.scale has a gain of 4 ");
}
END_TEST

START_TEST(two_faults_at_once_are_both_named) {
    test_case *c = case_of("quantize:recipe=mx,element=e2m1,rule=rceil,rounding=nearest-away,shape=64x256");
    operands set = solved(c);
    save(c, &set);
    const char *out = expect_exit(1, "quantcheck explain --case quantize:recipe=mx,element=e2m1 v.safetensors").out;
    expect_text(out, "scale-rule and rounding: ");
    expect_text(out, "rule=rceil");
    expect_text(out, "rounding=nearest-away");
}
END_TEST

static const char *const origins[] = {"recipe=te-nvfp4", "recipe=aiter-mxfp4",
                                      "recipe=torchao-mx,element=e5m2,rule=even",
                                      "recipe=deepgemm-fp8,block=128x128,pow2=1", "recipe=te-mxfp8,layout=128x4"};

START_TEST(a_file_with_no_recipe_lists_those_that_reproduce_it) {
    test_case *c = case_of(printed("quantize:%s,shape=130x256,pattern=wide", origins[_i]));
    operands set = solved(c);
    save(c, &set);
    const char *out = expect_exit(0, "quantcheck explain --case quantize v.safetensors").out;
    expect_text(out, printed("  quantize:%s\n", origins[_i]));
    ck_assert_int_eq(count_of(out, "recipe=token"), 0);
    expect_usage_error("quantcheck check --case quantize v.safetensors", "no recipe");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, the_known_example_of_a_class_passes_when_right_and_is_named_when_wrong, examples);
    tcase_add_test(tests, stuck_scales_are_described_and_get_no_class);
    tcase_add_test(tests, a_division_that_became_a_reciprocal_is_replayed);
    add_table_test(tests, a_fault_of_another_kernel_is_named, causes);
    add_table_test(tests, flipped_bits_get_no_class_and_are_counted, noisy);
    tcase_add_test(tests, a_gain_on_one_row_is_fitted);
    tcase_add_loop_test(tests, a_blank_edge_is_ragged_and_a_blank_row_elsewhere_is_not, 0, 2);
    add_table_test(tests, stored_scales_with_a_gain_are_fitted, scaled);
    tcase_add_test(tests, two_faults_at_once_are_both_named);
    add_table_test(tests, a_file_with_no_recipe_lists_those_that_reproduce_it, origins);
}
