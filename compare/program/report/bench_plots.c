/* A benchmark's table, and for each scheme with several sizes a plot beside the ceiling and the peer. */
#include "cases/case.h"
#include "report/html.h"
#include "report/report.h"

#define LEAST_SIZES 4
#define FEW_TIMINGS 30

static bool is_benchmark(const json_t *result) {
    return json_object_get(result, "spread") && get_number(result, "seconds") > 0;
}

static void add_ratio(text *html, double ratio, int decimals, const char *unit) {
    if (ratio > 0)
        add_elementf(html, "td class=number", "%.*f%s", decimals, ratio, unit);
    else
        add_element(html, "td", "");
}

void render_timings(const results *run, text *html) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        count += is_benchmark(json_array_get(run->lines, i));
    if (count == 0)
        return;
    text_printf(html, "<h2>Timings</h2><details%s><summary>%zu in all</summary>",
                count <= FEW_TIMINGS ? " open" : "", count);
    begin_table(html, "case|µs|spread|GB/s|of the ceiling|speed over the peer|fastest peer");
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (!is_benchmark(result))
            continue;
        text_add(html, "<tr>");
        add_element(html, "td class=case", get_string(result, "case"));
        add_elementf(html, "td class=number", "%.1f", get_number(result, "seconds") * 1e6);
        add_elementf(html, "td class=number", "%.1f%%", get_number(result, "spread") * 100);
        add_elementf(html, "td class=number", "%.0f",
                     get_number(result, "bytes") / get_number(result, "seconds") * 1e-9);
        add_ratio(html, 100 * get_number(result, "ceiling_seconds") / get_number(result, "seconds"), 1, "%");
        add_ratio(html, speed_over_fastest_peer(result), 2, "×");
        add_element(html, "td", get_string(result, "peer"));
        text_add(html, "</tr>\n");
    }
    end_table(html);
    text_add(html, "</details>\n");
}

static void add_rate(text *data, const json_t *result, const char *key) {
    double seconds = get_number(result, key);
    if (seconds > 0)
        text_printf(data, "\t%g", get_number(result, "bytes") / seconds * 1e-9);
    else
        text_add(data, "\tNaN");
}

static void render_scheme(const char *name, const json_t *members, text *html) {
    text data = {0};
    const char *peer = "";
    for (size_t i = 0; i < json_array_size(members); i++)
        if (*get_string(json_array_get(members, i), "peer"))
            peer = get_string(json_array_get(members, i), "peer");
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *result = json_array_get(members, i);
        text_printf(&data, "%g", get_number(result, "bytes"));
        add_rate(&data, result, "seconds");
        add_rate(&data, result, "ceiling_seconds");
        add_rate(&data, result, "peer_seconds");
        const char *labels[] = {name, get_string(result, "backend"), peer};
        for (size_t n = 0; n < COUNT_OF(labels); n++) {
            text_add(&data, "\t");
            add_plot_label(&data, labels[n]);
        }
        text_add(&data, "\n");
    }
    add_plot(html, "bench", &data, *peer ? "has_peer = 1" : "has_peer = 0", name);
    text_free(&data);
}

void render_benchmarks(const results *run, text *html) {
    json_t *schemes = json_object();
    const char *ceiling = "";
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        json_t *result = json_array_get(run->lines, i);
        test_case c;
        if (!is_benchmark(result) || !case_parse(get_string(result, "case"), &c, &(qc_error){0}))
            continue;
        char *scheme = scheme_name(&c);
        char *name = format_string("%s %s", case_op_name(&c), scheme);
        json_array_append(member_array(schemes, name), result);
        ceiling = *ceiling ? ceiling : get_string(result, "ceiling");
        free(name);
        free(scheme);
    }
    if (json_object_size(schemes) > 0) {
        text_add(html, "<h2>Benchmarks</h2>");
        add_elementf(html, "p", "Each case was checked, then timed on operands that rotate past the cache.%s%s%s",
                     *ceiling ? " The ceiling, timed in the same run, is " : "", ceiling, *ceiling ? "." : "");
        text_add(html, "<div class=panels>");
        for (void *entry = json_object_iter(schemes); entry; entry = json_object_iter_next(schemes, entry))
            if (json_array_size(json_object_iter_value(entry)) >= LEAST_SIZES &&
                !strstr(json_object_iter_key(entry), "gemm "))
                render_scheme(json_object_iter_key(entry), json_object_iter_value(entry), html);
        text_add(html, "</div>");
    }
    json_decref(schemes);
}
