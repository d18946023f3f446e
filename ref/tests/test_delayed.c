/* Delayed scaling over several steps. Each row is one step. */
#include "calls.h"

static qc_recipe *delayed(int history, int steps) {
    qc_recipe *recipe = recipe_named("delayed");
    recipe->history = history;
    recipe->steps = steps;
    return recipe;
}

/* 448 over each of these is a power of two: 64, 16, 128, 256, 512. */
static const qc_tensor *five_steps(void) {
    return transposed(ROW(7, -28, 3.5F, 1.75F, 0.875F));
}

START_TEST(a_step_uses_the_largest_amax_that_is_still_in_the_history) {
    qc_call call = quantized(delayed(3, 5), five_steps());
    EXPECT_VALUES(call.out_scale, 1, 1.0F / 64, 1.0F / 16, 1.0F / 16, 1.0F / 16);
    EXPECT_VALUES(call.out_q, 7, -448, 56, 28, 14);
    EXPECT_VALUES(call.out_multiplier, 128);
    EXPECT_VALUES(call.out_history, 0, 1.75F, 0.875F);
}
END_TEST

START_TEST(most_recent_and_a_history_of_one_use_the_last_amax) {
    qc_recipe *recipe = delayed(_i ? 1 : 3, 5);
    recipe->most_recent = !_i;
    qc_call call = quantized(recipe, five_steps());
    EXPECT_VALUES(call.out_scale, 1, 1.0F / 64, 1.0F / 16, 1.0F / 128, 1.0F / 256);
    EXPECT_VALUES(call.out_multiplier, 512);
    EXPECT_VALUES(call.out_history, 0);
}
END_TEST

START_TEST(a_step_of_zeros_shifts_the_history_unless_it_is_held) {
    qc_recipe *recipe = delayed(3, 3);
    const qc_tensor *steps = transposed(ROW(-28, 0, 0));
    qc_call shifted = quantize_call(recipe, steps);
    shifted.in_history = ROW(0, 56, 7);
    EXPECT_VALUES(run(shifted).out_history, 0, 0, 0);
    EXPECT_VALUES(shifted.out_scale, 1, 1.0F / 8, 1.0F / 16);

    recipe->hold_at_zero = 1;
    qc_call held = run(with_new_outputs(shifted));
    EXPECT_VALUES(held.out_history, 0, 7, 28);
    EXPECT_VALUES(held.out_scale, 1, 1.0F / 8, 1.0F / 8);
    EXPECT_VALUES(held.out_multiplier, 8);
}
END_TEST

START_TEST(the_history_rolls_and_its_first_entry_is_overwritten) {
    qc_call call = quantize_call(delayed(4, 1), ROW(1, -3));
    call.in_history = ROW(1000, 14, 2, 5);
    call.in_multiplier = ROW(4);
    run(call);
    EXPECT_VALUES(call.out_q, 4, -12);
    EXPECT_VALUES(call.out_scale, 0.25F);
    EXPECT_VALUES(call.out_multiplier, 32);
    EXPECT_VALUES(call.out_history, 0, 2, 5, 3);
}
END_TEST

START_TEST(a_margin_leaves_binades_free) {
    qc_recipe *recipe = delayed(2, 1);
    recipe->margin = 2;
    EXPECT_VALUES(quantized(recipe, ROW(7)).out_multiplier, 16);
}
END_TEST

START_TEST(zero_and_inf_keep_the_multiplier_and_a_tiny_amax_caps_it) {
    qc_call call = quantized(delayed(1, 4), transposed(ROW(7, 0, INFINITY, FLT_MIN)));
    EXPECT_VALUES(call.out_scale, 1, 1.0F / 64, 1.0F / 64, 1.0F / 64);
    EXPECT_VALUES(call.out_multiplier, FLT_MAX);
}
END_TEST

START_TEST(steps_in_one_call_equal_one_call_a_step) {
    const qc_tensor *x = randomized(new_tensor("bf16", 12, 40), ANY_FINITE);
    qc_call whole = quantized(delayed(4, 12), x);
    qc_call step = {.out_history = filled(1, 4, 0), .out_multiplier = ROW(1)};
    for (int i = 0; i < 12; i++) {
        qc_tensor row = qc_dense_tensor(qc_format_find("bf16"), (char *)x->data + i * x->stride, 1, 40);
        qc_call next = quantize_call(delayed(4, 1), &row);
        next.in_history = step.out_history;
        next.in_multiplier = step.out_multiplier;
        step = run(next);
        ck_assert_uint_eq(code_at(step.out_scale, 0, 0), code_at(whole.out_scale, i, 0));
        ck_assert_mem_eq(step.out_q->data, (char *)whole.out_q->data + i * whole.out_q->stride, 40);
    }
    expect_same(step.out_history, whole.out_history, "history");
    ck_assert_int_eq(recipe_named("delayed")->history, 1024);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_step_of_zeros_shifts_the_history_unless_it_is_held);
    tcase_add_test(tests, a_step_uses_the_largest_amax_that_is_still_in_the_history);
    tcase_add_loop_test(tests, most_recent_and_a_history_of_one_use_the_last_amax, 0, 2);
    tcase_add_test(tests, the_history_rolls_and_its_first_entry_is_overwritten);
    tcase_add_test(tests, a_margin_leaves_binades_free);
    tcase_add_test(tests, zero_and_inf_keep_the_multiplier_and_a_tiny_amax_caps_it);
    tcase_add_test(tests, steps_in_one_call_equal_one_call_a_step);
}
