/* The layers that lose clearly more than the others. */
#include <math.h>

#include "accuracy/summary.h"

#define WORST_SHOWN 3

/* Three standard deviations of a normal distribution, in median absolute deviations. */
#define DEVIATIONS 4.45

typedef struct ranked {
    double sqnr;
    size_t index;
} ranked;

static int compare_ranked(const void *a, const void *b) {
    const ranked *first = a;
    const ranked *second = b;
    return first->sqnr != second->sqnr ? (first->sqnr > second->sqnr) - (first->sqnr < second->sqnr)
                                       : (first->index > second->index) - (first->index < second->index);
}

/* How many lie both well below the median and outside the spread of the rest. */
static size_t count_outliers(const ranked *order, size_t count) {
    double median = order[count / 2].sqnr;
    double *distances = must_allocate(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = order[i].sqnr == median ? 0 : fabs(order[i].sqnr - median);
    sort_doubles(distances, count);
    double margin = fmax(STANDS_OUT_DB, DEVIATIONS * distances[(count - 1) / 2]);
    free(distances);
    size_t outliers = 0;
    while (order[outliers].sqnr < median && median - order[outliers].sqnr >= margin)
        outliers++;
    return outliers;
}

static void describe_outliers(const json_t *among, const ranked *order, size_t count, text *to) {
    size_t outliers = count_outliers(order, count);
    if (outliers)
        text_printf(to, " %zu layer%s out:", outliers, outliers == 1 ? " stands" : "s stand");
    for (size_t i = 0; i < WORST_SHOWN && i < outliers; i++) {
        text_printf(to, "%s %s (", i ? "," : "", get_string(json_array_get(among, order[i].index), "tensor"));
        add_decibels(to, order[i].sqnr);
        text_add(to, " dB)");
    }
    text_add(to, outliers > WORST_SHOWN ? " and others. The median is "
                 : outliers             ? ". The median is "
                                        : " no layer stands out from the median of ");
    add_decibels(to, order[count / 2].sqnr);
    text_add(to, " dB.");
}

/* With a NULL recipe it is about the weights that are quantized already. */
void state_outliers(const summary *s, const recipe_summary *recipe, strings *to) {
    const json_t *among = recipe ? s->layers : s->quantized;
    ranked *order = must_allocate(json_array_size(among), sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(among); i++) {
        order[count] = (ranked){quality_of(s, json_array_get(among, i), recipe), i};
        count += isnan(order[count].sqnr) ? 0 : 1;
    }
    qsort(order, count, sizeof *order, compare_ranked);
    if (count > 1) {
        text words = {0};
        text_printf(&words, "%s%s,", recipe ? "Under " : "Against the originals", recipe ? recipe->name : "");
        describe_outliers(among, order, count, &words);
        strings_take(to, text_release(&words));
    }
    free(order);
}
