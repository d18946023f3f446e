#include "accuracy/study.h"

#include "accuracy/checkpoint.h"
#include "accuracy/distributions.h"
#include "accuracy/measure.h"
#include "cases/keys.h"
#include "files/results.h"

#define BYTES_A_RESULT 3500
#define BYTES_A_RECIPE 1400

static bool uses_files(const study *s) {
    return s->weights.file_count > 0;
}

static bool is_quantized(const model *m, const model_tensor *tensor) {
    quantized_weight weight;
    bool found = find_quantized(m, tensor, &weight);
    if (found)
        free_quantized(&weight);
    return found;
}

bool study_check(const study *s, qc_error *error) {
    for (size_t i = 0; i < s->recipes.count; i++)
        if (!check_self_contained(&s->recipes.items[i], error))
            return false;
    tiling grid;
    if (!plan_tiles(&(matrix){1, 1}, &s->recipes, &grid, error))
        return false;
    if (uses_files(s) && s->weights.count == 0)
        return FAIL(error, "%s: it holds no tensor", s->weights.files[0].path);
    bool any_fed = !s->layer.activations;
    bool any_quantized = s->originals.file_count == 0;
    for (size_t i = 0; i < s->weights.count; i++) {
        any_fed = any_fed || find_activations(&s->activations, &s->weights.tensors[i]);
        any_quantized = any_quantized || is_quantized(&s->weights, &s->weights.tensors[i]);
    }
    if (!any_fed)
        return FAIL(error, "the activations feed no layer: those of NAME.weight are a float tensor called NAME or "
                           "NAME.input, with the same last dimension");
    return any_quantized ||
           FAIL(error, "--original goes with a quantized checkpoint, and no weight here is quantized");
}

bool study_describe(const study *s, json_t *header, qc_error *error) {
    put_string(header, "kind", "accuracy");
    put_string(header, "backend", "cpu");
    for (size_t i = 0; i < s->recipes.count; i++) {
        const scheme *each = &s->recipes.items[i];
        json_array_append_new(member_array(header, "recipes"),
                              json_pack("{sssssisb}", "name", each->name, "keys", each->keys, "width",
                                        qc_format_bits(qc_format_find(each->recipe.element)), "variant",
                                        is_variant(&s->recipes, i)));
    }
    if (s->layer.sum.model) {
        char *name = accumulator_name(&s->layer.sum);
        put_string(member_object(header, "layer"), "accumulator", name);
        put_string(member_object(header, "layer"), "activations", s->layer.activations ? "given" : "synthetic");
        free(name);
    }
    if (s->weights.missing_shards)
        put_string(header, "missing_shards", s->weights.missing_shards);
    json_object_set_new(header, "built_in", json_boolean(!uses_files(s)));
    return model_stamp(&s->weights, header, error) && model_stamp(&s->originals, header, error) &&
           model_stamp(&s->activations, header, error);
}

static const char *name_of(const study *s, size_t subject) {
    if (uses_files(s))
        return subject < s->weights.count ? s->weights.tensors[subject].label : NULL;
    return distribution_at(subject) ? distribution_at(subject)->name : NULL;
}

json_t *study_cases(const study *s, strings *ids) {
    json_t *subjects = json_object();
    for (size_t i = 0; name_of(s, i); i++) {
        if (uses_files(s) && is_companion(&s->weights, &s->weights.tensors[i]))
            continue;
        text id = {0};
        text_add(&id, uses_files(s) ? "accuracy:tensor=" : "accuracy:distribution=");
        add_percent_encoded(&id, name_of(s, i));
        while (json_object_get(subjects, id.chars))
            text_add(&id, "+");
        put_integer(subjects, id.chars, (int64_t)i);
        strings_take(ids, text_release(&id));
    }
    return subjects;
}

int64_t study_size(const study *s, size_t subject) {
    return uses_files(s) ? s->weights.tensors[subject].stored->bytes + 1 : 1;
}

int64_t study_result_bytes(const study *s, size_t subject) {
    bool is_measured = !uses_files(s) || !is_quantized(&s->weights, &s->weights.tensors[subject]);
    return BYTES_A_RESULT + (is_measured ? BYTES_A_RECIPE * (int64_t)s->recipes.count : 0);
}

