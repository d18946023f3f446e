/* Zero points come in afterwards: modulo 2^32, Σ(a - y)(b - z) = Σab - z·Σa - y·Σ(b - z). */
#include "gemm_integer.h"

#include <stdlib.h>

#include "environment.h"
#include "error.h"

#define BAND 64 /* rows of A that stay in the cache while those of B pass */
#define PARALLEL_PRODUCTS 1e7

typedef struct job {
    const fast_gemm_kernels *kernels;
    const qc_problem *p;
    int64_t first_row;
    uint32_t *a_sums; /* this and the next start at that row */
    float *raw_sums;
} job;

static const int8_t *row_of(const qc_side *side, int64_t row) {
    return side->data->cols ? (const int8_t *)side->data->data + row * side->data->stride : NULL;
}

static uint32_t sum_row(const qc_side *side, int64_t row) {
    const int8_t *codes = row_of(side, row);
    int64_t sum = 0;
    for (int64_t k = 0; k < side->data->cols; k++)
        sum += codes[k];
    return (uint32_t)sum;
}

static void multiply_band(const job *work, qc_span rows, int64_t col) {
    const qc_problem *p = work->p;
    int width = (int)min_i64(INTEGER_ROWS, p->n - col);
    const int8_t *b[INTEGER_ROWS];
    uint32_t b_points[INTEGER_ROWS];
    uint32_t b_sums[INTEGER_ROWS];
    for (int j = 0; j < INTEGER_ROWS; j++) {
        int64_t b_row = min_i64(col + j, p->n - 1);
        b[j] = row_of(&p->b, b_row);
        b_points[j] = (uint32_t)qc_zero_point(&p->b, b_row, 0);
        b_sums[j] = p->a.zero_points ? sum_row(&p->b, b_row) - (uint32_t)p->k * b_points[j] : 0;
    }
    for (int64_t row = rows.begin; row < rows.end; row++) {
        uint32_t sums[INTEGER_ROWS];
        uint32_t a_point = (uint32_t)qc_zero_point(&p->a, row, 0);
        int64_t i = row - work->first_row;
        work->kernels->integer_dots(row_of(&p->a, row), b, p->k, sums);
        for (int j = 0; j < width; j++) {
            int32_t sum = (int32_t)(sums[j] - b_points[j] * work->a_sums[i] - a_point * b_sums[j]);
            if (work->raw_sums)
                work->raw_sums[i * p->n + col + j] = (float)sum;
            else
                qc_finish_integer(p, row, col + j, sum);
        }
    }
}

qc_status fast_multiply_integers(const fast_gemm_kernels *kernels, const qc_problem *p, qc_span rows,
                                 float *raw_sums, qc_error *error) {
    int64_t m = rows.end - rows.begin;
    job work = {kernels, p, rows.begin, calloc((size_t)m, sizeof *work.a_sums)};
    work.raw_sums = raw_sums;
    if (!work.a_sums) {
        qc_describe(error, "out of memory for the sums of A's rows");
        return QC_FAILED;
    }
    for (int64_t i = 0; p->b.zero_points && i < m; i++)
        work.a_sums[i] = sum_row(&p->a, rows.begin + i);
    int64_t across = ceil_div(p->n, INTEGER_ROWS);
#pragma omp parallel if ((double)m * (double)p->n * (double)p->k > PARALLEL_PRODUCTS)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for
        for (int64_t task = 0; task < across * ceil_div(m, BAND); task++) {
            int64_t first = rows.begin + task / across * BAND;
            multiply_band(&work, (qc_span){first, min_i64(first + BAND, rows.end)}, task % across * INTEGER_ROWS);
        }
        leave_ieee_mode(&callers);
    }
    free(work.a_sums);
    return QC_OK;
}
