/* A run's page: the verdict first, then what failed, the matrix, the plots and where it ran. */
#include "cases/case.h"
#include "report/causes.h"
#include "report/describe.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_FAILURES_SHOWN 100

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
        compared += smaller(larger(get_integer(json_array_get(run->lines, i), "compared"), 0), QC_MAX_EXTENT) *
                    (compared < INT64_MAX / 2);
    text_add(&line, ". ");
    add_count(&line, compared);
    text_add(&line, " results compared, for the ");
    describe_backend(run->header, &line);
    add_element(html, "p", line.chars);
    text_add(html, "</header>\n");
    text_free(&line);
}

void render_failures(const results *run, text *html) {
    size_t shown = 0;
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (!fails_the_run(result) || shown++ >= MOST_FAILURES_SHOWN)
            continue;
        text details = {0};
        describe_failure(result, "", &details);
        text_printf(html, "%s<details%s><summary>", shown == 1 ? "<h2>Failures</h2>\n" : "",
                    shown <= 3 ? " open" : "");
        add_element(html, "b class=failed", get_string(result, "verdict"));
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

static void render_cell(const tally *counts, text *html) {
    text cell = {0};
    for (verdict v = PASS; v < VERDICT_COUNT; v++)
        if (counts->of[v])
            text_printf(&cell, "%s%zu %s", cell.length ? ", " : "", counts->of[v], verdict_names[v]);
    if (counts->known)
        text_printf(&cell, "%s%zu known to fail", cell.length ? ", " : "", counts->known);
    add_element(html,
                counts->failed    ? "td class=bad"
                : counts->passed  ? "td class=good"
                : counts->skipped ? "td class=unsure"
                                  : "td",
                text_chars(&cell));
    text_free(&cell);
}

#define MOST_OPS 32

/* Adds the op that starts a case id, and returns whether it was there already. */
static bool note_op(json_t *ops, const json_t *result, bool add) {
    const char *id = get_string(result, "case");
    char *name = format_string("%.*s", (int)strcspn(id, ":"), id);
    bool present = json_object_get(ops, name) != NULL;
    if (add)
        json_object_set_new(ops, name, json_true());
    free(name);
    return present;
}

/* A row for each recipe, layout or element, and a column for each op. An op that never ran shows under Skipped. */
static void render_matrix(const results *run, text *html) {
    json_t *ran = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        note_op(ran, json_array_get(run->lines, i), verdict_of(json_array_get(run->lines, i)) != UNSUPPORTED);
    strings ops = {0};
    strings families = {0};
    tally(*cells)[MOST_OPS] = NULL;
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (!note_op(ran, result, false))
            continue;
        test_case c;
        bool known = case_parse(get_string(result, "case"), &c, &(qc_error){0});
        size_t before = families.count;
        size_t row = strings_intern(&families, known ? case_family(&c) : "other");
        if (families.count > before) {
            cells = must_resize(cells, families.count, sizeof *cells);
            memset(cells[row], 0, sizeof *cells);
        }
        tally_add(&cells[row][strings_intern(&ops, known ? case_op_name(&c) : "other")], result);
    }
    text headings = {0};
    for (size_t col = 0; col < ops.count; col++)
        text_printf(&headings, "|%s", ops.items[col]);
    text_add(html, "<h2>Verdicts</h2>");
    begin_table(html, text_chars(&headings));
    for (size_t row = 0; cells && row < families.count; row++) {
        text_add(html, "<tr>");
        add_element(html, "th", families.items[row]);
        for (size_t col = 0; col < ops.count; col++)
            render_cell(&cells[row][col], html);
        text_add(html, "</tr>\n");
    }
    end_table(html);
    text_free(&headings);
    json_decref(ran);
    free(cells);
    strings_free(&ops);
    strings_free(&families);
}

void render_skipped(const results *run, text *html) {
    json_t *reasons = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (verdict_of(result) == UNSUPPORTED)
            put_integer(reasons, get_string(result, "reason"),
                        get_integer(reasons, get_string(result, "reason")) + 1);
    }
    if (json_object_size(reasons) > 0) {
        text_add(html, "<h2>Skipped</h2>");
        begin_table(html, "cases|reason");
        for (void *entry = json_object_iter(reasons); entry; entry = json_object_iter_next(reasons, entry)) {
            text_printf(html, "<tr><td class=number>%" PRId64 "</td>",
                        get_integer(reasons, json_object_iter_key(entry)));
            add_element(html, "td", json_object_iter_key(entry));
            text_add(html, "</tr>\n");
        }
        end_table(html);
    }
    json_decref(reasons);
}

void render_provenance(const results *run, text *html) {
    static const char *const fields[] = {"command",   "started", "device",  "driver", "libraries",
                                         "processor", "machine", "version", "commit"};
    text_add(html, "<h2>This run</h2><table>\n");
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
    render_benchmarks(run, body);
    render_provenance(run, body);
}
