#include "bits.h"
#include "chunks.h"
#include "environment.h"
#include "error.h"
#include "operands.h"
#include "ops.h"

static uint8_t *address_of(const qc_tensor *tensor, fast_chunk chunk) {
    return (uint8_t *)tensor->data + chunk.row * tensor->stride + chunk.col * (int64_t)sizeof(float);
}

/* Operands need not be aligned, so they pass through buffers. */
static void run_chunk(fast_instruction instruction, const qc_call *call, fast_chunk chunk) {
    _Alignas(64) float x[CHUNK];
    _Alignas(64) float y[CHUNK];
    _Alignas(64) float results[CHUNK];
    size_t bytes = (size_t)chunk.count * sizeof(float);
    memcpy(x, address_of(call->in_x, chunk), bytes);
    if (call->in_y)
        memcpy(y, address_of(call->in_y, chunk), bytes);
    instruction(x, call->in_y ? y : x, chunk.count, results);
    memcpy(address_of(call->out_x, chunk), results, bytes);
}

qc_status fast_approximate(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    TRY(qc_check_approximate_call(call, error));
    fast_instruction instruction = kernels->approximate->find(call->instruction);
    qc_span rows = {0, call->in_x->rows};
    qc_span cols = {0, call->in_x->cols};
    int64_t count = fast_chunk_count(rows, cols);
#pragma omp parallel if (rows.end * cols.end > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for nowait
        for (int64_t i = 0; i < count; i++)
            run_chunk(instruction, call, fast_chunk_at(rows, cols, i));
        leave_ieee_mode(&callers);
    }
    return QC_OK;
}
