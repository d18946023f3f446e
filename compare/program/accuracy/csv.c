/* The CSV files. Their last column marks them as ours, where a comment would trip most readers. */
#include <math.h>

#include "accuracy/report.h"
#include "system/output.h"
#include "system/paths.h"

#define FIGURES "#sqnr_db|#rmse|#max_error|#bias|#clipped|#flushed"

typedef void (*add_rows)(const summary *s, const json_t *result, table *t);

static void number_cell(table *t, double value) {
    if (isnan(value))
        table_text(t, "");
    else
        table_printf(t, "%.6g", value);
}

static void member_cell(table *t, const json_t *from, const char *key) {
    const json_t *value = json_object_get(from, key);
    if (json_is_integer(value))
        table_printf(t, "%" PRId64, get_integer(from, key));
    else
        number_cell(t, value ? json_number_value(value) : NAN);
}

static void identity_cells(table *t, const json_t *result, const char *second) {
    table_text(t, get_string(result, "tensor"));
    table_text(t, second);
    table_text(t, get_string(result, "dtype"));
    table_text(t, get_string(result, "shape"));
    member_cell(t, result, "elements");
}

static void figure_cells(table *t, const json_t *figures) {
    static const char *const keys[] = {"rmse", "max_error", "bias", "clipped", "flushed"};
    member_cell(t, figures, "bits");
    number_cell(t, get_sqnr(figures));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        member_cell(t, figures, keys[i]);
}

static void add_error_rows(const summary *s, const json_t *result, table *t) {
    for (size_t i = 0; i < s->recipe_count; i++) {
        const json_t *errors = errors_of(result, &s->recipes[i]);
        const json_t *layer = json_object_get(errors, "layer");
        identity_cells(t, result, s->recipes[i].name);
        figure_cells(t, errors);
        number_cell(t, get_sqnr(layer));
        number_cell(t, get_sqnr(json_object_get(errors, "accumulator")));
        table_text(t, layer ? get_string(result, "activations") : "");
        table_text(t, layer ? get_string(json_object_get(s->run->header, "layer"), "accumulator") : "");
        table_text(t, get_string(s->run->header, "version"));
    }
}

static void add_checkpoint_row(const summary *s, const json_t *result, table *t) {
    identity_cells(t, result, get_string(result, "family"));
    figure_cells(t, result);
    table_text(t, get_string(result, "verdict"));
    table_text(t, get_string(result, verdict_of(result) == PASS ? "no_original" : "reason"));
    table_text(t, get_string(result, "closest"));
    member_cell(t, result, "differing_scales");
    member_cell(t, result, "differing_codes");
    member_cell(t, result, "differing_zero_signs");
    member_cell(t, result, "codes_not_nearest");
    table_text(t, get_string(s->run->header, "version"));
}

static bool write_rows(const summary *s, const json_t *among, const char *headings, add_rows add,
                       const char *folder, const char *name, qc_error *error) {
    if (json_array_size(among) == 0)
        return true;
    char *path = join_path(folder, name);
    output_file file;
    bool opened = output_open(&file, path, has_our_mark, error);
    free(path);
    if (!opened)
        return false;
    table t = {0};
    table_headings(&t, headings);
    for (size_t i = 0; i < json_array_size(among); i++) {
        text rows = {0};
        add(s, json_array_get(among, i), &t);
        table_as_csv(&t, &rows);
        fputs(text_chars(&rows), file.stream);
        table_clear(&t);
        text_free(&rows);
    }
    table_free(&t);
    return output_finish(&file, error);
}

bool write_accuracy_csv(const summary *s, const char *folder, qc_error *error) {
    return write_rows(s, s->measured,
                      "tensor|recipe|dtype|shape|#elements|#bits|" FIGURES
                      "|#layer_sqnr_db|#accumulator_sqnr_db|activations|accumulator|" OWNER_MARK,
                      add_error_rows, folder, ERRORS_CSV_NAME, error) &&
           write_rows(s, s->quantized,
                      "tensor|family|dtype|shape|#elements|#bits|" FIGURES "|verdict|reason|closest_recipe|"
                      "#differing_scales|#differing_codes|#differing_zero_signs|#codes_not_nearest|" OWNER_MARK,
                      add_checkpoint_row, folder, CHECKPOINT_CSV_NAME, error);
}
