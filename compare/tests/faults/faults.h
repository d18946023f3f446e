/* Kernels with one fault each, written as their authors would have made it. They share nothing with `explain`. */
#ifndef FAULTS_H
#define FAULTS_H

#include <math.h>
#include <quantcheck/fast.h>
#include <stdlib.h>
#include <string.h>

typedef struct fault {
    const char *name;
    const char *fits;   /* the classes that describe it, or its verdict; separated by spaces */
    const char *op;     /* the backend supports no other */
    const char *filter; /* a few of the smoke level's cases, for a quick test */
    void (*run)(const qc_call *call, int variant);
    int variant;
} fault;

/* Each table ends with a row that has no name. */
extern const fault cast_faults[], quantizer_faults[], memory_faults[], gemm_faults[], serving_faults[],
    weight_faults[];

/* NULL past the last. */
static inline const fault *fault_at(size_t index) {
    const fault *const tables[] = {cast_faults, quantizer_faults, memory_faults,
                                   gemm_faults, serving_faults,   weight_faults};
    for (size_t t = 0; t < sizeof tables / sizeof tables[0]; t++)
        for (const fault *row = tables[t]; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static inline bool is(const char *a, const char *b) {
    return a && strcmp(a, b) == 0;
}

static inline void run_rightly(const qc_call *call) {
    if (qc_fast_run(call, qc_best_isa(), NULL) != QC_OK)
        abort();
}

static inline void run_with(const qc_call *call, qc_recipe recipe) {
    qc_call changed = *call;
    changed.recipe = &recipe;
    run_rightly(&changed);
}

static inline uint32_t load(const qc_tensor *t, int64_t row, int64_t col) {
    return qc_load(t, qc_format_find(t->type), row, col);
}

static inline void store(const qc_tensor *t, int64_t row, int64_t col, uint32_t code) {
    qc_store(t, qc_format_find(t->type), row, col, code);
}

static inline float get(const qc_tensor *t, int64_t row, int64_t col) {
    return qc_decode(qc_format_find(t->type), load(t, row, col));
}

static inline void put(const qc_tensor *t, int64_t row, int64_t col, float value) {
    store(t, row, col, qc_encode(qc_format_find(t->type), value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
}

static inline float to_bf16(float value) {
    const qc_format *bf16 = qc_format_find("bf16");
    return qc_decode(bf16, qc_encode(bf16, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
}

static inline size_t row_bytes(const qc_tensor *t) {
    return (size_t)qc_row_bytes(qc_format_find(t->type), t->cols);
}

/* A dense copy. Free its data. */
static inline qc_tensor copy_tensor(const qc_tensor *t) {
    qc_tensor copy =
        qc_dense_tensor(qc_format_find(t->type), malloc(row_bytes(t) * (size_t)t->rows + 1), t->rows, t->cols);
    if (!copy.data)
        abort();
    for (int64_t row = 0; row < t->rows; row++)
        memcpy((char *)copy.data + row * copy.stride, (char *)t->data + row * t->stride, row_bytes(t));
    return copy;
}

#define EACH_ELEMENT(t)                                                                                            \
    for (int64_t row = 0; row < (t)->rows; row++)                                                                  \
        for (int64_t col = 0; col < (t)->cols; col++)

#endif
