/* The tables of an accuracy report, and the report as the terminal gets it. */
#include <math.h>

#include "accuracy/report.h"
#include "system/quoting.h"

#define FEW_TENSORS 8

static void decibel_cell(table *t, double sqnr) {
    text cell = {0};
    add_decibels(&cell, sqnr);
    table_text(t, cell.chars);
    text_free(&cell);
}

static void size_cell(table *t, double value) {
    if (isfinite(value))
        table_printf(t, "%.2e", value);
    else
        table_text(t, "-");
}

table recipes_table(const summary *s, bool with_variants) {
    bool has_layers = false;
    bool has_accumulator = false;
    for (size_t i = 0; i < s->recipe_count; i++) {
        has_layers |= !isnan(s->recipes[i].layer_sqnr);
        has_accumulator |= !isnan(s->recipes[i].accumulator_sqnr);
    }
    table t = {0};
    table_headings(&t, "recipe|#bits|#SQNR dB|#RMSE|#largest|#bias|#clipped|#flushed");
    if (has_layers)
        table_headings(&t, has_accumulator ? "#layer dB|#accumulator dB" : "#layer dB");
    for (size_t i = 0; i < s->recipe_count; i++) {
        const recipe_summary *r = &s->recipes[i];
        if (r->is_variant && !with_variants && r != best_at_width(s, r->width))
            continue;
        table_text(&t, r->name);
        table_printf(&t, "%.3f", r->bits);
        decibel_cell(&t, r->sqnr);
        size_cell(&t, r->rmse);
        size_cell(&t, r->largest);
        size_cell(&t, r->bias);
        table_printf(&t, "%.3f%%", 100 * r->clipped);
        table_printf(&t, "%.3f%%", 100 * r->flushed);
        if (has_layers)
            decibel_cell(&t, r->layer_sqnr);
        if (has_layers && has_accumulator)
            decibel_cell(&t, r->accumulator_sqnr);
    }
    return t;
}

/* A few tensors read better as columns. */
static table few_tensors_table(const summary *s) {
    table t = {0};
    table_column(&t, "SQNR dB", false);
    for (size_t n = 0; n < json_array_size(s->measured); n++)
        table_column(&t, get_string(json_array_get(s->measured, n), "tensor"), true);
    for (size_t i = 0; i < s->recipe_count; i++) {
        if (s->recipes[i].is_variant)
            continue;
        table_text(&t, s->recipes[i].name);
        for (size_t n = 0; n < json_array_size(s->measured); n++)
            decibel_cell(&t, get_sqnr(errors_of(json_array_get(s->measured, n), &s->recipes[i])));
    }
    return t;
}

table tensors_table(const summary *s, size_t most) {
    if (json_array_size(s->measured) <= FEW_TENSORS)
        return few_tensors_table(s);
    table t = {0};
    table_headings(&t, "SQNR dB|shape");
    for (size_t i = 0; i < s->recipe_count; i++)
        if (!s->recipes[i].is_variant)
            table_column(&t, s->recipes[i].name, true);
    for (size_t n = 0; n < json_array_size(s->measured) && n < most; n++) {
        const json_t *result = json_array_get(s->measured, n);
        table_text(&t, get_string(result, "tensor"));
        table_text(&t, get_string(result, "shape"));
        for (size_t i = 0; i < s->recipe_count; i++)
            if (!s->recipes[i].is_variant)
                decibel_cell(&t, get_sqnr(errors_of(result, &s->recipes[i])));
    }
    return t;
}

table quantized_table(const summary *s, size_t most) {
    table t = {0};
    table_headings(&t, "weight|family|shape|#bits|#SQNR dB|finding");
    for (size_t n = 0; n < json_array_size(s->quantized) && n < most; n++) {
        const json_t *result = json_array_get(s->quantized, n);
        table_text(&t, get_string(result, "tensor"));
        table_text(&t, get_string(result, "family"));
        table_text(&t, get_string(result, "shape"));
        table_printf(&t, "%.3f", get_number(result, "bits"));
        decibel_cell(&t, get_sqnr(result));
        text finding = {0};
        describe_reproduction(result, &finding);
        table_text(&t, finding.length ? finding.chars : "sound");
        text_free(&finding);
    }
    return t;
}

/* Takes the table. */
static void add_table(table t, text *to) {
    text_add(to, "\n");
    table_as_text(&t, to);
    table_free(&t);
}

static void add_lines(const strings *lines, text *to) {
    for (size_t i = 0; i < lines->count; i++) {
        text_add(to, i ? "" : "\n");
        text_add_printable(to, lines->items[i]);
        text_add(to, "\n");
    }
}

void describe_accuracy(const results *run, bool verbose, text *to) {
    summary s = summarise(run);
    strings advice = missing_results(run) ? (strings){0} : state_recommendation(&s);
    strings findings = state_findings(&s);
    add_lines(&advice, to);
    add_lines(&findings, to);
    if (advice.count)
        add_table(choices_table(&s), to);
    size_t quantized = json_array_size(s.quantized);
    size_t measured = json_array_size(s.measured);
    if (quantized && (verbose || quantized <= FEW_TENSORS))
        add_table(quantized_table(&s, SIZE_MAX), to);
    if (measured)
        add_table(recipes_table(&s, verbose), to);
    if (measured > 1 && (verbose || measured <= FEW_TENSORS))
        add_table(tensors_table(&s, SIZE_MAX), to);
    text_add(to, findings.count ? "\n" : "");
    strings_free(&advice);
    strings_free(&findings);
    summary_free(&s);
}
