/* A run's page: its order, its tables, and the list that its script filters. */
#include "support.h"

START_TEST(the_page_leads_with_causes_and_plots_and_lists_every_case) {
    expect_exit(1, "FAULT=bit quantcheck run --backend '" FAULTY_BACKEND
                   "' --out out 'cast:element=e4m3|e5m2,shape=2/3x8' "
                   "quantize:recipe=mx,shape=64x64");
    const char *page = read_file("out/index.html").bytes;
    static const char *const in_order[] = {"<h1>Failed",
                                           "2 cases: ",
                                           "<img ",
                                           "<caption>cast</caption>",
                                           "2 wrong</th>",
                                           "data-outcome=wrong data-op=\"cast\" data-kind=\"e5m2\">e5m2 <b>1</b>",
                                           "2 exact</th>",
                                           "<caption>quantize</caption>",
                                           "<h2 id=failures>",
                                           "<pre id=case-lines class=scroll>wrong\te4m3\tcast:",
                                           "\nexact\tmx\tquantize:"};
    const char *at = page;
    for (int i = 0; i < LENGTH(in_order); i++)
        EXPECT((at = strstr(at, in_order[i])), "'%s' is missing, or out of order", in_order[i]);
    ck_assert_int_eq(count_of(page, "\tcast:"), 4);
    ck_assert_int_eq(count_of(page, "src="), count_of(page, "src=\"data:"));
    ck_assert_int_eq(count_of(page, "href="), count_of(page, "href=#") + count_of(page, ":href="));
}
END_TEST

START_TEST(a_results_words_cannot_leave_their_cell) {
    write_string("results.jsonl", "{\"format\":1}\n{\"case\":\"<i>\\\":x\",\"verdict\":\"error\","
                                  "\"reason\":\"</pre><script>\\t\\nexact\"}\n");
    expect_exit(0, "quantcheck report results.jsonl");
    const char *page = read_file("index.html").bytes;
    expect_text(page, "error\tother\t&#60;i&#62;&#34;:x\t&#60;/pre&#62;&#60;script&#62;  exact\n</pre>");
    ck_assert_int_eq(count_of(page, "<script>"), 1);
    ck_assert(!strstr(page, "<i>"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, the_page_leads_with_causes_and_plots_and_lists_every_case);
    tcase_add_test(tests, a_results_words_cannot_leave_their_cell);
}