static void put_shape(json_t *result, const qc_shape *shape) {
    char *words = shape_text(shape);
    put_string(result, "shape", words);
    free(words);
    int64_t elements = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        elements *= shape->dims[axis];
    put_integer(result, "elements", elements);
}

static bool run_matrix(const study *s, const matrix *values, json_t *result, qc_error *error) {
    tiling grid;
    bool measured = plan_tiles(values, &s->recipes, &grid, error) && survey_matrix(&grid, error) &&
                    measure_errors(&grid, &s->recipes, result, error) &&
                    measure_layer(&grid, &s->recipes, &s->layer, result, error);
    free_tiling(&grid);
    return measured;
}

static bool run_quantized(const study *s, const quantized_weight *w, json_t *result, qc_error *error) {
    if (w->unsupported) {
        set_verdict(result, UNSUPPORTED, w->unsupported);
        return true;
    }
    put_string(result, "family", w->family);
    if (w->codes) {
        put_shape(result, &w->shape);
        int64_t bytes = 0;
        const model_tensor *parts[] = {w->codes, w->scales, w->global, w->zero_points};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            bytes += parts[i] ? parts[i]->stored->bytes : 0;
        put_number(result, "bits", 8 * (double)bytes / get_number(result, "elements"));
    }
    return check_quantized(w, result, error) && (verdict_of(result) != PASS || s->originals.file_count == 0 ||
                                                 compare_with_original(w, &s->originals, result, error));
}

/* NULL for a tensor that can be measured. The caller frees it. */
static char *reason_to_skip(const model_tensor *tensor) {
    const stored_tensor *stored = tensor->stored;
    if (stored->unreadable)
        return must_copy(stored->unreadable);
    if (stored->bits == 6)
        return format_string("%s cannot be read: no standard states its bit order", stored->dtype);
    if (stored->bits == 4 || same(stored->dtype, "F8_E8M0"))
        return format_string("%s holds codes or scales of no known family of checkpoints", stored->dtype);
    if (stored->format && stored->format->encoding != QC_ENCODING_INTEGER &&
        stored->format->encoding != QC_ENCODING_BITS)
        return stored->elements ? NULL : must_copy("it has no elements");
    bool may_be_view = tensor->file->is_npy && strchr("UI", stored->dtype[0]) && stored->bits <= 16;
    return format_string("%s is not a real floating-point type%s", stored->dtype,
                         may_be_view ? "; if these are the bits of one, name it with --type" : "");
}

static bool run_tensor(const study *s, const model_tensor *tensor, json_t *result, qc_error *error) {
    const stored_tensor *stored = tensor->stored;
    put_string(result, "dtype", stored->dtype);
    put_shape(result, &stored->shape);
    quantized_weight weight;
    if (!tensor->file->is_npy && find_quantized(&s->weights, tensor, &weight)) {
        bool ran = run_quantized(s, &weight, result, error);
        free_quantized(&weight);
        return ran;
    }
    char *reason = reason_to_skip(tensor);
    if (reason) {
        set_verdict(result, UNSUPPORTED, reason);
        free(reason);
        return true;
    }
    matrix values = stored_matrix(tensor, stored->format, false);
    return run_matrix(s, &values, result, error);
}

bool study_run(const study *s, size_t subject, json_t *result, qc_error *error) {
    put_string(result, "backend", "cpu");
    set_verdict(result, PASS, NULL);
    put_string(result, "tensor", name_of(s, subject));
    if (uses_files(s))
        return run_tensor(s, &s->weights.tensors[subject], result, error);
    matrix values = {DISTRIBUTION_SIDE, DISTRIBUTION_SIDE, distribution_at(subject)->value_at};
    put_string(result, "dtype", "F32");
    put_shape(result, &(qc_shape){2, {values.rows, values.cols}});
    return run_matrix(s, &values, result, error);
}

void study_free(study *s) {
    model_free(&s->weights);
    model_free(&s->originals);
    model_free(&s->activations);
    schemes_free(&s->recipes);
}
