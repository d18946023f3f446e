#include "run/timing.h"

#include "ops/product.h"

#define SAMPLES 15
#define SAMPLE_SECONDS 1.5e-3
#define MOST_REPEATS 64
#define BRIEF_FROM_BYTES 16384
#define BRIEF_REPEATS 4

static qc_status time_repeated(const backend *b, const qc_call *const *calls, size_t count, size_t repeats,
                               double *seconds, size_t samples, qc_error *error) {
    const qc_call **repeated = must_allocate(count * repeats, sizeof(const qc_call *));
    for (size_t i = 0; i < count * repeats; i++)
        repeated[i] = calls[i % count];
    watch_backend(true);
    qc_status status = backend_time(b, repeated, count * repeats, seconds, samples, error);
    watch_backend(false);
    free(repeated);
    if (status == QC_OK)
        sort_doubles(seconds, samples);
    return status;
}

qc_status measure(const backend *b, const qc_call *const *calls, size_t count, size_t units, timing *measured,
                  qc_error *error) {
    double seconds[SAMPLES] = {0};
    qc_status status = time_repeated(b, calls, count, 1, seconds, 2, error);
    if (status != QC_OK)
        return status;
    size_t repeats =
        seconds[0] * MOST_REPEATS < SAMPLE_SECONDS ? MOST_REPEATS : (size_t)(SAMPLE_SECONDS / seconds[0]) + 1;
    status = time_repeated(b, calls, count, repeats, seconds, SAMPLES, error);
    double median = seconds[SAMPLES / 2];
    *measured = (timing){median / (double)(repeats * units),
                         (seconds[SAMPLES - 1 - SAMPLES / 10] - seconds[SAMPLES / 10]) / median};
    return status;
}

int input_reads(const test_case *c) {
    const qc_recipe *recipe = &c->recipe;
    bool from_data = recipe->method != QC_METHOD_GIVEN && recipe->method != QC_METHOD_DELAYED;
    bool one_block =
        recipe->block_rows == QC_WHOLE_AXIS && recipe->block_cols == QC_WHOLE_AXIS && c->op != &scale_op;
    return c->op != &dequantize_op && from_data && (one_block || recipe->global == QC_GLOBAL_DYNAMIC) ? 2 : 1;
}

void record_timing(const trial *t, double seconds) {
    put_number(t->result, "seconds", seconds);
    if (t->c.op->is_product)
        put_number(t->result, "flops", 2 * count_products(&t->c));
    put_integer(t->result, "bytes",
                input_reads(&t->c) * total_bytes(&t->want, false) + total_bytes(&t->want, true));
}

void time_briefly(trial *t) {
    if (total_bytes(&t->want, false) < BRIEF_FROM_BYTES)
        return;
    const backend *b = &t->by->under_test;
    qc_call call = bind_call(&t->c, &t->staged.set);
    size_t repeats = b->api.time ? BRIEF_REPEATS : 1;
    double seconds;
    qc_error error;
    if (accept_status(t->result, time_repeated(b, (const qc_call *[]){&call}, 1, repeats, &seconds, 1, &error),
                      &error))
        record_timing(t, seconds / (double)repeats);
}
