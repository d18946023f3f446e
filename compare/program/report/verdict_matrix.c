/* The verdicts, with a row for each recipe, layout or element, and a column for each op. */
#include "cases/case.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_OPS 32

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

static char *op_of(const json_t *result) {
    const char *id = get_string(result, "case");
    return format_string("%.*s", (int)strcspn(id, ":"), id);
}

static json_t *ops_that_ran(const results *run) {
    json_t *ran = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        char *name = op_of(json_array_get(run->lines, i));
        if (verdict_of(json_array_get(run->lines, i)) != UNSUPPORTED)
            count_member(ran, name);
        free(name);
    }
    return ran;
}

/* An op that never ran shows under Skipped. */
void render_matrix(const results *run, text *html) {
    json_t *ran = ops_that_ran(run);
    strings ops = {0};
    strings families = {0};
    tally(*cells)[MOST_OPS] = NULL;
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        char *name = op_of(result);
        bool shown = get_integer(ran, name) > 0;
        free(name);
        if (!shown)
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
