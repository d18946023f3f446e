#include "worker/ceiling.h"

#include <quantcheck/fast.h>

#include "cases/op.h"

#define FMA_REPEATS 1000000

typedef struct traffic {
    qc_tensor from, to;
    qc_call read_only[CEILING_WAYS], read_and_write[CEILING_WAYS];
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
    for (int way = 0; way < CEILING_WAYS; way++) {
        made->read_only[way] =
            (qc_call){sizeof(qc_call), "ceiling", &t->c.recipe, .batches = way, .in_x = &made->from};
        made->read_and_write[way] = made->read_only[way];
        made->read_and_write[way].out_q = &made->to;
    }
    qc_status status = b->api.allocate(b->state, (size_t)in_bytes, &made->from.data, error);
    if (status == QC_OK)
        status = b->api.allocate(b->state, (size_t)out_bytes, &made->to.data, error);
    /* Real data, since zeros can move faster. */
    int64_t filled = 0;
    for (size_t i = 0; i < t->want.count && status == QC_OK; i++) {
        const operand *item = &t->want.items[i];
        int64_t part = item->is_output ? 0 : min_i64(operand_bytes(item), in_bytes - filled);
        if (part > 0) {
            status =
                b->api.upload(b->state, (char *)made->from.data + filled, item->tensor.data, (size_t)part, error);
            filled += part;
        }
    }
    return status;
}

static void list_ways(ceiling *limit, size_t way_count, size_t reads) {
    size_t count = reads * limit->set_count;
    const qc_call **next = limit->calls = must_allocate(way_count * count, sizeof(const qc_call *));
    for (size_t way = 0; way < way_count; way++) {
        limit->ways[way] = (workload){&limit->runner, next, count, limit->set_count};
        for (size_t i = 0; i < limit->set_count; i++) {
            if (reads == 2)
                *next++ = &limit->sets[i].read_only[way];
            *next++ = &limit->sets[i].read_and_write[way];
        }
    }
    limit->way_count = way_count;
}

/* On a device, a kernel of the backend's moves the op's bytes. On the host, the input is copied. */
static qc_status open_traffic(ceiling *limit, const trial *t, size_t copies, qc_error *error) {
    backend *b = &limit->runner;
    *b = *t->by->under_test;
    limit->name = b->on_host ? "a copy of the input" : "a kernel that only moves the same bytes";
    if (b->on_host) {
        b->api.run = copy_input;
        b->api.time = NULL;
        b->api.supports = NULL;
    }
    int64_t in_bytes = moved_bytes(t, false);
    int64_t out_bytes = b->on_host ? in_bytes : moved_bytes(t, true);
    limit->sets = must_allocate(copies, sizeof *limit->sets);
    limit->set_count = copies;
    qc_status status = QC_OK;
    for (size_t i = 0; i < copies && status == QC_OK; i++)
        status = prepare_traffic(b, t, in_bytes, out_bytes, &limit->sets[i], error);
    /* A backend with no `supports` refuses only when it is run. */
    enter_backend(b);
    if (status == QC_OK && (status = backend_supports(b, limit->sets->read_and_write, NULL, error)) == QC_OK)
        status = b->api.run(b->state, limit->sets->read_and_write, error);
    leave_backend(b);
    if (status == QC_OK)
        list_ways(limit, b->on_host ? 1 : CEILING_WAYS, b->on_host ? 1 : (size_t)input_reads(&t->c));
    return status == QC_UNSUPPORTED ? QC_OK : status;
}

static qc_status spin_on_fmas(void *state, const qc_call *call, qc_error *error) {
    (void)call, (void)error;
    int64_t count = 0;
#pragma omp parallel reduction(+ : count)
    count += qc_fast_fma_loop(qc_best_isa(), FMA_REPEATS);
    *(int64_t *)state = count;
    return QC_OK;
}

qc_status ceiling_open(ceiling *limit, const trial *t, size_t copies, qc_error *error) {
    *limit = (ceiling){0};
    if (!t->c.op->count_products || !t->by->under_test->on_host)
        return open_traffic(limit, t, copies, error);
    static const qc_call *const no_call = NULL;
    limit->name = "one fp32 FMA for each product, at the peak rate";
    limit->runner = (backend){.api.run = spin_on_fmas, .state = &limit->fmas, .leaves_float_modes = true};
    limit->ways[limit->way_count++] = (workload){&limit->runner, &no_call, 1, 1};
    return QC_OK;
}

void ceiling_close(ceiling *limit) {
    const backend *b = &limit->runner;
    for (size_t i = 0; i < limit->set_count; i++) {
        if (limit->sets[i].from.data)
            b->api.release(b->state, limit->sets[i].from.data);
        if (limit->sets[i].to.data)
            b->api.release(b->state, limit->sets[i].to.data);
    }
    free(limit->calls);
    free(limit->sets);
}

void record_ceiling(const ceiling *limit, const trial *t, const timing *of_way) {
    if (limit->way_count == 0)
        return;
    double fastest = of_way[0].median;
    for (size_t way = 1; way < limit->way_count; way++)
        fastest = of_way[way].median < fastest ? of_way[way].median : fastest;
    put_string(extras_of(t), "ceiling", limit->name);
    put_number(extras_of(t), "ceiling_seconds",
               limit->fmas ? fastest * case_products(&t->c) / (double)limit->fmas : fastest);
}
