/* The page: the advice, quality against size, the figures, and the layers that matter. */
#include <math.h>

#include "accuracy/report.h"
#include "quality/quality.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_PLOTTED 40
#define WORST_LAYERS 10

static void render_advice(const results *run, text *html) {
    strings advice = recommend_by_quality(run);
    text_printf(html, "<header%s><h1>%s</h1>", missing_results(run) ? " class=unsure" : "",
                missing_results(run) ? "Incomplete" : "End-to-end quality");
    for (size_t i = 0; i < advice.count; i++)
        add_element(html, i + 1 < advice.count ? "p class=advice" : "p", advice.items[i]);
    text_add(html, "</header>\n");
    strings_free(&advice);
}

static const json_t *with_activations(const results *run, const json_t *weights) {
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (has_narrow_activations(result) && same(get_string(result, "recipe"), get_string(weights, "recipe")))
            return result;
    }
    return NULL;
}

/* A logarithmic axis has no place for 0. */
static void add_divergence(const json_t *result, text *data) {
    static const estimate_part parts[] = {ESTIMATE, LOWER_BOUND, UPPER_BOUND};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (estimate_of(result, "kl", parts[i]) > 0)
            text_printf(data, "\t%g", estimate_of(result, "kl", parts[i]));
        else
            text_add(data, "\tNaN");
}

static text render_plot(const results *run, text *html) {
    text data = {0};
    int count = 0;
    for (size_t i = 0; i < json_array_size(run->lines) && count < MOST_PLOTTED; i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (has_narrow_activations(result) || !(estimate_of(result, "kl", ESTIMATE) > 0))
            continue;
        add_plot_label(&data, get_string(result, "recipe"));
        text_printf(&data, "\t%g", megabytes_of(result, "bytes"));
        add_divergence(result, &data);
        add_divergence(with_activations(run, result), &data);
        text_add(&data, "\n\n\n");
        count++;
    }
    text picture = {0};
    if (count) {
        text_add(html, "<h2>Quality against size</h2>");
        char *variables = format_string("series = %d", count);
        picture = add_and_keep_plot(html, "quality", &data, variables, "KL divergence against size, by recipe");
        free(variables);
    }
    text_free(&data);
    return picture;
}

static void estimate_cell(table *t, const json_t *result, const char *figure, double gain, double offset,
                          int decimals) {
    if (isnan(estimate_of(result, figure, ESTIMATE)))
        table_text(t, "NaN or Inf");
    else
        table_printf(t, "%.*f (%.*f\u00A0to\u00A0%.*f)", decimals,
                     gain * estimate_of(result, figure, ESTIMATE) + offset, decimals,
                     gain * estimate_of(result, figure, LOWER_BOUND) + offset, decimals,
                     gain * estimate_of(result, figure, UPPER_BOUND) + offset);
}

static void render_figures(const results *run, bool narrow_activations, text *html) {
    table t = {0};
    table_headings(&t, "recipe|#MB|#KL|#perplexity|#its rise, %|#top-1, %");
    if (narrow_activations)
        table_headings(&t, "native on");
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (*get_string(result, "quantized") && has_narrow_activations(result) != narrow_activations)
            continue;
        table_text(&t, get_string(result, "recipe"));
        table_printf(&t, "%.1f", megabytes_of(result, "bytes"));
        estimate_cell(&t, result, "kl", 1, 0, 4);
        estimate_cell(&t, result, "perplexity", 1, 0, 2);
        estimate_cell(&t, result, "perplexity_ratio", 100, -100, 1);
        estimate_cell(&t, result, "top1", 100, 0, 1);
        if (narrow_activations)
            table_text(&t, *get_string(result, "made_of")
                               ? native_in_words(native_gpus(get_string(result, "made_of")))
                               : "");
    }
    add_element(html, "h2", narrow_activations ? "Weights and activations" : "Weights alone");
    table_as_html(&t, html);
    table_free(&t);
}

static void render_method(const results *run, text *html) {
    add_elementf(
        html, "p class=note",
        "KL is the divergence of the predicted distribution from the unquantized model's, in nats a token: 0 means "
        "no change. Top-1 is how often both models put the same token first. Brackets hold 95%% intervals. The "
        "rise "
        "in perplexity is taken token by token, so its interval is the tighter one. Sizes are of the whole model. "
        "Its "
        "linear layers, %.1f MB when wide, are quantized, and the embeddings and the head are not.",
        megabytes_of(run->header, "linear_bytes"));
}

static void render_plan(const json_t *plan, text *html) {
    const json_t *layers = json_object_get(plan, "layers");
    double total = 0;
    for (size_t i = 0; i < json_array_size(layers); i++)
        total += get_number(json_array_get(layers, i), "kl");
    text_add(html, "<h2>Which layers matter</h2>");
    add_elementf(
        html, "p",
        "The divergence that each layer's weights cause alone under %s, estimated from gradients. The estimates "
        "add up to %.2g. The plan keeps wide those that remove the most for their bytes.",
        get_string(plan, "made_of"), total);
    table t = {0};
    table_headings(&t, "layer|#KL|#share|#MB to keep it wide");
    for (size_t i = 0; i < json_array_size(layers) && i < WORST_LAYERS; i++) {
        const json_t *layer = json_array_get(layers, i);
        table_text(&t, get_string(layer, "name"));
        table_printf(&t, "%.2g", get_number(layer, "kl"));
        table_printf(&t, "%.1f%%", total > 0 ? 100 * get_number(layer, "kl") / total : 0);
        table_printf(&t, "%.2f", megabytes_of(layer, "extra_bytes"));
    }
    table_as_html(&t, html);
    table_free(&t);
    text names = {0};
    const json_t *wide = json_object_get(plan, "wide");
    for (size_t i = 0; i < json_array_size(wide); i++)
        if (json_is_string(json_array_get(wide, i)))
            text_printf(&names, "%s\n", json_string_value(json_array_get(wide, i)));
    text_add(html, "<details><summary>The layers that the plan keeps wide</summary>");
    add_element(html, "pre", text_chars(&names));
    text_add(html, "</details>\n");
    text_free(&names);
}

bool write_quality_reports(const results *run, const char *folder, qc_error *error) {
    text html = {0};
    render_advice(run, &html);
    text picture = render_plot(run, &html);
    render_figures(run, true, &html);
    render_figures(run, false, &html);
    render_method(run, &html);
    if (plan_of(run))
        render_plan(plan_of(run), &html);
    render_provenance(run, &html);
    bool written = (!picture.length || write_into(folder, QUALITY_PLOT_NAME, &picture, error)) &&
                   write_page(folder, "quantcheck: end-to-end quality", &html, error);
    text_free(&picture);
    text_free(&html);
    return written;
}
