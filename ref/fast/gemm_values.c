/* A GEMM's sums in doubles, with nothing else that a profile has. */
#include <quantcheck/sums.h>
#include <stdlib.h>

#include "environment.h"
#include "error.h"
#include "gemm_pack.h"
#include "ops.h"

#define STRETCH 32
#define BAND_ROWS 32

typedef struct job {
    qc_problem p;
    fast_side a, b;
    int64_t first_row, rows;
    double *a_rows, *values;
} job;

/* Up to STRETCH values of one row, with the block scales that the decoding leaves out. */
static void unpack_stretch(const fast_side *from, int64_t row, qc_span ks, double *values, ptrdiff_t stride) {
    qc_factor factors[STRETCH];
    fast_decode_row(from, row, ks, factors);
    bool is_scaled = from->problem->scaling->has_blocks && !from->problem->scales_factors;
    for (int64_t k = ks.begin; k < ks.end;) {
        double scale = is_scaled ? qc_side_scale(from->side, row, k) : 1;
        for (int64_t end = is_scaled ? min_i64(round_up(k + 1, from->side->blocks.width), ks.end) : ks.end; k < end;
             k++)
            values[(k - ks.begin) * stride] = factors[k - ks.begin].value * scale;
    }
}

static qc_span stretch_from(const qc_problem *p, int64_t k) {
    return (qc_span){k, min_i64(k + STRETCH, p->k)};
}

static void sum_tile(const job *work, int64_t first, int64_t col) {
    const qc_problem *p = &work->p;
    fast_chain_kernel add_products = fast_best_kernels()->gemm->plain;
    int rows = (int)min_i64(BAND_ROWS, work->rows - first);
    int width = (int)min_i64(PANEL, p->n - col);
    _Alignas(64) double panel[STRETCH * PANEL] = {0};
    _Alignas(64) double sums[BAND_ROWS][PANEL] = {{0}};
    for (int64_t k = 0; k < p->k && !p->is_integer; k += STRETCH) {
        qc_span ks = stretch_from(p, k);
        for (int j = 0; j < width; j++) {
            fast_prefetch_row(&work->b, col + j, ks.end + STRETCH);
            unpack_stretch(&work->b, col + j, ks, panel + j, PANEL);
        }
        for (int i = 0; i < rows; i++)
            add_products(NULL, (fast_factors){work->a_rows + (first + i) * p->k + k}, (fast_factors){panel},
                         (int)(ks.end - k), sums[i]);
    }
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < width; j++) {
            int64_t row = work->first_row + first + i;
            float scale_a;
            float scale_b;
            qc_outer_scales(p, row, col + j, &scale_a, &scale_b);
            work->values[(first + i) * p->n + col + j] =
                (p->is_integer ? qc_integer_sum(p, row, col + j) : sums[i][j]) * ((double)scale_a * scale_b);
        }
}

static void run_job(const job *work) {
    const qc_problem *p = &work->p;
#pragma omp parallel if (p->n > PANEL)
    {
        fenv_t callers = enter_ieee_mode();
#pragma omp for
        for (int64_t i = 0; i < work->rows; i++)
            for (int64_t k = 0; k < p->k; k += STRETCH)
                unpack_stretch(&work->a, work->first_row + i, stretch_from(p, k), work->a_rows + i * p->k + k, 1);
#pragma omp for collapse(2) schedule(dynamic)
        for (int64_t first = 0; first < work->rows; first += BAND_ROWS)
            for (int64_t col = 0; col < p->n; col += PANEL)
                sum_tile(work, first, col);
        leave_ieee_mode(&callers);
    }
}

qc_status qc_fast_true_values(const qc_call *call, int64_t first_row, int64_t rows, double *values,
                              qc_error *error) {
    job work = {.first_row = first_row, .rows = rows, .values = values};
    qc_problem *p = &work.p;
    TRY(fast_pose_exactly(call, first_row, rows, p, error));
    if (rows == 0 || p->n == 0)
        return QC_OK;
    if (!values)
        return REFUSE(error, "there is no room for the values");
    fenv_t callers = enter_ieee_mode();
    work.a_rows = calloc((size_t)(rows * p->k) + 1, sizeof *work.a_rows);
    bool ready = work.a_rows && fast_open_side(p, &p->a, &work.a) && fast_open_side(p, &p->b, &work.b);
    leave_ieee_mode(&callers);
    if (ready)
        run_job(&work);
    else
        qc_describe(error, "out of memory for the exact products");
    free(work.a_rows);
    free(work.a.table);
    free(work.b.table);
    return ready ? QC_OK : QC_FAILED;
}
