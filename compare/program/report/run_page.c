/* A run's page: the verdict first, then the causes of failure and the plots, then the details. */
#include <quantcheck/reference.h>

#include "report/causes.h"
#include "report/coverage.h"
#include "report/describe.h"
#include "report/html.h"
#include "report/report.h"

static const char *passing_headline(const tally *counts) {
    size_t bounded = counts->passed_by[BY_BOUND];
    if (counts->passed == 0)
        return "Only known failures";
    if (bounded)
        return bounded == counts->passed ? "Within bounds, not compared bit for bit"
                                         : "Passed, in part only within bounds";
    return counts->passed_by[BY_SAMPLE] ? "Passed, with sampled cases" : "Passed";
}

static void render_headline(const tally *counts, int64_t missing, text *html) {
    const char *doubt = missing                    ? "Incomplete"
                        : counts->of[INCONCLUSIVE] ? "Inconclusive"
                        : !tally_judged(counts)    ? "Nothing ran"
                                                   : NULL;
    text_printf(html, "<header class=%s>", counts->failed ? "bad" : doubt ? "unsure" : "good");
    add_element(html, "h1", counts->failed ? "Failed" : doubt ? doubt : passing_headline(counts));
}

static void render_verdict(const results *run, text *html) {
    tally counts = tally_results(run);
    int64_t missing = missing_results(run);
    render_headline(&counts, missing, html);
    text line = {0};
    text_printf(&line, "%zu passed, %zu failed, %zu skipped", counts.passed, counts.failed, counts.skipped);
    if (counts.of[INCONCLUSIVE])
        text_printf(&line, ", of which %zu inconclusive", counts.of[INCONCLUSIVE]);
    if (missing)
        text_printf(&line, "; the run is incomplete, and %" PRId64 " cases did not run", missing);
    int64_t compared = 0;
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        compared += min_i64(max_i64(get_integer(json_array_get(run->lines, i), "compared"), 0), QC_MAX_EXTENT) *
                    (compared < INT64_MAX / 2);
    text_add(&line, ". ");
    add_count(&line, compared);
    text_add(&line, " results compared, for the ");
    describe_backend(run->header, &line);
    add_element(html, "p", line.chars);
    text_free(&line);
    describe_passes(&counts, &line);
    if (line.length)
        add_elementf(html, "p", "Passes: %s.", line.chars);
    text_free(&line);
    summarise_coverage(run, &line);
    if (line.length)
        add_elementf(html, "p", "Its %s.", line.chars);
    text_add(html, "</header>\n");
    text_free(&line);
}

static void render_links(const results *run, text *html) {
    tally counts = tally_results(run);
    if (json_array_size(run->lines) > 0)
        text_printf(html,
                    "<nav><a href=#ops>Verdicts by op</a>%s%s<a href=#cases>Filter the cases</a>"
                    "<a href=#run>This run</a></nav>\n",
                    counts.failed ? "<a href=#failures>Failures</a>" : "",
                    counts.of[INCONCLUSIVE] ? "<a href=#inconclusive>Inconclusive</a>" : "");
}

void render_run(const results *run, text *body) {
    static void (*const sections[])(const results *, text *) = {
        render_verdict,    render_links,        render_causes,         render_coverage,     render_peers,
        render_benchmarks, render_throughput,   render_gemm,           render_format_error, render_op_tables,
        render_failures,   render_inconclusive, render_known_failures, render_timings,      render_gemm_judges,
        render_skipped,    render_case_list,    render_provenance};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        sections[i](run, body);
}
