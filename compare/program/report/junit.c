#include "report/describe.h"
#include "report/report.h"
#include "system/output.h"

static void add_outcome(const json_t *result, text *xml) {
    verdict outcome = verdict_of(result);
    const char *tag = !fails_the_run(result) ? "skipped" : outcome == WRONG ? "failure" : "error";
    text summary = {0};
    text details = {0};
    if (is_known(result))
        text_printf(&summary, "known failure (%s): ", get_string(result, "known"));
    summarise_failure(result, &summary);
    if (outcome != UNSUPPORTED)
        describe_failure(result, "", &details);
    text_printf(xml, "<%s message=\"%s: ", tag, get_string(result, "verdict"));
    text_add_markup(xml, text_chars(&summary));
    text_add(xml, "\">");
    text_add_markup(xml, text_chars(&details));
    text_printf(xml, "</%s>", tag);
    text_free(&summary);
    text_free(&details);
}

static void add_test_case(const json_t *result, text *xml) {
    const char *id = get_string(result, "case");
    char *group = format_string("%s.%.*s", get_string(result, "backend"), (int)strcspn(id, ":"), id);
    text_add(xml, "<testcase classname=\"");
    text_add_markup(xml, group);
    text_add(xml, "\" name=\"");
    text_add_markup(xml, id);
    text_add(xml, "\">");
    if (verdict_of(result) != PASS)
        add_outcome(result, xml);
    text_add(xml, "</testcase>\n");
    free(group);
}

void render_junit(const results *run, text *xml) {
    tally counts = tally_results(run);
    int64_t missing = missing_results(run);
    /* A run that stopped early, or judged nothing, must not look green to a CI server. */
    bool void_run = missing > 0 || counts.passed + counts.failed + counts.known == 0;
    text_printf(xml,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- " OWNER_MARK " -->\n<testsuites>\n"
                "<testsuite name=\"quantcheck\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
                json_array_size(run->lines) + void_run, counts.of[WRONG],
                counts.failed - counts.of[WRONG] + void_run, counts.skipped);
    if (void_run)
        text_printf(xml,
                    "<testcase classname=\"quantcheck\" name=\"the run is complete\">"
                    "<error message=\"%zu cases were judged, and %" PRId64 " did not run\"/></testcase>\n",
                    counts.passed + counts.failed, missing);
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        add_test_case(json_array_get(run->lines, i), xml);
    text_add(xml, "</testsuite>\n</testsuites>\n");
}
