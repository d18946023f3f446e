/* A benchmark's times beside the peers': a panel for each scheme, and in products for each M, with a group of bars
 * for each shape. */
#include <math.h>
#include <string.h>

#include "cases/op.h"
#include "report/html.h"
#include "report/report.h"

#define MOST_PEERS 6 /* in a panel, which has no colours for more */

static double mean_speed_over_fastest(const json_t *members) {
    double logarithms = 0;
    for (size_t i = 0; i < json_array_size(members); i++)
        logarithms += log(speed_over_fastest_peer(json_array_get(members, i)));
    return exp(logarithms / (double)json_array_size(members));
}

/* As the keys of an object. */
static json_t *peers_among(const json_t *members) {
    json_t *peers = json_object();
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *speeds = speeds_over_peers(json_array_get(members, i));
        for (void *entry = json_object_iter(speeds); entry && json_object_size(peers) < MOST_PEERS;
             entry = json_object_iter_next(speeds, entry))
            count_member(peers, json_object_iter_key(entry));
        json_decref(speeds);
    }
    return peers;
}

static void add_bars(text *data, const json_t *result, const test_case *c, json_t *peers) {
    json_t *speeds = speeds_over_peers(result);
    char *shape = case_value(c, "shape");
    add_plot_label(data, is_product(c) ? strchr(shape, 'x') + 1 : shape);
    free(shape);
    text_add(data, "\t1\t");
    add_plot_label(data, get_string(result, "backend"));
    for (void *entry = json_object_iter(peers); entry; entry = json_object_iter_next(peers, entry)) {
        text_printf(data, "\t%g\t", get_number(speeds, json_object_iter_key(entry)));
        add_plot_label(data, json_object_iter_key(entry));
    }
    text_add(data, "\n");
    json_decref(speeds);
}

static void render_panel(const char *name, const json_t *members, text *html) {
    json_t *peers = peers_among(members);
    text data = {0};
    bool products = false;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *result = json_array_get(members, i);
        test_case c;
        if (!case_parse(get_string(result, "case"), &c, &(qc_error){0}))
            continue;
        products = is_product(&c);
        add_bars(&data, result, &c, peers);
    }
    char *variables = format_string("bars = %zu; products = %d", json_object_size(peers) + 1, products);
    text_add(html, "<figure>");
    add_plot(html, "peer", &data, variables, name);
    add_elementf(html, "figcaption", "%s: %.2f×", name, mean_speed_over_fastest(members));
    text_add(html, "</figure>");
    free(variables);
    text_free(&data);
    json_decref(peers);
}

void render_peers(const results *run, text *html) {
    json_t *panels = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        json_t *result = json_array_get(run->lines, i);
        test_case c;
        if (speed_over_fastest_peer(result) <= 0 || !case_parse(get_string(result, "case"), &c, &(qc_error){0}))
            continue;
        char *scheme = scheme_name(&c);
        char *name = is_product(&c)
                         ? format_string("%s %s, M = %" PRId64, case_op_name(&c), scheme, c.shape.dims[0])
                         : format_string("%s %s", case_op_name(&c), scheme);
        json_array_append(member_array(panels, name), result);
        free(name);
        free(scheme);
    }
    if (json_object_size(panels) > 0) {
        add_element(html, "h2", "Beside the peers");
        add_element(html, "p",
                    "Shorter bars are faster. Each caption ends with the geometric mean of the speed over "
                    "the fastest peer's.");
        text_add(html, "<div class=panels>");
        for (void *entry = json_object_iter(panels); entry; entry = json_object_iter_next(panels, entry))
            render_panel(json_object_iter_key(entry), json_object_iter_value(entry), html);
        text_add(html, "</div>");
    }
    json_decref(panels);
}
