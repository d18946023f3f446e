/* The approximate instructions against the true functions, and the fast path against the scalar code.
 * fixtures/vectors/approximate holds them to a GPU's own bits. */
#include <quantcheck/approximate.h>

#include "calls.h"

#define INSTRUCTION_COUNT 13

static qc_call approximate_call(const char *name, const qc_tensor *x, const qc_tensor *y) {
    return (qc_call){.size = sizeof(qc_call),
                     .op = "approximate",
                     .instruction = name,
                     .in_x = x,
                     .in_y = y,
                     .out_x = new_strided("f32", x->rows, x->cols, 3)};
}

/* A row for each sign and exponent: both ends of the binade, then random fractions. */
static qc_tensor *every_binade(int shuffle) {
    qc_tensor *x = new_strided("f32", 512, 67, 5);
    for (int row = 0; row < x->rows; row++)
        for (int col = 0; col < x->cols; col++) {
            uint32_t fraction = col < 3 ? (uint32_t)col - 1 : random_bits();
            set_code(x, row, col, (uint32_t)(row + shuffle * col) << 23 | (fraction & 0x7FFFFF));
        }
    return x;
}

START_TEST(the_fast_path_gives_the_same_bits) {
    const qc_instruction *instruction = qc_instruction_at((size_t)_i);
    qc_call call =
        run(approximate_call(instruction->name, every_binade(0), instruction->binary ? every_binade(127) : NULL));
    for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++) {
        qc_call fast = run_fast(approximate_call(call.instruction, call.in_x, call.in_y), isa);
        expect_same(fast.out_x, call.out_x, printed("%s on %s", instruction->name, qc_isa_name(isa)));
    }
    ck_assert_ptr_null(qc_instruction_at(INSTRUCTION_COUNT));
}
END_TEST

static double reciprocal(double x) {
    return 1 / x;
}

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static const struct {
    float (*approximate)(float);
    double (*exact)(double);
    double ulps;
} functions[] = {
    {qc_rcp_approx, reciprocal, 1},
    {qc_rsqrt_approx, reciprocal_root, 2},
    {qc_sqrt_approx, sqrt, 2},
    {qc_ex2_approx, exp2, 2.5},
    {qc_expf, exp, 2.5},
};

START_TEST(every_segment_lies_near_the_true_function) {
    for (uint32_t bits = to_bits(0.5F); bits < to_bits(64); bits += 4099) {
        double exact = functions[_i].exact(from_bits(bits));
        double error = fabs(functions[_i].approximate(from_bits(bits)) - exact) / ldexp(1, ilogb(exact) - 23);
        EXPECT(error <= functions[_i].ulps, "%a is off by %g ulps", from_bits(bits), error);
    }
}
END_TEST

START_TEST(expf_overflows_and_vanishes_where_the_true_function_does) {
    const qc_tensor *x = ROW(0, 89, -104, INFINITY, -INFINITY, -103.5F, -NAN);
    EXPECT_CODES(run(approximate_call("expf", x, NULL)).out_x, 0x3F800000, 0x7F800000, 0, 0x7F800000, 0, 1,
                 0x7FFFFFFF);
}
END_TEST

static void expect_refused(qc_call call, const char *says) {
    qc_error error;
    ck_assert_int_eq(qc_run(&call, NULL), QC_INVALID);
    ck_assert_int_eq(qc_fast_run(&call, qc_best_isa(), &error), QC_INVALID);
    EXPECT(strstr(error.message, says), "%s", error.message);
}

START_TEST(wrong_operands_are_refused) {
    expect_refused(approximate_call("lg2.approx", ROW(1), NULL), "unknown instruction 'lg2.approx'");
    expect_refused(approximate_call("div.full", ROW(1), NULL), "in.y is missing");
    expect_refused(approximate_call("div.full", ROW(1), ROW(1, 2)), "must be f32 [1,1]");
    expect_refused(approximate_call("rcp.approx", ROW(1), ROW(1)), "has one operand");
    expect_refused(approximate_call("rcp.approx", new_tensor("bf16", 1, 1), NULL), "must be f32");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_fast_path_gives_the_same_bits, 0, INSTRUCTION_COUNT);
    add_table_test(tests, every_segment_lies_near_the_true_function, functions);
    tcase_add_test(tests, expf_overflows_and_vanishes_where_the_true_function_does);
    tcase_add_test(tests, wrong_operands_are_refused);
}
