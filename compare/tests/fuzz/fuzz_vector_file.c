/* A safetensors file, as `check` and `explain` take it. */
#include "explain/explain.h"
#include "fuzzing.h"
#include "judge/judge.h"
#include "ops/product.h"

#define MOST_JUDGED_PRODUCTS 20000
#define MOST_EXPLAINED_PRODUCTS 256
#define MOST_EXPLAINED_BYTES 512

static void judge_vector(vector *v) {
    double products = v->c.op->is_product ? count_products(&v->c) : 0;
    if (products > MOST_JUDGED_PRODUCTS)
        return;
    json_t *result = json_object();
    qc_error error;
    REQUIRE(judge_stored_outputs(&v->c, &v->set, result, &error));
    if (get_integer(result, "mismatches") && products <= MOST_EXPLAINED_PRODUCTS &&
        total_bytes(&v->set, false) + total_bytes(&v->set, true) <= MOST_EXPLAINED_BYTES)
        explain_outputs(&v->c, &v->set, LENIENT, &(observations){0}, true, result);
    json_decref(result);
}

void fuzz(const char *input, size_t size) {
    put_tensor_file("v.safetensors", input, size);
    vector v;
    qc_error error;
    if (!vector_load("v.safetensors", &v, &error)) {
        require_refusal(&error, "v.safetensors");
        return;
    }
    judge_vector(&v);
    vector_free(&v);
}
