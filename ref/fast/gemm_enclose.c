/* How far an accumulator can be from the true sum, whatever its order.
 *
 * Let S be the sum of the products' magnitudes, with a subnormal factor counted as the lowest normal number, as a
 * tensor core aligns it. No term and no partial sum exceeds S. Each term, and c once a block, loses less than
 * 2^-F of the largest; each block's result loses less than 2^-P of itself; each later fp32 step 2^-24. */
#include <math.h>
#include <quantcheck/fast.h>
#include <stdlib.h>

#include "bits.h"
#include "environment.h"
#include "error.h"
#include "gemm_pack.h"
#include "ops.h"

#define SCALE_STEPS 4 /* the fp32 products that apply scales */

typedef struct error_model {
    double relative; /* times S */
    double absolute; /* for what underflows */
    int exact_bits;  /* a sum of this many bits loses nothing, in any order */
} error_model;

static error_model bound_accumulator(const qc_problem *p) {
    const qc_arithmetic *order = &p->arithmetic;
    bool narrow = qc_format_bits(p->a.format) <= 8 && qc_format_bits(p->b.format) <= 8;
    qc_fused_block block = order->model ? p->block
                           : narrow     ? qc_model_find("ada")->narrow
                                        : qc_model_find("volta")->wide;
    if (block.length == 0)
        block = (qc_fused_block){1, F32_FRACTION_BITS + 1, F32_FRACTION_BITS + 1};
    double k = (double)p->k;
    double chain = order->model && order->promote ? fmin((double)order->promote, k) : k;
    double blocks = ceil(chain / block.length) + 1;
    /* A group of FP4 products takes its scales' exponent, which can be 2^8 times its own size. */
    int fraction_bits = block.fraction_bits - (block.group > 1 ? 8 : 0);
    double relative = (chain + blocks) * power_of_two(-fraction_bits) + blocks * power_of_two(-block.result_bits) +
                      (k + SCALE_STEPS) * 0x1p-24;
    int exact_bits = (int)min_i64(min_i64(fraction_bits, block.result_bits), F32_FRACTION_BITS) + 1;
    return (error_model){relative, k * 0x1p-126, exact_bits};
}

/* One row with every block scale applied, and the magnitudes that make S. Returns its lowest set bit. */
static int unpack_row(const fast_side *from, int64_t row, qc_factor *scratch, double *values, double *magnitudes,
                      int64_t stride) {
    const qc_side *side = from->side;
    int64_t count = from->problem->k;
    bool block_scaled = from->problem->call->gemm->scaling >= QC_SCALING_BLOCK128;
    fast_decode_row(from, row, (qc_span){0, count}, scratch);
    double scale = 1;
    for (int64_t k = 0; k < count; k++) {
        if (block_scaled && k % side->blocks.width == 0)
            scale = qc_side_scale(side, row, k);
        double floor = scratch[k].value == 0 ? 0 : power_of_two(side->lowest_exponent);
        magnitudes[k * stride] = fmax(fabs(scratch[k].value), floor) * fabs(scale);
        values[k * stride] = scratch[k].value *= scale;
    }
    return fast_range_of_row(scratch, count).lowest_bit;
}

typedef struct job {
    qc_problem p;
    error_model model;
    fast_side a, b;
    int64_t first_row, rows;
    double *a_rows; /* for each row, K values and then K magnitudes */
    int *a_lowest_bits;
    qc_enclosure *enclosures;
} job;

static qc_enclosure enclose(const job *work, int64_t row, int64_t col, double sum, double magnitude,
                            int lowest_bit) {
    float scale_a;
    float scale_b;
    qc_outer_scales(&work->p, row, col, &scale_a, &scale_b);
    double scale = (double)scale_a * scale_b;
    bool every_order_agrees =
        magnitude == 0 || (lowest_bit >= -126 && magnitude < ldexp(1, lowest_bit + work->model.exact_bits));
    double radius = every_order_agrees ? 0 : magnitude * work->model.relative + work->model.absolute;
    /* Where a partial sum may overflow, anything may come out. */
    if (magnitude + radius >= 0x1p128)
        radius = INFINITY;
    return (qc_enclosure){sum * scale, radius * fabs(scale)};
}

