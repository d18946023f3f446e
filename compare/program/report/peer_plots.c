/* A benchmark's GEMMs beside the peer's: a panel for each scheme and M, with a pair of bars for each N x K. */
#include <math.h>

#include "cases/op.h"
#include "report/html.h"
#include "report/report.h"

static double mean_speed_over_peer(const json_t *members) {
    double logarithms = 0;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *result = json_array_get(members, i);
        logarithms += log(get_number(result, "peer_seconds") / get_number(result, "seconds"));
    }
    return exp(logarithms / (double)json_array_size(members));
}

static void render_panel(const char *name, const json_t *members, text *html) {
    text data = {0};
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *result = json_array_get(members, i);
        test_case c;
        if (!case_parse(get_string(result, "case"), &c, &(qc_error){0}))
            continue;
        text_printf(&data, "%" PRId64 "x%" PRId64 "\t%g\t%g\t", c.shape.dims[1], c.shape.dims[2],
                    get_number(result, "seconds") * 1e6, get_number(result, "peer_seconds") * 1e6);
        add_plot_label(&data, get_string(result, "backend"));
        text_add(&data, "\t");
        add_plot_label(&data, get_string(result, "peer"));
        text_add(&data, "\n");
    }
    text_add(html, "<figure>");
    add_plot(html, "peer", &data, "", name);
    add_elementf(html, "figcaption", "%s: %.2f×", name, mean_speed_over_peer(members));
    text_add(html, "</figure>");
    text_free(&data);
}

void render_peer_gemms(const results *run, text *html) {
    json_t *panels = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        json_t *result = json_array_get(run->lines, i);
        test_case c;
        if (get_number(result, "seconds") <= 0 || get_number(result, "peer_seconds") <= 0 ||
            !case_parse(get_string(result, "case"), &c, &(qc_error){0}) || !same(c.op->axes, "MNK") ||
            c.shape.rank != 3)
            continue;
        char *scheme = scheme_name(&c);
        char *name = format_string("%s %s, M = %" PRId64, case_op_name(&c), scheme, c.shape.dims[0]);
        json_array_append(member_array(panels, name), result);
        free(name);
        free(scheme);
    }
    if (json_object_size(panels) > 0) {
        add_element(html, "h2", "GEMMs beside the peer");
        add_element(html, "p",
                    "Shorter bars are faster. Each caption ends with the geometric mean of the speed over "
                    "the peer's.");
        text_add(html, "<div class=panels>");
        for (void *entry = json_object_iter(panels); entry; entry = json_object_iter_next(panels, entry))
            render_panel(json_object_iter_key(entry), json_object_iter_value(entry), html);
        text_add(html, "</div>");
    }
    json_decref(panels);
}
