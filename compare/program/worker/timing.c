#include "worker/timing.h"

#include "cases/op.h"

#define SAMPLES 15
#define SAMPLE_SECONDS 1.5e-3
#define MOST_REPEATS 64
#define BRIEF_FROM_BYTES 16384
#define BRIEF_REPEATS 4

typedef struct series {
    size_t repeats;
    double seconds[SAMPLES];
} series;

static qc_status backend_time(const backend *b, const qc_call *const *calls, size_t count, double *seconds,
                              size_t samples, qc_error *error) {
    if (b->api.time)
        return b->api.time(b->state, calls, count, seconds, samples, error);
    qc_status status = QC_OK;
    for (size_t sample = 0; sample < samples && status == QC_OK; sample++) {
        double start = seconds_now();
        for (size_t i = 0; i < count && status == QC_OK; i++)
            status = b->api.run(b->state, calls[i], error);
        seconds[sample] = seconds_now() - start;
    }
    return status;
}

static qc_status time_repeated(const workload *load, size_t repeats, double *seconds, size_t samples,
                               qc_error *error) {
    const qc_call **repeated = must_allocate(load->count * repeats, sizeof(const qc_call *));
    for (size_t i = 0; i < load->count * repeats; i++)
        repeated[i] = load->calls[i % load->count];
    enter_backend(load->on);
    qc_status status = backend_time(load->on, repeated, load->count * repeats, seconds, samples, error);
    leave_backend(load->on);
    free(repeated);
    return status;
}

static qc_status choose_repeats(const workload *load, size_t *repeats, qc_error *error) {
    double seconds[2] = {0};
    qc_status status = time_repeated(load, 1, seconds, COUNT_OF(seconds), error);
    double once = seconds[0] < seconds[1] ? seconds[0] : seconds[1];
    *repeats = once * MOST_REPEATS < SAMPLE_SECONDS ? MOST_REPEATS : (size_t)(SAMPLE_SECONDS / once) + 1;
    return status;
}

static timing summarise(series *taken, size_t units) {
    double *seconds = taken->seconds;
    sort_doubles(seconds, SAMPLES);
    double median = seconds[SAMPLES / 2];
    return (timing){median / (double)(taken->repeats * units),
                    (seconds[SAMPLES - 1 - SAMPLES / 10] - seconds[SAMPLES / 10]) / median};
}

qc_status measure(const workload *loads, size_t count, timing *measured, qc_error *error) {
    series *taken = must_allocate(count, sizeof *taken);
    qc_status status = QC_OK;
    for (size_t i = 0; i < count && status == QC_OK; i++)
        status = choose_repeats(&loads[i], &taken[i].repeats, error);
    /* A backend's own timer may build a graph for each turn, so it gets only one. */
    size_t per_turn = loads[0].on->api.time ? SAMPLES : 1;
    for (size_t first = 0; first < SAMPLES; first += per_turn)
        for (size_t i = 0; i < count && status == QC_OK; i++)
            status = time_repeated(&loads[i], taken[i].repeats, taken[i].seconds + first, per_turn, error);
    for (size_t i = 0; i < count && status == QC_OK; i++)
        measured[i] = summarise(&taken[i], loads[i].units);
    free(taken);
    return status;
}

int input_reads(const test_case *c) {
    return c->op->count_input_reads ? c->op->count_input_reads(c) : 1;
}

int64_t moved_bytes(const trial *t, bool outputs) {
    int64_t bytes = total_bytes(&t->want, outputs);
    const operand *counts = t->c.op->count_products ? NULL : find_operand(&t->want, "in.counts");
    if (!counts)
        return bytes;
    int64_t rows = case_rows(&t->c);
    int64_t skipped = rows;
    for (int64_t expert = 0; expert < counts->tensor.cols; expert++)
        skipped -= qc_load(&counts->tensor, counts->format, 0, expert);
    for (const operand *item = t->want.items; item < t->want.items + t->want.count; item++)
        if (item->is_output == outputs && item->tensor.rows == rows)
            bytes -= skipped * item->tensor.stride;
    return bytes;
}

void record_timing(const trial *t, double seconds) {
    put_number(extras_of(t), "seconds", seconds);
    if (t->c.op->count_products)
        put_number(extras_of(t), "flops", 2 * case_products(&t->c));
    put_integer(extras_of(t), "bytes", input_reads(&t->c) * moved_bytes(t, false) + moved_bytes(t, true));
}

void time_briefly(trial *t) {
    if (total_bytes(&t->want, false) < BRIEF_FROM_BYTES)
        return;
    const backend *b = t->by->under_test;
    qc_call call = bind_call(&t->c, &t->staged.set);
    size_t repeats = b->api.time ? BRIEF_REPEATS : 1;
    workload load = {b, (const qc_call *[]){&call}, 1, 1};
    double seconds;
    qc_error error;
    if (accept_status(&t->result, time_repeated(&load, repeats, &seconds, 1, &error), &error))
        record_timing(t, seconds / (double)repeats);
}
