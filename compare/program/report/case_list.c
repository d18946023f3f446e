/* Every case, as lines of text that the page's script filters and draws. */
#include "report/describe.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_CASES 30000
#define LONGEST_REMARK 200

static void add_remark(const json_t *result, text *to) {
    if (verdict_of(result) != PASS)
        summarise_failure(result, to);
    else if (*get_string(result, "identified"))
        text_add(to, get_string(result, "identified"));
    else if (json_object_get(result, "bound_share"))
        text_printf(to, "within %.3g%% of the outputs' RMS", 100 * get_number(result, "bound_share"));
}

/* The outcome, the kind, the id and a remark, between tabs. */
static void add_line(const json_t *result, text *html) {
    text remark = {0};
    add_remark(result, &remark);
    char *kind = kind_of_case(result);
    char *cut = format_string("%.*s", verdict_of(result) == PASS ? INT32_MAX : LONGEST_REMARK, text_chars(&remark));
    const char *cells[] = {outcome_name(result), kind, get_string(result, "case"), cut};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        text cell = {0};
        text_add_printable(&cell, cells[i]);
        text_add_markup(html, text_chars(&cell));
        text_add(html, i + 1 < COUNT_OF(cells) ? "\t" : "\n");
        text_free(&cell);
    }
    free(cut);
    free(kind);
    text_free(&remark);
}

void render_case_list(const results *run, text *html) {
    size_t count = json_array_size(run->lines);
    if (count == 0)
        return;
    text_add(html, "<h2 id=cases>Cases</h2>\n");
    if (count > MOST_CASES)
        add_elementf(html, "p class=note", "%zu more are in " RESULTS_NAME ".", count - MOST_CASES);
    text_add(html, "<pre id=case-lines class=scroll>");
    size_t listed = 0;
    for (int urgent = 1; urgent >= 0; urgent--)
        for (size_t i = 0; i < count && listed < MOST_CASES; i++)
            if (needs_attention(verdict_of(json_array_get(run->lines, i))) == urgent) {
                add_line(json_array_get(run->lines, i), html);
                listed++;
            }
    text_add(html, "</pre>\n");
}
