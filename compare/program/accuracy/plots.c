/* The plots that compare recipes over the whole model. */
#include <math.h>

#include "accuracy/report.h"
#include "accuracy/schemes.h"
#include "report/html.h"

#define LABEL_ROWS 26.0 /* how many labels fit on the main plot's height */
#define LINES_IN_PANEL 5

static int compare_by_quality(const void *a, const void *b) {
    const recipe_summary *first = a;
    const recipe_summary *second = b;
    if (first->width != second->width)
        return first->width - second->width;
    return first->quality != second->quality ? (first->quality > second->quality ? 1 : -1)
                                             : strcmp(first->name, second->name);
}

/* Pushes neighbours apart, both ways, until `gap` lies between them. */
static void spread_labels(double *heights, size_t count, double gap) {
    for (size_t round = 0; round < 20 * count; round++)
        for (size_t i = 1; i < count; i++) {
            double overlap = fmax(gap - (heights[i] - heights[i - 1]), 0);
            heights[i - 1] -= overlap / 2;
            heights[i] += overlap / 2;
        }
}

/* The labels of one width stand in a column, to the right of their points. */
static void add_width(const summary *s, const recipe_summary *points, size_t count, double gap, text *data) {
    double *heights = must_allocate(count, sizeof *heights);
    double right = 0;
    for (size_t i = 0; i < count; i++) {
        heights[i] = points[i].quality;
        right = fmax(right, points[i].bits);
    }
    spread_labels(heights, count, gap);
    for (size_t i = 0; i < count; i++) {
        char *label = format_string("%s, %.1f dB", points[i].name, points[i].quality);
        add_plot_label(data, label);
        text_printf(data, "\t%.3f\t%.3f\t%.3f\t%.3f\t%d\n", points[i].bits, points[i].quality, right + 0.2,
                    heights[i], points[i].name == best_at_width(s, points[i].width)->name);
        free(label);
    }
    free(heights);
}

static bool is_drawn(const summary *s, const recipe_summary *r) {
    return isfinite(r->quality) && r->width >= 1 && (!r->is_variant || r == best_at_width(s, r->width));
}

text render_frontier(const summary *s, text *html) {
    recipe_summary *points = must_allocate(s->recipe_count, sizeof *points);
    size_t count = 0;
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (size_t i = 0; i < s->recipe_count; i++)
        if (is_drawn(s, &s->recipes[i])) {
            points[count++] = s->recipes[i];
            lowest = fmin(lowest, s->recipes[i].quality);
            highest = fmax(highest, s->recipes[i].quality);
        }
    qsort(points, count, sizeof *points, compare_by_quality);
    text data = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && points[end].width == points[first].width)
            end++;
        add_width(s, points + first, end - first, (highest - lowest + 4) / LABEL_ROWS, &data);
    }
    text picture = {0};
    if (count) {
        text_add(html, "<h2>Quality against size</h2>");
        char *variables = format_string("megabytes_a_bit = %.9e; of_outputs = %d", s->elements / 8e6,
                                        s->ranked_by == REAL_ACTIVATIONS);
        picture = add_and_keep_plot(html, "frontier", &data, variables, "SQNR against size, by recipe");
        free(variables);
    }
    text_free(&data);
    free(points);
    return picture;
}

static void add_bar(const recipe_summary *r, const char *key, bool is_base, text *data) {
    char *start = format_string(" %s=", key);
    const char *value = strstr(r->keys, start);
    if (value && isfinite(r->sqnr)) {
        value += strlen(start);
        char *label = format_string("%.*s", (int)strcspn(value, " "), value);
        add_plot_label(data, label);
        text_printf(data, "\t%.3f\t%d\t", r->sqnr, is_base);
        free(label);
        label = format_string("%.2f dB, %.2f%% clipped", r->sqnr, 100 * r->clipped);
        add_plot_label(data, label);
        text_add(data, "\n");
        free(label);
    }
    free(start);
}

static void add_variant_panel(const summary *s, const recipe_summary *base, const char *key, text *panels) {
    text data = {0};
    for (size_t i = 0; i < s->recipe_count; i++)
        if (same(varied_key(s->recipes[i].name, base->name), key)) {
            if (!data.length)
                add_bar(base, key, true, &data);
            add_bar(&s->recipes[i], key, false, &data);
        }
    if (data.length) {
        const char *what = same(key, "rule")             ? "the rule of its E8M0 scales"
                           : same(key, "scale_rounding") ? "the rounding of its E4M3 scales"
                                                         : "the rounding of its elements";
        text_add(panels, "<div>");
        add_elementf(panels, "h3", "%s: %s", base->name, what);
        add_plot(panels, "variants", &data, "", what);
        text_add(panels, "</div>");
    }
    text_free(&data);
}

/* Takes the panels. */
static void add_section(text *html, const char *title, const char *explanation, text *panels) {
    if (panels->length) {
        add_element(html, "h2", title);
        add_element(html, "p", explanation);
        text_printf(html, "<div class=pairs>%s</div>\n", panels->chars);
    }
    text_free(panels);
}

void render_variants(const summary *s, text *html) {
    text panels = {0};
    for (const char *const *key = study_keys; *key; key++)
        for (size_t i = 0; i < s->recipe_count; i++)
            add_variant_panel(s, &s->recipes[i], *key, &panels);
    add_section(html, "Scale rules and rounding modes",
                "Each panel changes one choice of a recipe. The orange bar is the recipe's own.", &panels);
}

static void add_histogram_panel(const summary *s, size_t *next, int width, text *panels) {
    text data = {0};
    int lines = 0;
    for (; *next < s->recipe_count && lines < LINES_IN_PANEL; ++*next) {
        const recipe_summary *r = &s->recipes[*next];
        if (r->width != width || r->is_variant || !isfinite(r->sqnr))
            continue;
        for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
            add_plot_label(&data, r->name);
            text_printf(&data, "\t%.2f\t%.3f\n", (bin - HISTOGRAM_ONE + 0.5) / 2, 100 * r->histogram[bin]);
        }
        text_add(&data, "\n\n");
        lines++;
    }
    if (lines) {
        char *variables = format_string("series = %d", lines);
        text_printf(panels, "<div><h3>%d-bit elements</h3>", width);
        add_plot(panels, "histogram", &data, variables, "A histogram of the errors' sizes");
        text_add(panels, "</div>");
        free(variables);
    }
    text_free(&data);
}

void render_histograms(const summary *s, text *html) {
    text panels = {0};
    for (int width = 1; width <= WIDEST_ELEMENT; width++)
        for (size_t next = 0; next < s->recipe_count;)
            add_histogram_panel(s, &next, width, &panels);
    add_section(
        html, "How large the errors are",
        "The share of elements in each half binade of error, on a sample of each tensor. The first bin also "
        "holds every smaller error and the exact values, and the last every larger one.",
        &panels);
}
