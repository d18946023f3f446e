/* The plots of GEMM results: how they were judged, speed against shape, and error against K. */
#include "product/product.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_SERIES 8
#define LEAST_POINTS 3

static void add_point(json_t *all, const char *series, double x, double y) {
    json_array_append_new(member_array(all, series), json_pack("[ff]", x, y));
}

/* Draws the series that have enough points, those that reach highest first. */
static void plot_series(json_t *all, const char *plot, const char *title, const char *about, text *html) {
    text data = {0};
    size_t drawn = 0;
    for (; drawn < MOST_SERIES; drawn++) {
        const char *best = NULL;
        double highest = 0;
        for (void *entry = json_object_iter(all); entry; entry = json_object_iter_next(all, entry)) {
            const json_t *points = json_object_iter_value(entry);
            for (size_t i = 0; json_array_size(points) >= LEAST_POINTS && i < json_array_size(points); i++)
                if (json_real_value(json_array_get(json_array_get(points, i), 1)) > highest) {
                    highest = json_real_value(json_array_get(json_array_get(points, i), 1));
                    best = json_object_iter_key(entry);
                }
        }
        if (!best)
            break;
        json_t *points = json_object_get(all, best);
        for (size_t i = 0; i < json_array_size(points); i++) {
            const json_t *point = json_array_get(points, i);
            add_plot_label(&data, best);
            text_printf(&data, "\t%g\t%g\n", json_real_value(json_array_get(point, 0)),
                        json_real_value(json_array_get(point, 1)));
        }
        text_add(&data, "\n\n");
        json_array_clear(points);
    }
    if (drawn > 0) {
        add_element(html, "h2", title);
        add_element(html, "p", about);
        char *variables = format_string("series = %zu", drawn);
        add_plot(html, plot, &data, variables, title);
        free(variables);
    }
    text_free(&data);
}

static void add_speed(json_t *speeds, const test_case *c, const json_t *result, const char *who,
                      const char *seconds_key) {
    double seconds = get_number(result, seconds_key);
    if (seconds <= 0 || product_of(c)->gemm.epilogue != QC_EPILOGUE_NONE)
        return;
    char *scaling = case_value(c, "scaling");
    char *series = format_string("%s %s %s, N x K = %" PRId64 " x %" PRId64, who, product_of(c)->a, scaling,
                                 c->shape.dims[1], c->shape.dims[2]);
    add_point(speeds, series, (double)c->shape.dims[0], get_number(result, "flops") / seconds * 1e-12);
    free(series);
    free(scaling);
}

/* Rounding to a 16-bit output would hide the accumulator, and same-sign inputs show its bias. */
static void add_error(json_t *errors, const test_case *c, const json_t *result) {
    if (!same(c->out, "f32") || !same(c->pattern, "positive") || get_number(result, "kernel_error") <= 0)
        return;
    strings keys = split(get_string(result, "arithmetic"), ',');
    char *series = format_string("%s %s %s", product_of(c)->a, keys.items[0], keys.count > 1 ? keys.items[1] : "");
    add_point(errors, series, (double)c->shape.dims[2], get_number(result, "kernel_error"));
    free(series);
    strings_free(&keys);
}

static void count_judgement(json_t *counts, const json_t *result) {
    const char *arithmetic = get_string(result, "arithmetic");
    const char *why = evidence_of(result) == BY_IDENTIFYING ? "no order was named, and a known one gives every bit"
                      : strstr(arithmetic, "order=unexplained") || !strstr(arithmetic, "model=")
                          ? "the order of its sums is unexplained"
                      : strstr(arithmetic, "activation=approximate") ? "its activation is approximate"
                      : json_object_get(result, "sampled")
                          ? "the scalar code redid a sample, and the rest is bounded"
                      : json_object_get(result, "emulated") ? "block scales are emulated"
                      : strstr(arithmetic, "split=")        ? "K is split"
                                                            : "";
    char *row = format_string("%s%s%s", get_string(result, "judged"), *why ? ": " : "", why);
    count_member(counts, row);
    free(row);
}

static bool is_judged_product(const json_t *result) {
    return *get_string(result, "arithmetic") && *get_string(result, "judged");
}

void render_gemm_judges(const results *run, text *html) {
    json_t *counts = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        if (is_judged_product(json_array_get(run->lines, i)))
            count_judgement(counts, json_array_get(run->lines, i));
    add_counts(html, "How the GEMMs were judged", "judge", counts);
    json_decref(counts);
}

bool is_product(const test_case *c) {
    return same(c->op->axes, "MNK") && c->shape.rank == 3;
}

/* So that its shape alone says how much work it is. */
static bool is_one_product(const test_case *c) {
    return is_product(c) && !op_has_key(c->op, "groups");
}

void render_gemm(const results *run, text *html) {
    json_t *speeds = json_object();
    json_t *errors = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        test_case c;
        if (!is_judged_product(result))
            continue;
        if (!case_parse(get_string(result, "case"), &c, &(qc_error){0}) || !is_one_product(&c))
            continue;
        add_speed(speeds, &c, result, get_string(result, "backend"), "seconds");
        add_speed(speeds, &c, result, get_string(result, "peer"), "peer_seconds");
        add_error(errors, &c, result);
    }
    plot_series(speeds, "gemm_speed", "GEMM speed against shape",
                "The fastest families of shapes, with no epilogue. A sweep times with warm caches, and a benchmark "
                "with cold ones.",
                html);
    plot_series(errors, "gemm_error", "GEMM error against K",
                "The kernel's own error: the RMS of its difference from the exact product of the quantized inputs, "
                "relative to that product, on inputs of one sign.",
                html);
    json_decref(speeds);
    json_decref(errors);
}
