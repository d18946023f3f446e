/* `explain` on quantizers that follow another formula than their case's. The reference runs the faulty formula. */
#include <quantcheck/formula.h>

#include "explaining.h"

#define BLOCK "quantize:recipe=block,shape=24x512,pattern=heavy"
#define TOKEN "quantize:recipe=token,element=int8,shape=24x512,pattern=heavy"
#define MXFP4 "quantize:recipe=mx,element=e2m1,layout=128x4,shape=24x512,pattern=heavy"
#define NVFP4 "quantize:recipe=nvfp4,shape=24x512,pattern=heavy"
#define SILU "quantize:recipe=vllm-silu-group-fp8,shape=24x512,pattern=heavy"
#define ZERO_POINT "quantize:recipe=vllm-token-int8-zero-point,shape=24x512,pattern=heavy"

#define SCALED(scale) "block=1x128; out.scale = " scale "; out.q = e4m3(in.x * (1 / out.scale))"
#define CODED(code) "block=1x128; out.scale = amax(in.x) / 448; v = in.x * (1 / out.scale); out.q = " code
#define INT8(code) "block=row; out.scale = amax(in.x) / 127; v = in.x * (1 / out.scale); out.q = " code
#define MX(scale, code) "block=1x32; out.scale = e8m0(" scale "); v = in.x / out.scale; out.q = " code
#define NV(scale, factor)                                                                                          \
    "block=1x16; G = 2688 / amax(in.x, tensor); g = 1 / G; out.global_scale = g; t = amax(in.x) * (G * (1 / 6))\n" \
    "out.scale = " scale "; out.q = e2m1(in.x * (" factor "))"
#define FUSED(value)                                                                                               \
    "block=1x128; g = first_half(in.x); u = second_half(in.x); v = " value                                         \
    "\nout.scale = max(amax(v) / 448, 1 / 229376); out.q = e4m3(min(v / out.scale, 448))"

