/* Layouts that a user defines: which are accepted, and where they put each scale. */
#include "calls.h"

/* What the digits would do if nothing checked them: whether they fill the padded scales, each place once. */
static bool is_one_to_one(const qc_digit *digits, int count, int rows, int cols) {
    bool *taken = scratch((size_t)rows * (size_t)cols);
    for (int i = 0; i < rows * cols; i++) {
        int64_t offset = 0;
        int64_t weight = 1;
        for (const qc_digit *d = digits; d < digits + count; d++) {
            int radix = d->radix ? d->radix : (d->axis == 'r' ? rows : cols) / d->unit;
            offset += (d->axis == 'r' ? i / cols : i % cols) / d->unit % radix * weight;
            weight *= radix;
        }
        if (weight != (int64_t)rows * cols || taken[offset])
            return false;
        taken[offset] = true;
    }
    return true;
}

START_TEST(just_the_one_to_one_are_accepted) {
    static const int units[] = {1, 1, 1, 2, 4, 8};
    static const int radices[] = {0, 0, 2, 4};
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        qc_digit digits[4];
        int count = 1 + (int)(random_bits() % 4);
        for (int i = 0; i < LENGTH(digits); i++)
            digits[i] = (qc_digit){random_below(2) ? 'r' : 'c', units[random_below(LENGTH(units))],
                                   radices[random_below(LENGTH(radices))]};
        qc_recipe recipe = {sizeof recipe};
        bool is_accepted = qc_define_layout(&recipe, "mine", digits, (size_t)count, 0, 0, NULL) == QC_OK;
        EXPECT(is_accepted == is_one_to_one(digits, count, 40, 56), "round %d", round);
        accepted += is_accepted;
    }
    ck_assert_int_gt(accepted, 100);
}
END_TEST

START_TEST(a_built_in_layout_can_be_written_as_ones_own) {
    for (size_t i = 0; qc_layout_at(i); i++) {
        const qc_layout *layout = qc_layout_at(i);
        size_t count = 0;
        while (count < QC_MAX_DIGITS && layout->digits[count].axis)
            count++;
        qc_recipe *built_in = recipe_named("mx");
        qc_recipe *own = recipe_named("mx");
        built_in->layout = layout->name;
        ck_assert_int_eq(qc_define_layout(own, layout->name, layout->digits, count, 0, 0, NULL), QC_INVALID);
        if (qc_layout_has_warps(layout))
            continue;
        ck_assert_int_eq(
            qc_define_layout(own, "mine", layout->digits, count, layout->row_tile, layout->col_tile, NULL), QC_OK);
        built_in->direction = own->direction = QC_BOTH_DIRECTIONS;
        qc_tensor *x = randomized(new_tensor("bf16", 133, 300), MODERATE);
        qc_call want = quantized(built_in, x);
        expect_same_outputs(quantized(own, x), want, layout->name);
        expect_same_outputs(run_fast(quantize_call(own, x), qc_best_isa()), want, layout->name);
    }
}
END_TEST

static const qc_digit odd_tiles[] = {{'c', 1, 3}, {'r', 5, 2}, {'r', 1, 5}, {'r', 10}, {'c', 3}};

START_TEST(tiles_need_not_be_powers_of_two) {
    qc_recipe recipe = {sizeof recipe};
    ck_assert_int_eq(qc_define_layout(&recipe, "mine", odd_tiles, LENGTH(odd_tiles), 20, 0, NULL), QC_OK);
    qc_placement placement = qc_place(&recipe, QC_ROWWISE, 21, 7);
    ck_assert(placement.padded_rows == 40 && placement.padded_cols == 9);
    for (int r = 0; r < 40; r++)
        for (int c = 0; c < 9; c++)
            EXPECT(qc_offset(&placement, r, c) ==
                       120 * (c / 3) + 30 * (r / 10) + 6 * (r % 5) + 3 * (r / 5 % 2) + c % 3,
                   "%d,%d", r, c);
    ck_assert_int_eq(qc_define_layout(&recipe, "mine", odd_tiles, LENGTH(odd_tiles), 15, 0, NULL), QC_INVALID);
}
END_TEST

START_TEST(a_damaged_layout_is_refused_or_stays_in_bounds) {
    for (int bit = 0; bit < 8 * (int)sizeof(qc_own_layout); bit++) {
        qc_recipe recipe = {sizeof recipe};
        ck_assert_int_eq(qc_define_layout(&recipe, "mine", odd_tiles, LENGTH(odd_tiles), 0, 0, NULL), QC_OK);
        ((uint8_t *)&recipe.own_layout)[bit / 8] ^= (uint8_t)(1 << bit % 8);
        if (qc_check_layout(&recipe, NULL) != QC_OK)
            continue;
        qc_placement placement = qc_place(&recipe, QC_ROWWISE, 21, 7);
        for (int i = 0; i < 21 * 7; i++)
            EXPECT(qc_offset(&placement, i / 7, i % 7) < placement.padded_rows * placement.padded_cols, "bit %d",
                   bit);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, just_the_one_to_one_are_accepted);
    tcase_add_test(tests, a_built_in_layout_can_be_written_as_ones_own);
    tcase_add_test(tests, tiles_need_not_be_powers_of_two);
    tcase_add_test(tests, a_damaged_layout_is_refused_or_stays_in_bounds);
}
