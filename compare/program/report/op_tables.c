/* A table for each op: its verdicts, and under each the kinds of case that got it. */
#include "cases/case.h"
#include "report/describe.h"
#include "report/html.h"
#include "report/report.h"

/* The worst first. */
static const struct {
    const char *name, *cell;
} outcomes[] = {{"crash", "th class=bad"},    {"timeout", "th class=bad"},         {"error", "th class=bad"},
                {"wrong", "th class=bad"},    {"inconclusive", "th class=unsure"}, {"known", "th class=unsure"},
                {"exact", "th class=good"},   {"identified", "th class=good"},     {"bounded", "th class=good"},
                {"sampled", "th class=good"}, {"pass", "th class=good"},           {"unsupported", "th"}};

const char *outcome_name(const json_t *result) {
    if (needs_attention(verdict_of(result)) && is_known(result))
        return "known";
    bool has_evidence = verdict_of(result) == PASS && evidence_of(result) != EVIDENCE_COUNT;
    return get_string(result, has_evidence ? "judged" : "verdict");
}

char *kind_of_case(const json_t *result) {
    test_case c;
    const char *family = case_parse(get_string(result, "case"), &c, &(qc_error){0}) ? case_family(&c) : NULL;
    return must_copy(family ? family : "other");
}

static int64_t total_of(json_t *counts) {
    int64_t total = 0;
    const char *kind;
    json_t *count;
    json_object_foreach(counts, kind, count) {
        total += json_integer_value(count);
    }
    return total;
}

/* The page's script turns a click on the link into a filter of the list of cases. */
static void render_kind(const char *op_name, const char *outcome, const char *kind, int64_t count, text *html) {
    text_printf(html, "<a href=#cases data-outcome=%s data-op=\"", outcome);
    text_add_markup(html, op_name);
    text_add(html, "\" data-kind=\"");
    text_add_markup(html, kind);
    text_add(html, "\">");
    text_add_markup(html, kind);
    text_add(html, " <b>");
    add_count(html, count);
    text_add(html, "</b></a> ");
}

static void render_op(const char *op_name, const json_t *by_outcome, text *html) {
    text_add(html, "<table class=op>");
    add_element(html, "caption", op_name);
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        json_t *counts = json_object_get(by_outcome, outcomes[i].name);
        if (!counts)
            continue;
        text_printf(html, "<tr><%s>", outcomes[i].cell);
        add_count(html, total_of(counts));
        text_printf(html, " %s</th><td>", outcomes[i].name);
        const char *kind;
        json_t *count;
        json_object_foreach(counts, kind, count) {
            render_kind(op_name, outcomes[i].name, kind, json_integer_value(count), html);
        }
        text_add(html, "</td></tr>\n");
    }
    text_add(html, "</table>\n");
}

void render_op_tables(const results *run, text *html) {
    json_t *ops = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        const char *id = get_string(result, "case");
        char *op_name = format_string("%.*s", (int)strcspn(id, ":"), id);
        char *kind = kind_of_case(result);
        count_member(member_object(member_object(ops, op_name), outcome_name(result)), kind);
        free(kind);
        free(op_name);
    }
    if (json_object_size(ops) > 0)
        text_add(html,
                 "<h2 id=ops>Verdicts by op</h2><p class=note>A pass is <b>exact</b> if every bit is that of the "
                 "arithmetic that was named, and <b>identified</b> if none was named and a known one gives "
                 "every bit. A <b>bounded</b> pass lies within a tight bound, and of a <b>sampled</b> one a part "
                 "was compared bit for bit. Choose a count to list its cases.</p>\n");
    const char *op_name;
    json_t *by_outcome;
    json_object_foreach(ops, op_name, by_outcome) {
        render_op(op_name, by_outcome, html);
    }
    json_decref(ops);
}
