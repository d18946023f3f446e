/* Scale layouts against their closed formulas, and swizzling through them. */
#include "calls.h"

typedef struct site {
    int64_t r, c, rows, cols, warps; /* the sizes are the padded ones */
} site;

static int64_t row_major(site s) {
    return s.r * s.cols + s.c;
}

static int64_t column_major(site s) {
    return s.c * s.rows + s.r;
}

static int64_t tiles_128x4(site s) {
    return 512 * (s.r / 128 * (s.cols / 4) + s.c / 4) + 16 * (s.r % 32) + 4 * (s.r / 32 % 4) + s.c % 4;
}

static int64_t tiles_8x4(site s) {
    return 32 * (s.r / 8 * (s.cols / 4) + s.c / 4) + 4 * (s.r % 8) + s.c % 4;
}

static int64_t hopper(site s) {
    return 32 * s.cols * (s.warps * (s.r / (32 * s.warps)) + s.r / 16 % s.warps) + 64 * (s.c / 2) +
           32 * (s.r / (16 * s.warps) % 2) + 4 * (s.r % 8) + 2 * (s.c % 2) + s.r / 8 % 2;
}

static int64_t cdna4(site s) {
    return 32 * s.cols * (s.r / 32) + 256 * (s.c / 8) + 64 * (s.c % 4) + 4 * (s.r % 16) + 2 * (s.c / 4 % 2) +
           s.r / 16 % 2;
}

static int64_t deepgemm_packed(site s) {
    return 4 * (s.c / 4 * s.rows + s.r) + s.c % 4;
}

static const struct {
    const char *name;
    int64_t (*offset)(site);
    int row_tile, col_tile, warps;
} layouts[] = {
    {"row-major", row_major, 1, 1},
    {"column-major", column_major, 1, 1},
    {"128x4", tiles_128x4, 128, 4},
    {"8x4", tiles_8x4, 8, 4},
    {"hopper", hopper, 32, 2, 1},
    {"hopper", hopper, 64, 2, 2},
    {"hopper", hopper, 128, 2, 4},
    {"hopper", hopper, 256, 2, 8},
    {"hopper", hopper, 512, 2, 16},
    {"cdna4", cdna4, 32, 8},
    {"deepgemm-packed", deepgemm_packed, 4, 4},
    {"deepgemm-mn", column_major, 4, 1},
};

static qc_recipe *with_layout(const char *name, int index) {
    qc_recipe *recipe = recipe_named(name);
    recipe->layout = layouts[index].name;
    if (layouts[index].warps)
        recipe->warps = layouts[index].warps;
    return recipe;
}

static int64_t round_up(int64_t count, int64_t unit) {
    return (count + unit - 1) / unit * unit;
}

START_TEST(offsets_follow_the_formula_and_are_a_bijection) {
    for (int trial = 0; trial < 20; trial++) {
        int rows = trial ? 1 + random_below(600) : layouts[_i].row_tile;
        int cols = trial ? 1 + random_below(20) : layouts[_i].col_tile;
        qc_placement p = qc_place(with_layout("mx", _i), QC_ROWWISE, rows, cols);
        ck_assert_int_eq(p.padded_rows, round_up(rows, layouts[_i].row_tile));
        ck_assert_int_eq(p.padded_cols, round_up(cols, layouts[_i].col_tile));
        int64_t size = p.padded_rows * p.padded_cols;
        bool *taken = scratch((size_t)size);
        for (int r = 0; r < p.padded_rows; r++)
            for (int c = 0; c < p.padded_cols; c++) {
                int64_t at = qc_offset(&p, r, c);
                EXPECT(at == layouts[_i].offset((site){r, c, p.padded_rows, p.padded_cols, layouts[_i].warps}),
                       "%s of %dx%d misplaces (%d,%d)", layouts[_i].name, rows, cols, r, c);
                EXPECT(at >= 0 && at < size && !taken[at], "(%d,%d) has no place of its own", r, c);
                taken[at] = true;
            }
    }
}
END_TEST

