/* A safetensors file, as `accuracy` takes it: as the weights, their originals and their activations at once. */
#include "accuracy/study.h"
#include "files/results.h"
#include "fuzzing.h"

#define MOST_BYTES 4096

static void measure(const study *s) {
    strings ids = {0};
    json_t *subjects = study_cases(s, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        size_t subject = (size_t)get_integer(subjects, ids.items[i]);
        json_t *result = json_object();
        qc_error error;
        REQUIRE(study_size(s, subject) > MOST_BYTES || study_run(s, subject, result, &error));
        json_decref(result);
    }
    json_decref(subjects);
    strings_free(&ids);
}

void fuzz(const char *input, size_t size) {
    const char *path = "model.safetensors";
    put_tensor_file(path, input, size);
    study s = {0};
    qc_error error;
    REQUIRE(schemes_add(&s.recipes, "nvfp4", &error) && choose_accumulator(&s.layer, "exact", &error));
    s.layer.activations = &s.activations;
    if (model_open(&s.weights, &path, 1, &error) && model_open(&s.originals, &path, 1, &error) &&
        model_open(&s.activations, &path, 1, &error))
        measure(&s);
    else
        require_refusal(&error, path);
    study_free(&s);
}
