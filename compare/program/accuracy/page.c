/* An accuracy run's page: the advice and its plot, the findings, what failed, the other plots, then the figures. */
#include "accuracy/layer.h"
#include "accuracy/report.h"
#include "report/describe.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_ROWS 2000

static void render_opening(const summary *s, text *html) {
    tally counts = tally_results(s->run);
    int64_t missing = missing_results(s->run);
    bool unsure = missing || !tally_judged(&counts);
    text_printf(html, "<header%s>", counts.failed ? " class=bad" : unsure ? " class=unsure" : "");
    add_element(html, "h1",
                missing         ? "Incomplete"
                : counts.failed ? "Faults in the checkpoint"
                : unsure        ? "Nothing was measured"
                                : "Accuracy");
    strings advice = missing ? (strings){0} : state_recommendation(s);
    for (size_t i = 0; i < advice.count; i++)
        add_element(html, i ? "p" : "p class=advice", advice.items[i]);
    strings_free(&advice);
    if (missing)
        add_elementf(html, "p", "The run is incomplete: %" PRId64 " tensors were not measured.", missing);
    text_add(html, "</header>\n");
}

static void render_findings(const summary *s, text *html) {
    text line = {0};
    if (s->recipe_count) {
        bool built_in = json_is_true(json_object_get(s->run->header, "built_in"));
        text_printf(&line, "%zu recipes on %zu %s, ", s->recipe_count, json_array_size(s->measured),
                    built_in                            ? "built-in distributions"
                    : json_array_size(s->measured) == 1 ? "tensor"
                                                        : "tensors");
        add_count(&line, s->elements < 1e18 ? (int64_t)s->elements : INT64_MAX);
        text_add(
            &line,
            " elements in all. SQNR is signal over quantization noise: higher is better, and 6 dB is one bit.");
    }
    text_add(html, "<h2>Findings</h2>");
    add_element(html, "p", text_chars(&line));
    text_free(&line);
    strings findings = state_findings(s);
    text_add(html, "<ul>\n");
    for (size_t i = 0; i < findings.count; i++)
        add_element(html, "li", findings.items[i]);
    text_add(html, "</ul>\n");
    strings_free(&findings);
}

/* Takes the table. A long one starts folded. */
static void add_table(text *html, table t, size_t rows, const char *title) {
    text_printf(html, "<details%s>", rows <= 20 ? " open" : "");
    add_element(html, "summary", title);
    table_as_html(&t, html);
    if (rows > MOST_ROWS)
        add_elementf(html, "p class=note", "%zu more are in the CSV file.", rows - MOST_ROWS);
    text_add(html, "</details>\n");
    table_free(&t);
}

static void render_figures(const summary *s, text *html) {
    text_add(html, "<h2>Figures</h2>");
    add_table(html, recipes_table(s, false), 0, "By recipe");
    add_elementf(
        html, "p class=note",
        "Bits count the scales. SQNR averages each tensor's relative noise, weighted by its elements. Clipped "
        "values lie beyond the largest code, and flushed ones were not zero before. Layer dB is the SQNR of "
        "activations times weights with both quantized, on a sample of %d outputs a token; accumulator dB is "
        "that of the sum's own rounding alone. " ERRORS_CSV_NAME " has every figure for every tensor.",
        LAYER_OUTPUTS);
    add_table(html, recipes_table(s, true), MOST_ROWS, "With every rule and rounding mode");
    add_table(html, tensors_table(s, MOST_ROWS), json_array_size(s->measured), "By tensor");
}

/* Returns the picture. */
static text render_choices(const summary *s, text *html) {
    text picture = render_frontier(s, html);
    add_table(html, choices_table(s), 0, "Size, quality and hardware of each recipe");
    add_element(
        html, "p class=note",
        "Sizes count every measured tensor as quantized, with its scales. A recipe is native on a GPU whose "
        "tensor cores multiply its codes as they are. Elsewhere a kernel has to widen them first.");
    return picture;
}

bool write_accuracy_reports(const results *run, const char *folder, qc_error *error) {
    summary s = summarise(run);
    text html = {0};
    text picture = {0};
    render_opening(&s, &html);
    if (s.recipe_count && !json_array_size(s.quantized))
        picture = render_choices(&s, &html);
    render_findings(&s, &html);
    render_failures(run, &html);
    render_known_failures(run, &html);
    if (json_array_size(s.quantized)) {
        text_add(&html, "<h2>Quantized weights</h2>");
        add_table(&html, quantized_table(&s, MOST_ROWS), json_array_size(s.quantized), "By weight");
    }
    if (s.recipe_count) {
        if (json_array_size(s.quantized))
            picture = render_choices(&s, &html);
        render_heat_map(&s, &html);
        render_variants(&s, &html);
        render_histograms(&s, &html);
        render_figures(&s, &html);
    }
    render_skipped(run, &html);
    render_provenance(run, &html);
    bool written = write_accuracy_csv(&s, folder, error) &&
                   (!picture.length || write_into(folder, MAIN_PLOT_NAME, &picture, error)) &&
                   write_page(folder, "quantcheck: accuracy", &html, error);
    text_free(&picture);
    text_free(&html);
    summary_free(&s);
    return written;
}
