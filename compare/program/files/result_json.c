#include "files/result_json.h"

/* What says nothing is left out. */
static void put_words(json_t *object, const char *key, const char *words) {
    if (words && *words)
        put_string(object, key, words);
}

static void put_count(json_t *object, const char *key, int64_t count) {
    if (count)
        put_integer(object, key, count);
}

static void put_flag(json_t *object, const char *key, bool is_set) {
    if (is_set)
        json_object_set_new(object, key, json_true());
}

static void put_lines(json_t *object, const char *key, const strings *lines) {
    for (size_t i = 0; i < lines->count; i++)
        json_array_append_new(member_array(object, key), string_value(lines->items[i]));
}

static json_t *output_to_json(const qc_wrong_output *output) {
    json_t *entry = json_object();
    for (const qc_mismatch *shown = output->first; shown < output->first + output->shown; shown++) {
        json_t *sample = json_object();
        put_integer(sample, "row", shown->row);
        put_integer(sample, "col", shown->col);
        put_words(sample, "input", shown->input);
        put_words(sample, "want", shown->want);
        put_words(sample, "got", shown->got);
        json_array_append_new(member_array(entry, "samples"), sample);
    }
    put_string(entry, "tensor", output->name);
    put_integer(entry, "mismatches", output->mismatches);
    put_integer(entry, "elements", output->elements);
    put_count(entry, "in_padding", output->in_padding);
    put_flag(entry, "bounded", output->bounded);
    return entry;
}

static void put_explanation(json_t *to, const qc_explanation *found) {
    put_lines(to, "classes", &found->classes);
    put_words(to, "cause", found->cause);
    put_lines(to, "notes", &found->notes);
    if (found->unexplained >= 0)
        put_integer(to, "unexplained", found->unexplained);
    put_lines(to, "counts", &found->counts);
    put_lines(to, "where", &found->where);
    if (!found->map_output)
        return;
    json_t *map = member_object(to, "map");
    put_string(map, "tensor", found->map_output);
    put_integer(map, "cell_rows", found->cell_rows);
    put_integer(map, "cell_cols", found->cell_cols);
    put_lines(map, "lines", &found->map);
}

json_t *result_to_json(const qc_result *result, const char *backend) {
    json_t *to = json_object();
    put_words(to, "case", result->id);
    put_words(to, "backend", backend);
    set_verdict(to, result->verdict, result->reason);
    put_words(to, "kernel", result->kernel);
    put_flag(to, "emulated", result->emulated);
    put_words(to, "arithmetic", result->arithmetic);
    put_words(to, "judged", qc_judged_name(result->judged));
    if (result->judged || result->compared)
        put_integer(to, "compared", result->compared);
    put_lines(to, "not_compared", &result->not_compared);
    put_count(to, "sampled", result->sampled);
    put_words(to, "identified", result->identified);
    put_lines(to, "alternatives", &result->alternatives);
    put_number(to, "bound_share", result->bound_share);
    put_count(to, "agreeing_inputs", result->agreeing_inputs);
    put_lines(to, "notes", &result->notes);
    put_count(to, "mismatches", result->mismatches);
    for (size_t i = 0; i < result->output_count; i++)
        json_array_append_new(member_array(to, "outputs"), output_to_json(&result->outputs[i]));
    put_words(to, "digest", result->digest);
    put_count(to, "failed_run", result->failed_run);
    put_count(to, "runs", result->runs);
    put_words(to, "failing_case", result->failing_id);
    put_words(to, "smallest", result->smallest_id);
    if (result->explanation)
        put_explanation(member_object(to, "explanation"), result->explanation);
    put_number(to, "sqnr_db", result->sqnr_db);
    put_number(to, "bits", result->bits_per_element);
    put_number(to, "kernel_error", result->kernel_error);
    return to;
}
