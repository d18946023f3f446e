/* Layers against recipes. Layers of a kind stand together, so a model of any depth fits one picture. */
#include <math.h>

#include "accuracy/report.h"
#include "report/html.h"

#define MOST_COLUMNS 800
#define MOST_LABELS 40
#define LONGEST_LABEL 36

typedef struct column {
    const json_t *result;
    char *kind;
    size_t index;
} column;

/* The name with its numbers as stars, and without its start if it is long. */
static char *kind_of(const char *name) {
    text kind = {0};
    const char *end = name + strlen(name) - (ends_with(name, ".weight") ? strlen(".weight") : 0);
    for (const char *c = name; c < end; c++) {
        size_t digits = c > name && c[-1] == '.' ? strspn(c, "0123456789") : 0;
        text_add_bytes(&kind, digits ? "*" : c, 1);
        c += digits ? digits - 1 : 0;
    }
    const char *tail = text_chars(&kind) + (kind.length > LONGEST_LABEL ? kind.length - LONGEST_LABEL : 0);
    while ((*tail & 0xC0) == 0x80)
        tail++;
    char *cut = format_string("%s%s", kind.length > LONGEST_LABEL ? "..." : "", tail);
    text_free(&kind);
    return cut;
}

static int compare_columns(const void *a, const void *b) {
    const column *first = a;
    const column *second = b;
    int order = strcmp(first->kind, second->kind);
    return order ? order : (first->index > second->index) - (first->index < second->index);
}

/* A cell that stands for several layers shows the worst. */
static void add_cells(const summary *s, const column *columns, size_t count, size_t each, const recipe_summary *r,
                      int row, text *data) {
    for (size_t first = 0; first < count; first += each) {
        double worst = INFINITY;
        for (size_t i = first; i < first + each && i < count; i++)
            worst = fmin(worst, quality_of(s, columns[i].result, r));
        text_printf(data, "%zu\t%d\t%.2f\n", first / each, row,
                    worst == r->quality || isnan(r->quality) ? 0 : fmax(fmin(worst - r->quality, 99), -99));
    }
}

static void add_kinds(const column *columns, size_t count, size_t each, text *data) {
    double last = -INFINITY;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && same(columns[end].kind, columns[first].kind))
            end++;
        double middle = (double)(first + end) / 2;
        if (middle - last < (double)count / MOST_LABELS)
            continue;
        last = middle;
        text_printf(data, "%g\t%g\t", middle / (double)each - 0.5, (double)first / (double)each - 0.5);
        add_plot_label(data, columns[first].kind);
        text_add(data, "\n");
    }
}

void render_heat_map(const summary *s, text *html) {
    size_t count = json_array_size(s->layers);
    if (count < 2)
        return;
    column *columns = must_allocate(count, sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        const json_t *result = json_array_get(s->layers, i);
        columns[i] = (column){result, kind_of(get_string(result, "tensor")), i};
    }
    qsort(columns, count, sizeof *columns, compare_columns);
    size_t each = (size_t)ceil_div((int64_t)count, MOST_COLUMNS);
    text data = {0};
    text names = {0};
    int rows = 0;
    for (size_t i = 0; i < s->recipe_count; i++) {
        if (s->recipes[i].is_variant)
            continue;
        text_printf(&names, "%d\t", rows);
        add_plot_label(&names, s->recipes[i].name);
        text_add(&names, "\n");
        add_cells(s, columns, count, each, &s->recipes[i], rows++, &data);
    }
    /* gnuplot draws no image of one row, so a lone recipe gets a second outside the picture. */
    if (rows == 1)
        add_cells(s, columns, count, each, s->recipes, 1, &data);
    text_printf(&data, "\n\n%s\n\n", text_chars(&names));
    add_kinds(columns, count, each, &data);

    text_add(html, "<h2>Layer by layer</h2>");
    add_elementf(html, "p",
                 "The SQNR of each layer's %s, against the recipe's figure for the whole. Red is worse. Layers of "
                 "a kind stand "
                 "together, from the first to the last.%s",
                 s->ranked_by == REAL_ACTIVATIONS ? "output" : "weights",
                 each > 1 ? " A cell shows the worst of several layers." : "");
    char *variables = format_string("rows = %d; cols = %" PRId64, rows, ceil_div((int64_t)count, (int64_t)each));
    add_plot(html, "heat_map", &data, variables, "A heat map of layers against recipes");
    free(variables);
    text_free(&names);
    text_free(&data);
    for (size_t i = 0; i < count; i++)
        free(columns[i].kind);
    free(columns);
}
