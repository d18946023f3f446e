#include "run/ceiling.h"

#include <quantcheck/fast.h>

#include "ops/product.h"

#define FMA_REPEATS 1000000

typedef struct traffic {
    qc_tensor from, to;
    qc_call read_only, read_and_write;
} traffic;

static qc_status copy_input(void *state, const qc_call *call, qc_error *error) {
    (void)state, (void)error;
    parallel_copy(call->out_q->data, call->in_x->data, call->in_x->cols);
    return QC_OK;
}

static qc_status prepare_traffic(const backend *b, const trial *t, int64_t in_bytes, int64_t out_bytes,
                                 traffic *made, qc_error *error) {
    const qc_format *bytes = qc_format_find("u8");
    made->from = qc_dense_tensor(bytes, NULL, 1, in_bytes);
    made->to = qc_dense_tensor(bytes, NULL, 1, out_bytes);
    made->read_only = (qc_call){sizeof(qc_call), "ceiling", &t->c.recipe, .in_x = &made->from};
    made->read_and_write = made->read_only;
    made->read_and_write.out_q = &made->to;
    qc_status status = b->api.allocate(b->state, (size_t)in_bytes, &made->from.data, error);
    if (status == QC_OK)
        status = b->api.allocate(b->state, (size_t)out_bytes, &made->to.data, error);
    /* Real data, since zeros can move faster. */
    char *next = made->from.data;
    for (size_t i = 0; i < t->want.count && status == QC_OK; i++) {
        const operand *item = &t->want.items[i];
        if (!item->is_output) {
            status = b->api.upload(b->state, next, item->tensor.data, (size_t)operand_bytes(item), error);
            next += operand_bytes(item);
        }
    }
    return status;
}

/* A device may offer three ways to move the bytes, since none is best at every size. */
static qc_status record_fastest(const trial *t, const backend *b, traffic *sets, size_t copies,
                                const qc_call *const *calls, size_t count, qc_error *error) {
    double fastest = 0;
    for (int64_t way = 0; way < (b->on_host ? 1 : 3); way++) {
        for (size_t i = 0; i < copies; i++)
            sets[i].read_only.batches = sets[i].read_and_write.batches = way;
        timing measured;
        qc_status status = measure(b, calls, count, copies, &measured, error);
        if (status != QC_OK)
            return status;
        fastest = way == 0 || measured.median < fastest ? measured.median : fastest;
    }
    put_string(t->result, "ceiling",
               b->on_host ? "a copy of the input" : "a kernel that only moves the same bytes");
    put_number(t->result, "ceiling_seconds", fastest);
    return QC_OK;
}

static qc_status spin_on_fmas(void *state, const qc_call *call, qc_error *error) {
    (void)call, (void)error;
    int64_t count = 0;
#pragma omp parallel reduction(+ : count)
    count += qc_fast_fma_loop(qc_best_isa(), FMA_REPEATS);
    *(int64_t *)state = count;
    return QC_OK;
}

static qc_status record_fma_peak(const trial *t, qc_error *error) {
    int64_t count = 0;
    backend spinner = {.api.run = spin_on_fmas, .state = &count};
    timing measured;
    qc_status status = measure(&spinner, (const qc_call *[]){NULL}, 1, 1, &measured, error);
    if (status == QC_OK) {
        put_string(t->result, "ceiling", "one fp32 FMA for each product, at the peak rate");
        put_number(t->result, "ceiling_seconds", measured.median * count_products(&t->c) / (double)count);
    }
    return status;
}

qc_status record_ceiling(const trial *t, size_t copies, qc_error *error) {
    if (t->c.op->is_product && t->by->under_test.on_host)
        return record_fma_peak(t, error);
    /* On a device, a kernel of the backend's moves the op's bytes. On the host, the input is copied. */
    backend b = t->by->under_test;
    int64_t in_bytes = total_bytes(&t->want, false);
    int reads = b.on_host ? 1 : input_reads(&t->c);
    if (b.on_host) {
        b.api.run = copy_input;
        b.api.time = NULL;
        b.api.supports = NULL;
    }
    traffic *sets = must_allocate(copies, sizeof *sets);
    const qc_call **calls = must_allocate(2 * copies, sizeof(const qc_call *));
    size_t count = 0;
    qc_status status = QC_OK;
    for (size_t i = 0; i < copies && status == QC_OK; i++) {
        status =
            prepare_traffic(&b, t, in_bytes, b.on_host ? in_bytes : total_bytes(&t->want, true), &sets[i], error);
        if (reads == 2)
            calls[count++] = &sets[i].read_only;
        calls[count++] = &sets[i].read_and_write;
    }
    if (status == QC_OK && (status = backend_supports(&b, calls[0], error)) == QC_OK)
        status = record_fastest(t, &b, sets, copies, calls, count, error);
    for (size_t i = 0; i < copies; i++) {
        if (sets[i].from.data)
            b.api.release(b.state, sets[i].from.data);
        if (sets[i].to.data)
            b.api.release(b.state, sets[i].to.data);
    }
    free(calls);
    free(sets);
    return status == QC_UNSUPPORTED ? QC_OK : status;
}
