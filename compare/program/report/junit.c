#include "report/describe.h"
#include "report/html.h"
#include "report/report.h"
#include "system/output.h"
#include "system/quoting.h"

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

static void add_evidence(const json_t *result, text *xml) {
    text words = {0};
    text_printf(&words, "judged: %s\n", get_string(result, "judged"));
    describe_evidence(result, "", &words);
    if (evidence_of(result) != EVIDENCE_COUNT && evidence_of(result) != BY_EVERY_BIT)
        add_element(xml, "system-out", words.chars);
    text_free(&words);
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
    else
        add_evidence(result, xml);
    text_add(xml, "</testcase>\n");
    free(group);
}

/* `objection` is an error of the run as a whole, or empty. */
static void render_suite(const results *run, const char *objection, text *xml) {
    tally counts = tally_results(run);
    size_t objections = *objection != '\0';
    text_printf(xml,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- " OWNER_MARK " -->\n<testsuites>\n"
                "<testsuite name=\"quantcheck\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n"
                "<properties>\n",
                json_array_size(run->lines) + objections, counts.of[WRONG],
                counts.failed - counts.of[WRONG] + objections, counts.skipped);
    for (evidence by = BY_EVERY_BIT; by < EVIDENCE_COUNT; by++)
        text_printf(xml, "<property name=\"%s\" value=\"%zu\"/>\n", evidence_names[by], counts.passed_by[by]);
    text_printf(xml, "<property name=\"inconclusive\" value=\"%zu\"/>\n</properties>\n", counts.of[INCONCLUSIVE]);
    if (objections) {
        text_add(xml, "<testcase classname=\"quantcheck\" name=\"the run is complete\"><error message=\"");
        text_add_markup(xml, objection);
        text_add(xml, "\"/></testcase>\n");
    }
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        add_test_case(json_array_get(run->lines, i), xml);
    text_add(xml, "</testsuite>\n</testsuites>\n");
}

/* A run that stopped early, judged nothing or left a case open must not look green to a CI server. */
void render_junit(const results *run, text *xml) {
    tally counts = tally_results(run);
    text objection = {0};
    if (missing_results(run) > 0 || !tally_judged(&counts))
        text_printf(&objection, "%zu cases were judged, and %" PRId64 " did not run", tally_judged(&counts),
                    missing_results(run));
    else if (counts.of[INCONCLUSIVE] && !counts.failed)
        text_printf(&objection, "inconclusive cases: %zu", counts.of[INCONCLUSIVE]);
    render_suite(run, text_chars(&objection), xml);
    text_free(&objection);
}

void render_unstarted_junit(const char *reason, text *xml) {
    char *objection = format_string("the run did not start: %s", reason);
    render_suite(&(results){0}, objection, xml);
    free(objection);
}
