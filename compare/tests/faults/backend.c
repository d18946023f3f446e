/* A plug-in that runs the kernel that the variable FAULT names. With none it is right, and the variable ACCUMULATOR
 * may give it one that it keeps to itself: "MODEL PROMOTE L F P". */
#include <quantcheck/backend.h>
#include <stdio.h>

#include "faults.h"

static const fault *chosen(void) {
    for (size_t i = 0; fault_at(i); i++)
        if (is(getenv("FAULT"), fault_at(i)->name))
            return fault_at(i);
    return NULL;
}

/* The faults in packing need a packing. The other kernels read a recipe by its fields. */
static bool takes_recipe(const fault *planted, const qc_recipe *recipe) {
    for (const fault *row = weight_faults; row->name; row++)
        if (row == planted)
            return recipe->packing != NULL;
    return !recipe->formula && !recipe->packing;
}

static qc_status supports(void *state, const qc_call *call, qc_error *reason) {
    (void)state;
    snprintf(reason->message, sizeof reason->message, "this kernel has another op, or another accumulator");
    if (call->gemm && call->arithmetic->model && !is(call->arithmetic->model, "hopper") &&
        !is(call->in_a->type, "int8"))
        return QC_UNSUPPORTED;
    return !chosen() || (is(call->op, chosen()->op) && takes_recipe(chosen(), call->recipe)) ? QC_OK
                                                                                             : QC_UNSUPPORTED;
}

static qc_status declare(void *state, const qc_call *call, qc_declaration *declaration, qc_error *reason) {
    (void)state, (void)reason;
    declaration->arithmetic->model = "hopper";
    if (qc_scaling_traits_of(call->gemm->scaling)->is_microscaled)
        declaration->arithmetic->scale_at = QC_SCALE_INPUTS;
    return QC_OK;
}

static qc_status run_hidden_accumulator(const qc_call *call, const char *words, qc_error *error) {
    char model[32];
    int length = (int)strcspn(words, " ");
    snprintf(model, sizeof model, "%.*s", length, words);
    char *rest;
    qc_arithmetic order = {sizeof order, model, .promote = strtol(words + length, &rest, 10)};
    order.block_length = (int32_t)strtol(rest, &rest, 10);
    order.fraction_bits = (int32_t)strtol(rest, &rest, 10);
    order.result_bits = (int32_t)strtol(rest, &rest, 10);
    qc_call changed = *call;
    changed.arithmetic = &order;
    return qc_fast_run(&changed, qc_best_isa(), error);
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    const fault *planted = chosen();
    const char *accumulator = getenv("ACCUMULATOR");
    if (!planted)
        return accumulator && call->gemm ? run_hidden_accumulator(call, accumulator, error)
                                         : qc_fast_run(call, qc_best_isa(), error);
    planted->run(call, planted->variant);
    return QC_OK;
}

/* A real backend has one, and a worker calls it after its supervisor has hung up. */
static void close_backend(void *state) {
    (void)state;
}

const qc_backend quantcheck_backend = {
    QC_BACKEND_SIZES,
    .name = "planted",
    .summary = "has one planted fault",
    .close = close_backend,
    .supports = supports,
    .declare = declare,
    .run = run,
};
