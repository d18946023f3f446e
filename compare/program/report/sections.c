/* The sections that the pages of a run and of an accuracy study share. */
#include "report/describe.h"
#include "report/explanation.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_FAILURES_SHOWN 100

static void render_in_full(const results *run, bool (*belongs)(const json_t *), const char *heading, text *html) {
    size_t shown = 0;
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (!belongs(result) || shown++ >= MOST_FAILURES_SHOWN)
            continue;
        text details = {0};
        describe_failure(result, "", &details);
        text_printf(html, "%s<details%s><summary>", shown == 1 ? heading : "", shown == 1 ? " open" : "");
        add_element(html, fails_the_run(result) ? "b class=failed" : "b", get_string(result, "verdict"));
        text_add(html, " ");
        add_element(html, "code", get_string(result, "case"));
        text_add(html, "</summary>");
        add_element(html, "pre", text_chars(&details));
        render_map(result, html);
        text_add(html, "</details>\n");
        text_free(&details);
    }
    if (shown > MOST_FAILURES_SHOWN)
        add_elementf(html, "p class=note", "%zu more are in " RESULTS_NAME ".", shown - MOST_FAILURES_SHOWN);
}

void render_failures(const results *run, text *html) {
    render_in_full(run, fails_the_run, "<h2 id=failures>Failures</h2>\n", html);
}

void render_inconclusive(const results *run, text *html) {
    render_in_full(run, leaves_the_run_open, "<h2 id=inconclusive>Inconclusive</h2>\n", html);
}

void render_known_failures(const results *run, text *html) {
    size_t shown = 0;
    /* Those that pass come first, since they ask for an edit. */
    for (int passing = 1; passing >= 0; passing--)
        for (size_t i = 0; i < json_array_size(run->lines); i++) {
            const json_t *result = json_array_get(run->lines, i);
            if (!is_known(result) || (verdict_of(result) == PASS) != passing || shown++ >= MOST_FAILURES_SHOWN)
                continue;
            if (shown == 1) {
                text_add(html, "<h2>Known failures</h2>");
                begin_table(html, "verdict|case|reason");
            }
            text_add(html, "<tr>");
            add_element(html, passing ? "td class=good" : "td class=unsure",
                        passing ? "now passes" : get_string(result, "verdict"));
            add_element(html, "td class=case", get_string(result, "case"));
            add_element(html, "td", get_string(result, "known"));
            text_add(html, "</tr>\n");
        }
    if (shown)
        end_table(html);
    if (shown > MOST_FAILURES_SHOWN)
        add_elementf(html, "p class=note", "%zu more are in " RESULTS_NAME ".", shown - MOST_FAILURES_SHOWN);
}

void render_skipped(const results *run, text *html) {
    json_t *reasons = count_skip_reasons(run);
    add_counts(html, "Skipped", "reason", reasons);
    json_decref(reasons);
}

void render_provenance(const results *run, text *html) {
    static const char *const fields[] = {"command",       "started",   "device",  "driver",  "libraries",
                                         "plugin_digest", "processor", "machine", "version", "commit"};
    text_add(html, "<h2 id=run>This run</h2><table class=facts>\n");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (*get_string(run->header, fields[i])) {
            text_printf(html, "<tr><th>%s</th>", fields[i]);
            add_element(html, "td", get_string(run->header, fields[i]));
            text_add(html, "</tr>\n");
        }
    if (get_integer(run->header, "shards"))
        text_printf(html, "<tr><th>shard</th><td>%" PRId64 " of %" PRId64 "</td></tr>\n",
                    get_integer(run->header, "shard"), get_integer(run->header, "shards"));
    if (get_integer(run->header, "merged"))
        text_printf(html, "<tr><th>merged from</th><td>%" PRId64 " shards</td></tr>\n",
                    get_integer(run->header, "merged"));
    text_add(html, "</table>\n");
}
