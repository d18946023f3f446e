/* The plots of a sweep: what each recipe loses, and how fast the backend ran. */
#include <math.h>

#include "cases/op.h"
#include "report/html.h"
#include "report/report.h"

#define LEAST_ELEMENTS 4096 /* an error measured on fewer is mostly noise */
#define MOST_SCHEMES 48
#define SIZE_BINS 48
#define MOST_SERIES 8

typedef struct scheme_error {
    char *name;
    double sum[2], count[2]; /* of SQNRs: [0] on normal data or the user's, [1] on heavy tails */
} scheme_error;

/* Only the choices that define a format: not strides, layouts or quirks. */
static bool is_plain_scheme(const test_case *c) {
    test_case rest = *c;
    static const char *const allowed[] = {"recipe", "element", "block",   "rule", "global",
                                          "input",  "shape",   "pattern", "seed", "tensor"};
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        case_mark(&rest, allowed[i], false);
    return rest.given == 0 && case_rows(c) * case_cols(c) >= LEAST_ELEMENTS;
}

static double mean_sqnr(const scheme_error *scheme, int column) {
    return scheme->count[column] > 0 ? scheme->sum[column] / scheme->count[column] : NAN;
}

static int compare_schemes(const void *a, const void *b) {
    const scheme_error *first = a;
    const scheme_error *second = b;
    double difference = mean_sqnr(first, first->count[0] == 0) - mean_sqnr(second, second->count[0] == 0);
    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(first->name, second->name);
}

static size_t gather_errors(const results *run, scheme_error *schemes, strings *names, bool *from_file) {
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        test_case c;
        if (!json_object_get(result, "sqnr_db") || !case_parse(get_string(result, "case"), &c, &(qc_error){0}) ||
            c.shape.rank == 0 || !is_plain_scheme(&c))
            continue;
        c.input = "bf16";
        char *name = scheme_name(&c);
        size_t index = strings_intern(names, name);
        free(name);
        if (index >= MOST_SCHEMES)
            continue;
        int column = same(c.pattern, "heavy");
        *from_file |= same(c.pattern, "file");
        schemes[index].name = names->items[index];
        schemes[index].sum[column] += get_number(result, "sqnr_db");
        schemes[index].count[column]++;
    }
    return (size_t)min_i64((int64_t)names->count, MOST_SCHEMES);
}

void render_format_error(const results *run, text *html) {
    scheme_error schemes[MOST_SCHEMES] = {{0}};
    strings names = {0};
    bool from_file = false;
    size_t count = gather_errors(run, schemes, &names, &from_file);
    qsort(schemes, count, sizeof *schemes, compare_schemes);
    text data = {0};
    for (size_t i = 0; i < count; i++) {
        add_plot_label(&data, schemes[i].name);
        text_printf(&data, "\t%.2f\t%.2f\n", mean_sqnr(&schemes[i], 0), mean_sqnr(&schemes[i], 1));
    }
    if (count > 0) {
        text_add(html, "<h2>Quantization error by recipe</h2>");
        add_element(html, "p",
                    "What the format itself loses, measured on the reference's outputs. Higher is better, and 6 dB "
                    "is one bit.");
        if (names.count > count)
            add_elementf(html, "p class=note", "The first %zu of %zu recipes are shown.", count, names.count);
        char *variables = format_string("rows = %zu; from_file = %d", count, from_file);
        add_plot(html, "format_error", &data, variables, "Signal to quantization noise, by recipe");
        free(variables);
    }
    text_free(&data);
    strings_free(&names);
}

typedef struct samples {
    double *values;
    size_t count;
} samples;

static void add_series(const char *name, samples *bins, text *data) {
    for (int bin = 0; bin < SIZE_BINS; bin++) {
        samples *rates = &bins[bin];
        if (rates->count == 0)
            continue;
        sort_doubles(rates->values, rates->count);
        add_plot_label(data, name);
        text_printf(data, "\t%g\t%g\n", ldexp(1.5, bin), rates->values[rates->count / 2]);
        free(rates->values);
    }
    text_add(data, "\n\n");
}

void render_throughput(const results *run, text *html) {
    samples bins[MOST_SERIES][SIZE_BINS] = {{{0}}};
    strings ops = {0};
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        double bytes = get_number(result, "bytes");
        double seconds = get_number(result, "seconds");
        test_case c;
        if (json_object_get(result, "spread") || json_object_get(result, "flops") || seconds <= 0 || bytes < 1 ||
            ilogb(bytes) >= SIZE_BINS || !case_parse(get_string(result, "case"), &c, &(qc_error){0}))
            continue;
        size_t series = strings_intern(&ops, case_op_name(&c));
        samples *rates = &bins[min_i64((int64_t)series, MOST_SERIES - 1)][ilogb(bytes)];
        rates->values = must_resize(rates->values, rates->count + 1, sizeof *rates->values);
        rates->values[rates->count++] = bytes / seconds * 1e-9;
    }
    text data = {0};
    size_t count = (size_t)min_i64((int64_t)ops.count, MOST_SERIES);
    for (size_t i = 0; i < count; i++)
        add_series(ops.count > MOST_SERIES && i + 1 == count ? "other ops" : ops.items[i], bins[i], &data);
    if (count > 0) {
        text_add(html, "<h2>Throughput against size</h2>");
        add_element(html, "p",
                    "The median over the cases of each size, rare options included, with warm caches. For figures "
                    "to quote, use `quantcheck bench`.");
        char *variables = format_string("series = %zu", count);
        add_plot(html, "throughput", &data, variables, "Throughput against size, by op");
        free(variables);
    }
    text_free(&data);
    strings_free(&ops);
}
