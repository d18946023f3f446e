/* `identify` on quantizers' files. */
#include "support.h"

static const char *const captures[] = {
    "formulas/vllm-silu-static-fp8-f16",    "formulas/vllm-token-int8-zero-point-nonfinite",
    "formulas/vllm-triton-group-fp8-f16",   "formulas/vllm-rmsnorm-token-fp8",
    "quantize/deepgemm-fp8-128x128-pow2-1", "quantize/aiter-mxfp4-bf16",
};

START_TEST(what_it_prints_is_a_recipe_that_check_passes) {
    const char *file = printed("'" FIXTURES "/vectors/%s.safetensors'", captures[_i]);
    const char *formula = expect_exit(0, printed("quantcheck identify --case quantize %s", file)).out;
    ck_assert(starts_with(formula, "block="));
    write_string("mine.txt", printed("[mine] %s", formula));
    expect_exit(0, printed("quantcheck check --recipes mine.txt --case quantize:recipe=mine %s", file));
}
END_TEST

START_TEST(the_recipe_that_a_file_names_is_not_believed) {
    const char *out = expect_exit(0, "quantcheck identify '" FIXTURES "/faulty/token-scale-off.safetensors'").out;
    expect_text(out, "block=row\nout.scale = amax(in.x) * (1 / 448)\n");
}
END_TEST

START_TEST(bytes_that_no_formula_gives_print_nothing) {
    outcome ran = expect_exit(1, "quantcheck identify '" FIXTURES "/causes/two-faults.safetensors'");
    ck_assert_str_eq(ran.out, "");
    expect_text(ran.err, "no block size gives these shapes");
    expect_usage_error("quantcheck identify --case quantize '" FIXTURES "/causes/gemm-scale-in-bf16.safetensors'",
                       "in.x");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, what_it_prints_is_a_recipe_that_check_passes, captures);
    tcase_add_test(tests, the_recipe_that_a_file_names_is_not_believed);
    tcase_add_test(tests, bytes_that_no_formula_gives_print_nothing);
}
