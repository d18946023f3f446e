/* Stochastic rounding and its generator. */
#include <omp.h>

#include "calls.h"
#include "model.h"

START_TEST(noise_is_the_high_half_of_splitmix64) {
    const uint64_t from_0[] = {0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F};
    const uint64_t from_1234567[] = {6457827717110365317U, 3203168211198807973U, 9817491932198370423U};
    for (uint64_t i = 0; i < 3; i++) {
        ck_assert_uint_eq(qc_noise(0, i), from_0[i] >> 32);
        ck_assert_uint_eq(qc_noise(1234567, i), from_1234567[i] >> 32);
    }
    ck_assert_uint_ne(qc_noise(0, UINT64_C(1) << 32), qc_noise(0, 0));
}
END_TEST

/* Evenly spaced noise leaves no sampling error, so the mean must be the value itself. */
START_TEST(the_mean_over_all_noise_is_exact) {
    const model *m = &models[_i];
    const qc_format *format = qc_format_find(m->name);
    for (int code = 0; code < m->largest_code; code++)
        for (int part = -15; part < 16; part++) {
            double below = model_magnitude(m, code);
            double value = copysign(below + (model_magnitude(m, code + 1) - below) * abs(part) / 16, part);
            double sum = 0;
            for (uint32_t noise = 0; noise < 64; noise++)
                sum += model_value(
                    m, qc_encode(format, (float)value, QC_ROUND_STOCHASTIC, QC_OVERFLOW_SATURATE, noise << 26));
            EXPECT(sum / 64 == value, "%s of %a has the mean %a", m->name, value, sum / 64);
        }
}
END_TEST

START_TEST(only_the_two_neighbours_appear) {
    const model *m = &models[_i];
    const uint32_t noises[] = {0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF};
    for (uint32_t bits = 0; bits < 65536; bits++) {
        float value = from_bits(bits << 16);
        uint32_t down = model_cast(m, value, QC_ROUND_DOWN, QC_OVERFLOW_SATURATE);
        uint32_t up = model_cast(m, value, QC_ROUND_UP, QC_OVERFLOW_SATURATE);
        for (int i = 0; i < LENGTH(noises); i++) {
            uint32_t got =
                qc_encode(qc_format_find(m->name), value, QC_ROUND_STOCHASTIC, QC_OVERFLOW_SATURATE, noises[i]);
            EXPECT(got == down || got == up, "%s of %a with noise 0x%X is 0x%X", m->name, value, noises[i], got);
        }
    }
}
END_TEST

START_TEST(a_cast_is_unbiased) {
    const int count = 1 << 16;
    qc_recipe *recipe = cast_recipe("e2m1", QC_ROUND_STOCHASTIC, QC_OVERFLOW_SATURATE);
    const qc_tensor *q = run(cast_call(recipe, filled(1, count, 4.5F))).out_q;
    int ups = 0;
    for (int i = 0; i < count; i++)
        ups += value_at(q, 0, i) == 6;
    /* Five standard deviations of a binomial with p = 1/4. */
    ck_assert_double_eq_tol(ups, count / 4.0, 5 * sqrt(count * 3 / 16.0));
}
END_TEST

START_TEST(noise_follows_the_seed_and_the_index_but_not_the_stride) {
    qc_recipe *recipe = cast_recipe("e4m3", QC_ROUND_STOCHASTIC, QC_OVERFLOW_SATURATE);
    recipe->seed = 77;
    const qc_tensor *x = randomized(new_strided("f32", 5, 37, 12), MODERATE);
    const qc_tensor *q = run(cast_call(recipe, x)).out_q;
    for (uint32_t i = 0; i < 5 * 37; i++)
        ck_assert_uint_eq(code_at(q, i / 37, i % 37),
                          qc_encode(qc_format_find("e4m3"), value_at(x, i / 37, i % 37), QC_ROUND_STOCHASTIC,
                                    QC_OVERFLOW_SATURATE, qc_noise(77, i)));
}
END_TEST

START_TEST(threads_change_no_bit) {
    qc_recipe *recipe = recipe_named("mx");
    recipe->rounding = QC_ROUND_STOCHASTIC;
    recipe->direction = QC_BOTH_DIRECTIONS;
    recipe->seed = 5;
    qc_call want = quantized(recipe, randomized(new_tensor("bf16", 131, 2881), MODERATE));
    for (int threads = 1; threads <= 5; threads++) {
        omp_set_num_threads(threads);
        expect_same_outputs(run_fast(with_new_outputs(want), qc_best_isa()), want, printed("%d threads", threads));
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, noise_is_the_high_half_of_splitmix64);
    add_table_test(tests, the_mean_over_all_noise_is_exact, models);
    add_table_test(tests, only_the_two_neighbours_appear, models);
    tcase_add_test(tests, a_cast_is_unbiased);
    tcase_add_test(tests, noise_follows_the_seed_and_the_index_but_not_the_stride);
    tcase_add_test(tests, threads_change_no_bit);
}
