/* A run's page: the verdict first, then what failed, the matrix, the plots and where it ran. */
#include <quantcheck/reference.h>

#include "report/causes.h"
#include "report/describe.h"
#include "report/html.h"
#include "report/report.h"

static void render_verdict(const results *run, text *html) {
    tally counts = tally_results(run);
    int64_t missing = missing_results(run);
    bool green = counts.failed == 0 && missing == 0 && counts.passed + counts.known > 0;
    text_printf(html, "<header class=%s>", green ? "good" : counts.failed ? "bad" : "unsure");
    add_element(html, "h1", green ? "Passed" : counts.failed ? "Failed" : missing ? "Incomplete" : "Nothing ran");
    text line = {0};
    text_printf(&line, "%zu passed, %zu failed, %zu skipped", counts.passed, counts.failed, counts.skipped);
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
    text_add(html, "</header>\n");
    text_free(&line);
}

void render_run(const results *run, text *body) {
    render_verdict(run, body);
    render_causes(run, body);
    render_failures(run, body);
    render_known_failures(run, body);
    render_matrix(run, body);
    render_skipped(run, body);
    render_format_error(run, body);
    render_throughput(run, body);
    render_gemm(run, body);
    render_peer_gemms(run, body);
    render_benchmarks(run, body);
    render_provenance(run, body);
}
