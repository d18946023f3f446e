/* The range of a row's sum, against real sums in many orders, and the search for witnesses. */
#include "formulas.h"

#define NORMED "v = in.x * rsqrt_approx(row_sum(in.x * in.x) / cols + 1e-6) * in.weight\n"
#define SCALED "out.scale = amax(v) / 448\nout.q = e4m3(v / out.scale)"
#define ROWS 6
#define COLS 256

/* Adds random pairs until one value is left, or with `serial` adds each term to the first. It spoils the terms. */
static float sum_in_some_order(float *terms, int count, bool serial) {
    for (; count > 1; count--) {
        int from = 1 + random_below(count - 1);
        terms[serial ? 0 : random_below(from)] += terms[from];
        terms[from] = terms[count - 1];
    }
    return terms[0];
}

static bool holds(qc_sum_range range, float sum) {
    if (!isfinite(sum))
        return isnan(sum) ? range.nan : sum > 0 ? range.positive_infinity : range.negative_infinity;
    return range.finite && fabs(sum - range.sum) <= range.bound && fmod(sum, range.quantum) == 0;
}

START_TEST(every_order_stays_in_the_range) {
    for (int trial = 0; trial < 4000; trial++) {
        int count = 1 + random_below(trial % 2 ? 4 : 100);
        qc_tensor *x = randomized(new_tensor("f32", 1, count), (spread)random_below(ANY_CODE + 1));
        float *terms = x->data;
        float products[100];
        float fused = 0;
        for (int i = 0; i < count; i++) {
            products[i] = terms[i] * terms[i];
            fused = fmaf(terms[i], terms[i], fused);
        }
        EXPECT(holds(qc_range_of_sum(products, count, true), fused), "trial %d: the fused sum %a", trial, fused);
        qc_sum_range range = qc_range_of_sum(terms, count, false);
        float sum = sum_in_some_order(terms, count, trial % 3 == 0);
        EXPECT(holds(range, sum), "trial %d: %a is not within %a of %a", trial, sum, range.bound, range.sum);
    }
}
END_TEST

START_TEST(the_bound_is_one_that_an_order_reaches) {
    float terms[101] = {1};
    for (int i = 1; i < LENGTH(terms); i++)
        terms[i] = 0x1p-24F;
    qc_sum_range range = qc_range_of_sum(terms, LENGTH(terms), false);
    ck_assert(sum_in_some_order(terms, LENGTH(terms), true) == 1);
    ck_assert(holds(range, 1) && !holds(range, 1 - 0x1p-24F));
    ck_assert(qc_range_of_sum((const float[]){1, 2, 0, 1000}, 4, false).bound == 0);
    ck_assert(!qc_range_of_sum((const float[]){1, INFINITY}, 2, false).finite);
}
END_TEST

/* A kernel that adds in one chain, whose sums are then multiplied by `error`. */
static qc_call kernel_run(const char *text, float error) {
    qc_call call = formula_call(formula_recipe(text), randomized(new_tensor("f32", ROWS, COLS), MODERATE), 0);
    qc_tensor *sums = filled(ROWS, 1, 0);
    for (int row = 0; row < ROWS; row++) {
        float sum = 0;
        for (int col = 0; col < COLS; col++)
            sum = fmaf(value_at(call.in_x, row, col), value_at(call.in_x, row, col), sum);
        set_value(sums, row, 0, sum * error);
    }
    run(with_operand(call, QC_GIVEN_SUMS, sums));
    return call;
}

/* Also checks that the sums give the expected outputs in the scalar code. */
static qc_witnesses search(qc_call observed, bool should_match) {
    qc_call expected = with_new_formula_outputs(observed);
    qc_tensor *sums = new_tensor("f32", ROWS, 1);
    qc_witnesses found;
    qc_error error;
    EXPECT(qc_find_row_sums(&expected, &observed, sums->data, &found, &error) == QC_OK, "%s", error.message);
    expect_same_formula_outputs(run(with_operand(with_new_formula_outputs(observed), QC_GIVEN_SUMS, sums)),
                                expected, "the witnesses");
    if (should_match)
        expect_same_formula_outputs(expected, observed, "the kernel");
    return found;
}

static const char *const formulas[] = {"block=row\n" NORMED SCALED, "block=1x32\n" NORMED SCALED,
                                       "block=tensor\n" NORMED SCALED};

START_TEST(another_order_has_witnesses) {
    for (int trial = 0; trial < 5; trial++) {
        qc_witnesses found = search(kernel_run(formulas[_i], 1 + 0x1p-19F), true);
        ck_assert(found.moved_rows > 0 && found.unexplained_rows == 0 && found.undecided_rows == 0);
        ck_assert(found.farthest > 4 && found.farthest < found.widest && found.widest < COLS);
    }
}
END_TEST

START_TEST(a_sum_beyond_the_bound_has_none) {
    ck_assert_int_gt(search(kernel_run(formulas[_i], 1 + 0x1p-14F), false).unexplained_rows, 0);
}
END_TEST

START_TEST(a_flipped_sign_has_none) {
    qc_call call = kernel_run(formulas[_i], 1);
    const qc_tensor *q = qc_call_operand(&call, "out.q");
    set_code(q, 3, 7, code_at(q, 3, 7) ^ 0x80);
    qc_witnesses found = search(call, false);
    ck_assert(found.unexplained_rows > 0 && found.undecided_rows == 0);
}
END_TEST

START_TEST(one_witness_serves_the_whole_row) {
    qc_call call = kernel_run(formulas[1], 1);
    const qc_tensor *scales = qc_call_operand(&call, "out.scale");
    set_code(scales, 2, 5, code_at(scales, 2, 5) + 8);
    ck_assert_int_eq(search(call, false).unexplained_rows, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_order_stays_in_the_range);
    tcase_add_test(tests, the_bound_is_one_that_an_order_reaches);
    add_table_test(tests, another_order_has_witnesses, formulas);
    add_table_test(tests, a_sum_beyond_the_bound_has_none, formulas);
    add_table_test(tests, a_flipped_sign_has_none, formulas);
    tcase_add_test(tests, one_witness_serves_the_whole_row);
}
