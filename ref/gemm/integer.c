/* Products of integers. They wrap as a tensor core's int32 does, so no order of summing changes a bit. */
#include "gemm/problem.h"

static uint32_t shifted(const qc_side *side, int64_t row, int64_t k) {
    int8_t element = (int8_t)qc_load(side->data, side->format, row, k);
    return (uint32_t)(int32_t)element - (uint32_t)qc_zero_point(side, row, k);
}

int32_t qc_integer_sum(const qc_problem *p, int64_t row, int64_t col) {
    uint32_t sum = 0;
    for (int64_t k = 0; k < p->k; k++)
        sum += shifted(&p->a, row, k) * shifted(&p->b, col, k);
    return (int32_t)sum;
}

void qc_finish_integer(const qc_problem *p, int64_t row, int64_t col, int32_t sum) {
    if (p->out->encoding == QC_ENCODING_BITS)
        qc_store(p->call->out_d, p->out, row, col, (uint32_t)sum);
    else
        qc_finish_output(p, row, col, (float)sum);
}