// clang-format off
static const struct {
    const char *id, *formula, *classes, *words;
} faults[] = {
    {BLOCK, SCALED("amax(in.x) / 127"), "scale-rule", "these bytes match `amax_nan(in.x) / 127`, and the recipe says `amax_nan(in.x) / 448`"},
    {BLOCK, SCALED("amax(in.x) * (1 / 416)"), "scale-rule", "(1 / 416)"},
    {BLOCK, SCALED("amax(in.x) / 448 * 1.1"), "scale-rule", "1.1"},
    {BLOCK, SCALED("(amax(in.x) + 1e-4) / 448"), "scale-rule", "+ 1e-4"},
    {BLOCK, SCALED("min(amax(in.x), 5) / 448"), "scale-rule", ", 5)"},
    {BLOCK, SCALED("max(amax(in.x) / 448, 0.02)"), "scale-rule", "0.02"},
    {BLOCK, SCALED("f32(f16(amax(in.x) / 448))"), "scale-rule", "f16("},
    {BLOCK, SCALED("pow2_down(amax(in.x) / 448)"), "scale-rule", "pow2_down("},
    {BLOCK, SCALED("div_full(amax(in.x), 448)"), "operation-order", ""},
    {BLOCK, SCALED("abs(highest(in.x)) / 448"), "scale-rule", ""},
    {BLOCK, "block=1x128; out.scale: 1x128; out.scale = amax(in.x, row) / 448; out.q = e4m3(in.x * (1 / out.scale))", "scale-rule", "row"},
    {BLOCK, "block=1x128; out.scale: 1x128; out.scale = amax(in.x, 1x256) / 448; out.q = e4m3(in.x * (1 / out.scale))", "scale-rule", "two blocks side by side"},
    {BLOCK, "block=1x128; s = amax(in.x) / 448; out.scale = f32(bf16(s)); out.q = e4m3(in.x * (1 / s))", "rounding", "`bf16(amax_nan(in.x) / 448)`"},
    {BLOCK, CODED("e4m3(clamp(v, -256, 256))"), "overflow", "256"},
    {BLOCK, SCALED("sqrt(sum(in.x * in.x)) / 1000"), "scale-rule", "a rule that no edit of the recipe gives"},
    {BLOCK, CODED("e4m3(in.x * (448 / amax(in.x, row)) / sqrt(amax(in.x)))"), "scale-use", "right for another scale"},
    {MXFP4, MX("pow2_down(amax(in.x))", "e2m1(v)"), "scale-rule", "`pow2_down(amax_nan(in.x))`, and"},
    {BLOCK, CODED("e4m3(min(v, 240))"), "overflow", "240"},
    {BLOCK, CODED("e4m3(in.x * bf16(1 / out.scale))"), "rounding", "(1 / out.scale)"},
    {BLOCK, CODED("e4m3(in.x * out.scale)"), "scale-use", ""},
    {BLOCK, CODED("e4m3(in.x)"), "scale-use", ""},
    {BLOCK, CODED("e4m3(v * 0.5)"), "scale-use", ""},
    {BLOCK, CODED("e4m3(in.x / pow2_up(out.scale))"), "scale-use", "pow2_up(out.scale)"},
    {BLOCK, CODED("e4m3(bf16(v, toward-zero))"), "rounding", "toward-zero"},
    {BLOCK ",seed=5", CODED("e4m3(v * (1 + 0x1p-20), stochastic)"), "rounding", "stochastic"},
    {TOKEN, INT8("int8(f16(v))"), "rounding", "f16("},
    {TOKEN, INT8("int8(trunc(v + 0.5))"), "rounding", "+ 0.5"},
    {TOKEN, INT8("int8(clamp(v, -64, 64))"), "overflow", "64"},
    {TOKEN, "block=row; out.scale = amax(in.x) / 128; out.q = int8(max(in.x * (1 / out.scale), -127))", "scale-rule", "/ 128"},
    {MXFP4, MX("pow2_down(amax(in.x)) / 2", "e2m1(v)"), "scale-rule", "/ 2`"},
    {MXFP4, MX("pow2_down(amax(in.x) * 1.05) / 4", "e2m1(v)"), "scale-rule", "1.05"},
    {MXFP4, MX("pow2_down(amax(in.x)) / 4", "e2m1(clamp(v, -4, 4))"), "overflow", "4"},
    {MXFP4, MX("pow2_down(amax(in.x)) / 4", "e2m1(e2m1(v) + 0)"), "special", "+ 0"},
    {MXFP4, MX("pow2_down(amax(in.x)) / 4", "e2m1(e4m3(v))"), "rounding", "e4m3("},
    {NVFP4, NV("e4m3(t)", "1 / (t * g)"), "rounding", ""},
    {NVFP4, NV("e4m3(t)", "1 / out.scale"), "scale-use", ""},
    {NVFP4, NV("e4m3(t)", "1 / (out.scale * G)"), "scale-use", ""},
    {NVFP4, NV("e4m3(min(t, 240))", "1 / (out.scale * g)"), "scale-rule", "240"},
    {SILU, FUSED("T(g * (1 / (1 + expf(-g))) * u)"), "rounding", "`bf16(v)`, and the recipe says `v`"},
    {SILU, FUSED("g / (1 + expf(-g)) * u"), "operation-order", ""},
    {SILU, FUSED("u * (1 / (1 + expf(-u))) * g"), "epilogue", "swapped"},
    {ZERO_POINT, "block=row; lo = lowest(in.x); out.scale = (highest(in.x) - lo) / 255; out.zero_point = i32(trunc(-128 - lo / out.scale))\n"
                 "out.q = int8(i32(in.x * (1 / out.scale)) + out.zero_point)", "rounding", ""},

    /* Two faults. */
    {BLOCK, "block=1x128; out.scale = amax(in.x) / 400; out.q = e4m3(clamp(in.x * (1 / out.scale), -288, 288))", "scale-rule overflow", "/ 400"},
    {BLOCK, "block=1x128; out.scale = f32(bf16(amax(in.x) / 448)); out.q = e4m3(in.x * (1 / out.scale), toward-zero)", "scale-rule rounding", "toward-zero"},
    {BLOCK, CODED("e4m3(clamp(v, -240, 240), toward-zero)"), "rounding overflow", "240"},
    {MXFP4, MX("pow2_down(amax(in.x)) / 8", "e2m1(v, nearest-away)"), "scale-rule rounding", "nearest-away"},
};
// clang-format on

