/* What the terminal, the page and JUnit say of each kind of pass, and of inconclusive cases. */
#include "support.h"

#define EXACT "'verdict':'pass','judged':'exact'"
#define IDENTIFIED "'verdict':'pass','judged':'identified','identified':'gemm:model=hopper'"
#define BOUNDED "'verdict':'pass','judged':'bounded','bound_share':0.0025"
#define SAMPLED "'verdict':'pass','judged':'sampled'"
#define OPEN "'verdict':'inconclusive','judged':'bounded','reason':'name a model'"
#define FAILS "'verdict':'wrong'"

static const struct {
    const char *first, *second;
    int status;
    const char *closing_line, *headline, *on_terminal, *in_junit;
} runs[] = {
    {EXACT, IDENTIFIED, 0, "2 passed, 0 failed, 0 skipped", "Passed",
     "passes: 1 exact, 1 identified, 0 bounded, 0 sampled\n", "identified as gemm:model=hopper"},
    {BOUNDED, BOUNDED, 0, "2 passed, 0 failed, 0 skipped", "Within bounds, not compared bit for bit",
     "2 bounded, 0 sampled; the widest bound is 0.25% of", "<property name=\"bounded\" value=\"2\"/>"},
    {EXACT, BOUNDED, 0, "2 passed, 0 failed, 0 skipped", "Passed, in part only within bounds", "1 bounded",
     "the bound is 0.25%"},
    {EXACT, SAMPLED, 0, "2 passed, 0 failed, 0 skipped", "Passed, with sampled cases", "1 sampled", "errors=\"0\""},
    {EXACT, OPEN, 2, "1 passed, 0 failed, 1 skipped", "Inconclusive", "INCONCLUSIVE b\n  name a model",
     "failures=\"0\" errors=\"1\" skipped=\"1\""},
    {OPEN, OPEN, 2, "0 passed, 0 failed, 2 skipped", "Inconclusive", "counted as skipped: 2",
     "<skipped message=\"inconclusive: name a model"},
    {FAILS, OPEN, 1, "0 passed, 1 failed, 1 skipped", "Failed", "WRONG a", "failures=\"1\" errors=\"0\""},
    {EXACT, OPEN ",'known':'a new order'", 0, "1 passed, 0 failed, 1 skipped", "Passed", "known failures that",
     "errors=\"0\" skipped=\"1\""},
};

START_TEST(every_report_says_how_the_cases_were_judged) {
    char *lines =
        printed("{'format':1,'planned':2,'shard':1,'shards':1,'total':2,'generator':'written-by-quantcheck'}\n"
                "{'case':'a','index':0,%s}\n{'case':'b','index':1,%s}\n",
                runs[_i].first, runs[_i].second);
    for (char *quote = strchr(lines, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    write_string("shard", lines);
    outcome ran = expect_exit(runs[_i].status, "quantcheck merge shard --out out");
    expect_last_line(ran, runs[_i].closing_line);
    expect_text(ran.out, runs[_i].on_terminal);
    ck_assert_str_eq(ran.err, "");
    const char *page = read_file("out/index.html").bytes;
    expect_text(page, printed("<h1>%s</h1>", runs[_i].headline));
    ck_assert_int_eq(count_of(page, " identified, "), *runs[_i].closing_line != '0');
    expect_text(read_file("out/junit.xml").bytes, runs[_i].in_junit);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, every_report_says_how_the_cases_were_judged, runs);
}