static void enclose_panel(const job *work, int64_t col, qc_factor *scratch, double *panel) {
    const qc_problem *p = &work->p;
    fast_chain_kernel add_products = fast_best_kernels()->gemm->plain;
    int width = (int)min_i64(PANEL, p->n - col);
    int lowest_bits[PANEL];
    double *magnitudes = panel + p->k * PANEL;
    for (int j = 0; j < width; j++)
        lowest_bits[j] = unpack_row(&work->b, col + j, scratch, panel + j, magnitudes + j, PANEL);
    for (int64_t i = 0; i < work->rows; i++) {
        _Alignas(64) double sums[2][PANEL] = {{0}};
        for (int64_t from = 0; from < p->k; from += INT32_MAX)
            for (int64_t kind = 0; kind < 2; kind++)
                add_products(NULL, (fast_factors){work->a_rows + (2 * i + kind) * p->k + from},
                             (fast_factors){panel + (kind * p->k + from) * PANEL},
                             (int)min_i64(p->k - from, INT32_MAX), sums[kind]);
        for (int j = 0; j < width; j++)
            work->enclosures[i * p->n + col + j] = enclose(work, work->first_row + i, col + j, sums[0][j],
                                                           sums[1][j], work->a_lowest_bits[i] + lowest_bits[j]);
    }
}

static bool run_job(const job *work) {
    const qc_problem *p = &work->p;
    int failed = 0;
#pragma omp parallel if (p->n > PANEL)
    {
        fenv_t callers = enter_ieee_mode();
        qc_factor *scratch = calloc((size_t)p->k + 1, sizeof *scratch);
        double *panel = calloc((size_t)p->k * 2 * PANEL + 1, sizeof *panel);
#pragma omp atomic
        failed |= !scratch || !panel;
#pragma omp barrier
#pragma omp for
        for (int64_t i = 0; i < (failed ? 0 : work->rows); i++)
            work->a_lowest_bits[i] = unpack_row(&work->a, work->first_row + i, scratch, work->a_rows + 2 * i * p->k,
                                                work->a_rows + (2 * i + 1) * p->k, 1);
#pragma omp for schedule(dynamic)
        for (int64_t col = 0; col < (failed ? 0 : p->n); col += PANEL)
            enclose_panel(work, col, scratch, panel);
        free(scratch);
        free(panel);
        leave_ieee_mode(&callers);
    }
    return !failed;
}

qc_status qc_fast_enclose(const qc_call *call, int64_t first_row, int64_t rows, qc_enclosure *enclosures,
                          qc_error *error) {
    job work = {.first_row = first_row, .rows = rows, .enclosures = enclosures};
    qc_problem *p = &work.p;
    TRY(qc_check_gemm_call(call, error));
    TRY(qc_pose_problem(call, p, error));
    if (first_row < 0 || rows < 0 || first_row > p->m || rows > p->m - first_row)
        return REFUSE(error, "the rows lie outside the output");
    fenv_t callers = enter_ieee_mode();
    work.model = bound_accumulator(p);
    p->scales_factors = false; /* unpack_row applies every kind of block scale itself */
    work.a_rows = calloc((size_t)(2 * rows * p->k) + 1, sizeof *work.a_rows);
    work.a_lowest_bits = calloc((size_t)rows + 1, sizeof *work.a_lowest_bits);
    bool done = work.a_rows && work.a_lowest_bits && fast_open_side(p, &p->a, &work.a) &&
                fast_open_side(p, &p->b, &work.b) && run_job(&work);
    leave_ieee_mode(&callers);
    free(work.a_rows);
    free(work.a_lowest_bits);
    free(work.a.table);
    free(work.b.table);
    if (!done)
        qc_describe(error, "out of memory for the exact products");
    return done ? QC_OK : QC_FAILED;
}