static operands run_formula_as(const test_case *c, const char *formula) {
    operands set = solved(c);
    qc_recipe recipe;
    qc_error error;
    EXPECT(qc_formula_recipe("formula", formula, &recipe, &error) == QC_OK, "%s", error.message);
    recipe.layout = c->recipe.layout;
    recipe.warps = c->recipe.warps;
    recipe.seed = 99;
    qc_call call = bind_call(c, &set);
    call.recipe = &recipe;
    EXPECT(qc_run(&call, &error) == QC_OK, "%s", error.message);
    return set;
}

START_TEST(the_edit_is_found_and_classed) {
    const test_case *c = case_of(faults[_i].id);
    operands set = run_formula_as(c, faults[_i].formula);
    const qc_explanation *found = explained(c, &set);
    expect_classes(found, faults[_i].classes);
    expect_text(found->cause, faults[_i].words);
}
END_TEST

START_TEST(a_product_that_is_rounded_twice_is_found_in_decoding) {
    const test_case *c = case_of("dequantize:recipe=nvfp4,shape=24x256,pattern=heavy");
    operands set = solved(c);
    block_grid grid = grid_of(c, &set, false);
    float global = value_of(input_with(&set, ROLE_GLOBAL_SCALE), 0);
    for (int64_t i = 0; i < element_count(main_output(&set)); i++) {
        float scale = rounded_to(qc_format_find("bf16"), value_of(grid.scales, scale_at(&grid, i)) * global);
        put_code_at(main_output(&set), i, bits_of(value_of(main_input(c, &set), i) * scale));
    }
    const qc_explanation *found = explained(c, &set);
    expect_classes(found, "rounding");
    expect_text(found->cause, "`in.q * bf16(in.scale * in.global_scale)`");
}
END_TEST

static void damage(const operand *item, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int64_t at = random_below((int)element_count(item));
        put_code_at(item, at, code_of(item, at) ^ (1U << random_below(item->format->mantissa_bits + 2)));
    }
}

START_TEST(a_fault_in_the_scales_is_named_and_noise_in_the_elements_is_counted) {
    const test_case *c = case_of(BLOCK);
    operands set = run_formula_as(c, SCALED("amax(in.x) / 300"));
    damage(find_operand(&set, "out.q"), 50);
    const qc_explanation *found = explained(c, &set);
    expect_classes(found, "scale-rule");
    expect_text(found->cause, "/ 300");
    ck_assert_int_ge(found->unexplained, 49);
    ck_assert_int_le(found->unexplained, 50);
}
END_TEST

START_TEST(noise_gets_no_class) {
    static const char *const ids[] = {BLOCK, TOKEN, NVFP4};
    const test_case *c = case_of(ids[_i % 3]);
    operands set = solved(c);
    damage(find_operand(&set, _i % 2 ? "out.scale" : "out.q"), _i < 6 ? 1 : _i % 2 ? 6 : 400);
    expect_classes(explained(c, &set), "");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, the_edit_is_found_and_classed, faults);
    tcase_add_test(tests, a_fault_in_the_scales_is_named_and_noise_in_the_elements_is_counted);
    tcase_add_test(tests, a_product_that_is_rounded_twice_is_found_in_decoding);
    tcase_add_loop_test(tests, noise_gets_no_class, 0, 12);
}
