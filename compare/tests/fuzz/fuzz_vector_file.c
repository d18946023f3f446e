/* A safetensors file, as `check` and `explain` take it. */
#include "cases/op.h"
#include "explain/explain.h"
#include "files/vector.h"
#include "fuzzing.h"
#include "judge/judge.h"

#define MOST_JUDGED_PRODUCTS 20000
#define MOST_EXPLAINED_PRODUCTS 256
#define MOST_EXPLAINED_BYTES 512

static void judge_vector(vector *v) {
    double products = case_products(&v->c);
    if (products > MOST_JUDGED_PRODUCTS)
        return;
    qc_result result = blank_result();
    qc_error error;
    REQUIRE(judge_stored_outputs(&v->c, &v->set, NULL, &result, &error));
    if (result.mismatches && products <= MOST_EXPLAINED_PRODUCTS &&
        total_bytes(&v->set, false) + total_bytes(&v->set, true) <= MOST_EXPLAINED_BYTES)
        explain_outputs(&v->c, &v->set, LENIENT, &(observations){0}, true, &result);
    free_result(&result);
}

void fuzz(const char *input, size_t size) {
    put_tensor_file("v.safetensors", input, size);
    tensor_file file;
    vector v;
    qc_error error;
    bool opened = tensor_file_open("v.safetensors", &file, &error);
    if (opened && vector_from_tensors(&file, NULL, true, &v, &error)) {
        judge_vector(&v);
        vector_free(&v);
    } else {
        require_refusal(&error, "v.safetensors");
    }
    if (opened)
        tensor_file_close(&file);
}
