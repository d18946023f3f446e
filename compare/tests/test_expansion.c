/* From lines with alternatives to cases, and the filters and shards that choose among them. */
#include "cli/selection.h"
#include "support.h"

/* The key's value in each case, in order. */
static const char *values(selection which, const char *line, const char *name) {
    strings ids = {0};
    qc_error error;
    if (line)
        strings_add(&which.lines, line);
    EXPECT(select_cases(&which, &ids, &error), "%s", error.message);
    keep_shard(&which, &ids);
    const char *joined = "";
    for (size_t i = 0; i < ids.count; i++) {
        const char *value = line_after(ids.items[i], printed("%s=", name));
        joined = printed("%s%s%.*s", joined, i ? " " : "", (int)strcspn(value, ","), value);
    }
    strings_free(&ids);
    strings_free(&which.lines);
    strings_free(&which.filters);
    return joined;
}

static const char *const expansions[][3] = {
    {"cast:element=e5m2|e2m1,shape=1x1", "element", "e5m2 e2m1"},
    {"cast:element=e5m2|e5m2,shape=1x1", "element", "e5m2"},
    {"cast:element=@fp8|int8,shape=1x1", "element", "e4m3 e5m2 e4m3fnuz e5m2fnuz int8"},
    {"cast:element=*,overflow=nonfinite,shape=1x1", "element", "e4m3 e5m2 e4m3fnuz e5m2fnuz e8m0"},
    {"scale:recipe=mx,rule=*,shape=1x1", "rule", "floor ceil even rceil aiter up down"},
    {"cast:seed=1..9:4,shape=1x1", "seed", "1 5 9"},
    {"cast:shape=31..33x64", "shape", "31x64 32x64 33x64"},
    {"cast:shape=1/5x8/9|2x3x4", "shape", "1x8 1x9 5x8 5x9 2x3x4"},
    {"cast:element=e4m3|e5m2,shape=1x1|2x2", "shape", "1x1 2x2 1x1 2x2"},
};

START_TEST(lines_expand) {
    ck_assert_str_eq(values((selection){0}, expansions[_i][0], expansions[_i][1]), expansions[_i][2]);
}
END_TEST

START_TEST(a_tilde_picks_one_value_for_each_case_and_always_the_same) {
    const char *line = "cast:element=~e4m3|e5m2,shape=1..40x8";
    const char *picked = values((selection){0}, line, "element");
    ck_assert_int_eq(count_of(picked, "e4m3") + count_of(picked, "e5m2"), 40);
    ck_assert(count_of(picked, "e4m3") > 0 && count_of(picked, "e5m2") > 0);
    ck_assert_str_eq(values((selection){0}, line, "element"), picked);
}
END_TEST

START_TEST(options_change_the_selection) {
    const char *line = "cast:shape=1..5x8,seed=2";
    ck_assert_str_eq(values((selection){.shapes = "7x7,2..3x4"}, line, "shape"), "7x7 2x4 3x4");
    ck_assert_str_eq(values((selection){.seed = 5}, line, "seed"), "7 7 7 7 7");
    ck_assert_str_eq(values((selection){.shard = 1, .shards = 2}, line, "shape"), "1x8 3x8 5x8");
    ck_assert_str_eq(values((selection){.shard = 2, .shards = 2}, line, "shape"), "2x8 4x8");
    selection filtered = {0};
    strings_add(&filtered.filters, "SHAPE=2x8");
    strings_add(&filtered.filters, "cast:*=4x?,*");
    ck_assert_str_eq(values(filtered, line, "shape"), "2x8 4x8");
}
END_TEST

START_TEST(a_sweep_file_has_lists_comments_and_continued_lines) {
    write_string("own.sweep", "# ours\r\n@sizes = 1x2|\r\n    3x4\r\n\r\ncast:shape=@sizes\r\ncast:shape=5x6");
    ck_assert_str_eq(values((selection){.sweep_file = "own.sweep"}, NULL, "shape"), "1x2 3x4 5x6");
}
END_TEST

START_TEST(the_smoke_level_has_every_op_recipe_and_layout) {
    const char *ids = expect_exit(0, "quantcheck list cases --level smoke").out;
    for (size_t i = 0; op_at(i); i++)
        expect_text(printed("\n%s", ids), printed("\n%s:", op_at(i)->name));
    for (size_t i = 0; qc_recipe_at(i); i++)
        expect_text(ids, printed("quantize:recipe=%s,", qc_recipe_at(i)->recipe.name));
    for (size_t i = 0; qc_layout_at(i); i++)
        expect_text(ids, printed("layout=%s,", qc_layout_at(i)->name));
    expect_text(ids, "x2880,");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, lines_expand, expansions);
    tcase_add_test(tests, a_tilde_picks_one_value_for_each_case_and_always_the_same);
    tcase_add_test(tests, options_change_the_selection);
    tcase_add_test(tests, a_sweep_file_has_lists_comments_and_continued_lines);
    tcase_add_test(tests, the_smoke_level_has_every_op_recipe_and_layout);
}