START_TEST(offsets_pass_32_bits) {
    site last = {(1 << 22) - 1, 4095, 1 << 22, 4096, layouts[_i].warps};
    qc_placement p = qc_place(with_layout("mx", _i), QC_ROWWISE, last.rows, last.cols);
    ck_assert_int_eq(qc_offset(&p, last.r, last.c), (INT64_C(1) << 34) - 1);
}
END_TEST

START_TEST(swizzle_places_each_batch_and_unswizzle_undoes_it) {
    for (int trial = 0; trial < 16; trial++) {
        qc_recipe *recipe = with_layout("mx", _i);
        bool turned = trial % 2;
        recipe->direction = turned ? QC_COLUMNWISE : QC_ROWWISE;
        int64_t batches = 1 + random_below(3);
        int64_t rows = 1 + random_below(300);
        int64_t cols = 1 + random_below(12);
        const qc_tensor *logical = randomized(
            new_tensor(trial % 4 < 2 ? "u8" : "f32", batches * (turned ? cols : rows), turned ? rows : cols),
            ANY_CODE);

        site s = {0, 0, round_up(rows, layouts[_i].row_tile), round_up(cols, layouts[_i].col_tile), recipe->warps};
        qc_tensor *want = new_tensor(logical->type, batches, s.rows * s.cols);
        memset(want->data, 0, (size_t)(batches * want->stride));
        for (int64_t b = 0; b < batches; b++)
            for (s.r = 0; s.r < rows; s.r++)
                for (s.c = 0; s.c < cols; s.c++)
                    set_code(want, b, layouts[_i].offset(s),
                             turned ? code_at(logical, b * cols + s.c, s.r)
                                    : code_at(logical, b * rows + s.r, s.c));

        qc_call swizzled = run(swizzle_call(recipe, logical, batches));
        expect_same(swizzled.out_scale, want, "swizzle");
        expect_same(run(unswizzle_call(swizzled)).out_scale, logical, "unswizzle");
    }
}
END_TEST

START_TEST(quantizing_into_a_layout_equals_swizzling_afterwards) {
    const char *const names[] = {"mx", "nvfp4", "block"};
    const qc_tensor *x = randomized(new_tensor("bf16", 130, 170), ANY_FINITE);
    for (int i = 0; i < 2 * LENGTH(names); i++) {
        qc_recipe *plain = recipe_named(names[i / 2]);
        qc_recipe *tiled = with_layout(names[i / 2], _i);
        plain->direction = tiled->direction = i % 2 ? QC_COLUMNWISE : QC_ROWWISE;
        qc_call want = quantized(plain, x);
        qc_call got = quantized(tiled, x);
        expect_same(got.out_scale, run(swizzle_call(tiled, want.out_scale, 1)).out_scale, "scales");
        expect_same(got.out_q, want.out_q, "codes");
        expect_same(decoded(got), decoded(want), "decoded values");
    }
}
END_TEST

START_TEST(pad_rows_gives_aiters_256) {
    qc_recipe *recipe = recipe_named("mx");
    recipe->layout = "cdna4";
    recipe->pad_rows = 256;
    ck_assert_int_eq(qc_place(recipe, QC_ROWWISE, 33, 9).padded_rows, 256);
}
END_TEST

START_TEST(every_layout_has_a_formula_here) {
    for (size_t n = 0; qc_layout_at(n); n++) {
        bool found = false;
        for (int i = 0; i < LENGTH(layouts); i++)
            found |= strcmp(layouts[i].name, qc_layout_at(n)->name) == 0;
        ck_assert_msg(found, "%s has no formula", qc_layout_at(n)->name);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, offsets_follow_the_formula_and_are_a_bijection, layouts);
    add_table_test(tests, offsets_pass_32_bits, layouts);
    add_table_test(tests, swizzle_places_each_batch_and_unswizzle_undoes_it, layouts);
    add_table_test(tests, quantizing_into_a_layout_equals_swizzling_afterwards, layouts);
    tcase_add_test(tests, pad_rows_gives_aiters_256);
    tcase_add_test(tests, every_layout_has_a_formula_here);
}
