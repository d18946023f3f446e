/* `explain` on regions that were never written, and on the scales that a GEMM really used. */
#include "explaining.h"

static const struct {
    const char *id;
    int64_t rows[2], cols[2];
    bool stale;
    const char *classes, *words;
} regions[] = {
    {"quantize:recipe=token,shape=37x96", {32, 37}, {0, 96}, true, "ragged", "right up to row 31"},
    {"quantize:recipe=token,shape=16x200", {0, 16}, {192, 200}, false, "ragged", "right up to column 191"},
    {"gemm:scaling=tensor,model=hopper,shape=20x72x32", {0, 20}, {64, 72}, true, "ragged", "stale"},
    {"gemm:scaling=tensor,model=hopper,shape=20x72x32",
     {8, 16},
     {16, 48},
     true,
     "",
     "rows 8..15 of columns 16..47 hold values unrelated"},
    {"quantize:recipe=token,shape=37x96",
     {3, 5},
     {0, 96},
     false,
     "",
     "rows 3..4 of columns 0..95 hold the one code 0x00"},
};

START_TEST(an_unwritten_region_is_described_and_at_an_edge_it_is_ragged) {
    const test_case *c = case_of(regions[_i].id);
    operands set = solved(c);
    const operand *output = main_output(&set);
    for (int64_t row = regions[_i].rows[0]; row < regions[_i].rows[1]; row++)
        for (int64_t col = regions[_i].cols[0]; col < regions[_i].cols[1]; col++)
            put_code_at(
                output, row * output->tensor.cols + col,
                regions[_i].stale ? nearest_code(output->format, (float)(random_below(801) - 400) / 7 + 0.01F) : 0);
    const qc_explanation *found = explained(c, &set);
    expect_classes(found, regions[_i].classes);
    const char *said = printed("%s", found->cause ? found->cause : "");
    for (size_t i = 0; i < found->where.count; i++)
        said = printed("%s\n%s", said, found->where.items[i]);
    expect_text(said, regions[_i].words);
}
END_TEST

static const struct {
    const char *id, *scales;
    int first, step; /* of the scales that are wrong */
    float gain;
    const char *classes, *words;
} misread[] = {
    {"gemm:scaling=block128,model=hopper,shape=4x32x512", "in.scale_a", 6, 1000, 1.5F, "scale-use",
     "in 1 of 16 places: at row 1, block 2 of K, about 1.5 times"},
    {"gemm:scaling=block128,model=exact,shape=4x256x512", "in.scale_b", 1, 3, 0.7F, "scale-use",
     "than in.scale_b in 3 of 8 places"},
    {"gemm:scaling=mx,model=exact,shape=16x16x128", "in.scale_b", 0, 7, 4, "scale-use", "about 4 times"},
    {"gemm:scaling=block128,model=exact,epilogue=bias,out=f32,shape=4x32x512", "in.scale_a", 3, 5, 3, "scale-use",
     "than in.scale_a"},
    {"gemm:scaling=nvfp4-weights,model=exact,shape=16x8x64", "in.scale_b", 5, 9, 2, "scale-use", "about 2 times"},
    {"gemm:scaling=block128,model=hopper,shape=4x32x512", "in.scale_a", 1, 4, 0, "", "about "},
};

START_TEST(the_scales_that_a_gemm_used_are_fitted) {
    const test_case *c = case_of(misread[_i].id);
    operands right = solved(c);
    operands used = copy_of(&right);
    const operand *scales = find_operand(&used, misread[_i].scales);
    for (int64_t i = misread[_i].first; i < element_count(scales); i += misread[_i].step)
        put_code_at(scales, i, nearest_code(scales->format, value_of(scales, i) * misread[_i].gain));
    ck_assert(compute_reference(c, &used));
    memcpy(main_output(&right)->tensor.data, main_output(&used)->tensor.data,
           (size_t)operand_bytes(main_output(&used)));
    const qc_explanation *found = explained(c, &right);
    expect_classes(found, misread[_i].classes);
    expect_text(found->cause, misread[_i].words);
}
END_TEST

START_TEST(a_product_of_scales_that_is_held_in_bf16_is_replayed) {
    const test_case *c = case_of("gemm:scaling=row,model=exact,promote=0,out=f32,shape=8x16x64");
    operands right = solved(c);
    operands unscaled = copy_of(&right);
    const char *const names[] = {"in.scale_a", "in.scale_b"};
    for (int side = 0; side < 2; side++)
        for (int64_t i = 0; i < element_count(find_operand(&right, names[side])); i++)
            put_code_at(find_operand(&unscaled, names[side]), i, bits_of(1));
    ck_assert(compute_reference(c, &unscaled));
    for (int i = 0; i < 8 * 16; i++) {
        float both =
            value_of(find_operand(&right, names[0]), i / 16) * value_of(find_operand(&right, names[1]), i % 16);
        put_code_at(main_output(&right), i,
                    bits_of(value_of(main_output(&unscaled), i) * rounded_to(qc_format_find("bf16"), both)));
    }
    expect_text(explained(c, &right)->cause, "the product of the two scales was rounded to bf16");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, the_scales_that_a_gemm_used_are_fitted, misread);
    tcase_add_test(tests, a_product_of_scales_that_is_held_in_bf16_is_replayed);
    add_table_test(tests, an_unwritten_region_is_described_and_at_an_edge_it_is_ragged, regions);
}
