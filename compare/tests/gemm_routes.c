/* Running a test's kernel, and having it judged as a file or as a plug-in. */
#include "damaged_gemms.h"
#include "identify/product_parts.h"
#include "trial/trial.h"

typedef struct running_kernel {
    kernel by;
    qc_arithmetic order;
} running_kernel;

static running_kernel start_kernel(const test_case *c, kernel by) {
    if (same(by.keys, PLAIN_MATMUL))
        return (running_kernel){by, {sizeof(qc_arithmetic)}};
    test_case own = *c;
    strings pairs = split(by.keys, ',');
    qc_error error;
    for (size_t i = 0; i < pairs.count; i++) {
        char *value = strchr(pairs.items[i], '=');
        *value++ = '\0';
        EXPECT(case_set(&own, pairs.items[i], value, &error), "%s", error.message);
    }
    strings_free(&pairs);
    EXPECT(case_finish(&own, &error), "%s", error.message);
    return (running_kernel){by, product_of(&own)->arithmetic};
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    (void)error;
    const running_kernel *k = state;
    qc_call own = *call;
    own.arithmetic = &k->order;
    product_parts parts = list_parts(&own);
    for (size_t i = 0; i < parts.count; i++)
        if (k->by.fault)
            k->by.fault->run(&parts.items[i].call, k->by.fault->variant);
        else
            multiply(&parts.items[i].call);
    free(parts.items);
    return QC_OK;
}

static qc_status declare(void *state, const qc_call *call, qc_declaration *declaration, qc_error *error) {
    (void)error;
    const qc_arithmetic *own = &((const running_kernel *)state)->order;
    *declaration->arithmetic = (qc_arithmetic){
        sizeof *own,        own->model,       own->block_length,
        own->fraction_bits, own->result_bits, own->scale_at,
        own->promote,       .unexplained = 1, .approximate = call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU};
    return QC_OK;
}

operands outputs_of(const test_case *c, kernel by) {
    operands set;
    qc_error error;
    EXPECT(describe_operands(c, &set, &error), "%s", error.message);
    for (size_t i = 0; i < set.count; i++)
        set.items[i].tensor.data = scratch((size_t)operand_bytes(&set.items[i]));
    EXPECT(c->op->generate(c, &set, &error), "%s", error.message);
    running_kernel k = start_kernel(c, by);
    qc_call call = bind_call(c, &set);
    run(&k, &call, &error);
    return set;
}

/* A test gets one result at a time. */
static qc_result *held(qc_result result) {
    static qc_result last;
    free_result(&last);
    last = result;
    return &last;
}

qc_result *check_outputs(const test_case *c, const operands *given) {
    test_case judged = *c;
    qc_result result = blank_result();
    qc_error error;
    EXPECT(judge_stored_outputs(&judged, given, NULL, &result, &error), "%s", error.message);
    return held(result);
}

qc_result *run_kernel(const test_case *c, kernel by) {
    running_kernel k = start_kernel(c, by);
    backend b = {.leaves_float_modes = true};
    qc_backend api = {QC_BACKEND_SIZES, "attacker", "a kernel under test", .declare = by.declares ? declare : NULL,
                      .run = run};
    qc_error error;
    EXPECT(backend_open(&b, &api, 0, &error) == QC_OK, "%s", error.message);
    b.state = &k;
    qc_result result = try_case(&(tester){&b, .verdict_only = true}, c);
    backend_close(&b);
    return held(result);
}
