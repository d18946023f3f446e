/* `diff`, on results written by hand. */
#include "support.h"

#define ON_A_GPU "'backend':'cuda','device':'A'"
#define PASSES "'verdict':'pass'"
#define FAILS "'verdict':'wrong'"
#define OPEN "'verdict':'inconclusive','reason':'name a model'"
#define KNOWN ",'known':'a bug'"
#define TIMED(seconds, spread) PASSES ",'seconds':" #seconds ",'spread':" #spread

/* A case that passes, then the one under test unless `result` is NULL. */
static void write_run(const char *path, const char *header, const char *result) {
    char *lines = printed("{'format':1,%s}\n{'case':'steady'," PASSES "}\n%s", header,
                          result ? printed("{'case':'x',%s}\n", result) : "");
    for (char *quote = strchr(lines, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    write_string(path, lines);
}

static const struct {
    const char *old, *new;
    int status;
    const char *words, *new_header;
} changes[] = {
    {PASSES, PASSES, 0, "no regression, 0 fixed, 2 cases"},
    {PASSES, "'verdict':'crash','reason':'signal 11'", 1, "New failures (1)\n  x: crash: signal 11"},
    {NULL, FAILS, 1, "New failures (1)"},
    {"'verdict':'unsupported'", FAILS, 1, "New failures (1)"},
    {PASSES, FAILS ",'known':'a driver bug'", 0, "New known failures (1)"},
    {FAILS, FAILS, 0, "fail in both runs: 1"},
    {FAILS KNOWN, "'verdict':'crash','reason':'signal 11'" KNOWN, 1,
     "worse way (1)\n  x: crash: signal 11 (was wrong)"},
    {FAILS, "'verdict':'timeout'", 1, "worse way (1)"},
    {FAILS, "'verdict':'error'", 1, "worse way (1)"},
    {"'verdict':'crash'", FAILS, 0, "with another verdict (1)"},
    {FAILS, OPEN, 0, "with another verdict (1)"},
    {OPEN KNOWN, FAILS KNOWN, 1, "worse way (1)"},
    {OPEN, FAILS, 1, "New failures (1)"},
    {OPEN, OPEN, 0, "leaves inconclusive: 1"},
    {OPEN, PASSES, 0, "Fixed (1)"},
    {NULL, OPEN, 0, "Added (1)"},
    {PASSES ",'judged':'exact'", OPEN, 1, "Became inconclusive (1)\n  x: name a model"},
    {PASSES ",'judged':'identified'", OPEN, 1, "Became inconclusive (1)"},
    {PASSES ",'judged':'bounded'", OPEN, 0, "where a bound had passed them (1)"},
    {PASSES ",'judged':'exact'", OPEN KNOWN, 0, "New known failures (1)"},
    {PASSES ",'judged':'exact'", PASSES ",'judged':'bounded'", 0, "weaker evidence (1)"},
    {FAILS, PASSES, 0, "Fixed (1)"},
    {NULL, PASSES, 0, "Added (1)"},
    {PASSES, NULL, 1, "Vanished (1)"},
    {FAILS, NULL, 1, "Vanished (1)"},
    {PASSES, "'verdict':'unsupported'", 1, "Became unsupported (1)"},
    {PASSES ",'digest':'1'", PASSES ",'digest':'2'", 1, "Outputs changed (1)"},
    {PASSES ",'digest':'1'", PASSES ",'digest':'2'", 0, "on another device", "'backend':'cuda','device':'B'"},
    {PASSES ",'sqnr_db':20.5", PASSES ",'sqnr_db':20.4", 1, "Worse accuracy (1)"},
    {PASSES ",'sqnr_db':20.5", PASSES ",'lossless':true", 0, "Better accuracy (1)"},
    {PASSES ",'errors':{'r':{'sqnr_db':9}}", PASSES ",'errors':{'r':{'ruined':true}}", 1, "r: SQNR -inf"},
    {PASSES ",'errors':{'r':{'sqnr_db':9}}", PASSES ",'errors':{}", 1, "the recipe r"},
    {PASSES ",'kernel_error':1e-7", PASSES ",'kernel_error':1e-4", 1, "own error is 0.0001"},
    {TIMED(1, 0.02), TIMED(1.06, 0.03), 1, "Slower (1)"},
    {TIMED(1, 0.02), TIMED(1.04, 0.03), 0, "no regression"},
    {TIMED(1, 0.02), TIMED(0.5, 0.03), 0, "Faster (1)"},
    {TIMED(1, 0.02) ",'ceiling_seconds':1", TIMED(1.2, 0.02) ",'ceiling_seconds':1.2", 0, "no regression"},
    {TIMED(1, 0.02), TIMED(9, 0.02), 0, "Timings were not compared", "'backend':'cuda','device':'B'"},
    {PASSES ",'seconds':1", PASSES ",'seconds':9", 0, "only bench"},
    {PASSES, PASSES, 1, "incomplete", ON_A_GPU ",'planned':3"},
};

START_TEST(each_change_is_listed_with_its_status) {
    write_run("old", ON_A_GPU, changes[_i].old);
    write_run("new", changes[_i].new_header ? changes[_i].new_header : ON_A_GPU, changes[_i].new);
    expect_text(expect_exit(changes[_i].status, "quantcheck diff old new").out, changes[_i].words);
}
END_TEST

START_TEST(another_backend_is_the_first_thing_said) {
    write_run("old", "'backend':'mine'", PASSES);
    write_run("new", "'backend':'cpu','cpu_only':true,'no_gpu':'no driver'", FAILS);
    outcome ran = expect_exit(1, "quantcheck diff old new --out diff.md");
    ck_assert(starts_with(ran.out, "The backend changed. The old run tested the backend mine."));
    expect_text(line_after(ran.out, "The new run"), "no GPU was tested: no driver");
    expect_text(read_file("diff.md").bytes, "## quantcheck: the backend changed; 1 regression");
    ck_assert(!strstr(expect_exit(0, "quantcheck diff old old").out, "changed"));
}
END_TEST

START_TEST(a_small_slowdown_can_be_ignored) {
    write_run("old", ON_A_GPU, TIMED(1, 0.01));
    write_run("new", ON_A_GPU, TIMED(1.08, 0.01));
    expect_exit(1, "quantcheck diff old new --slowdown 7");
    expect_exit(0, "quantcheck diff old new --slowdown 9");
}
END_TEST

START_TEST(markdown_keeps_a_reason_as_text) {
    write_run("old", ON_A_GPU, PASSES);
    write_run("new", ON_A_GPU, "'verdict':'error','reason':'``<img>\\n# @all`'");
    outcome ran = expect_exit(1, "quantcheck diff old new --markdown --out diff.md");
    expect_text(ran.out, "## quantcheck: 1 regression,");
    expect_text(ran.out, "\n- `x`: ``` error: ``<img> # @all` ```\n");
    ck_assert_str_eq(read_file("diff.md").bytes, ran.out);
}
END_TEST

START_TEST(bad_input_is_refused) {
    write_run("old", ON_A_GPU, PASSES);
    write_string("notes.md", "mine");
    write_string("bare", "{\"format\":1}\n");
    expect_usage_error("quantcheck diff old", "two runs");
    expect_usage_error("quantcheck diff old notes.md", "notes.md: line 1");
    expect_usage_error("quantcheck diff bare old", "no result");
    expect_usage_error("quantcheck diff old old --out notes.md", "notes.md exists");
    ck_assert_str_eq(read_file("notes.md").bytes, "mine");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, each_change_is_listed_with_its_status, changes);
    tcase_add_test(tests, another_backend_is_the_first_thing_said);
    tcase_add_test(tests, a_small_slowdown_can_be_ignored);
    tcase_add_test(tests, markdown_keeps_a_reason_as_text);
    tcase_add_test(tests, bad_input_is_refused);
}
