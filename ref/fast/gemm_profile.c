/* What each sum of a GEMM is made of, from four plain products of doubles. */
#include <math.h>
#include <quantcheck/sums.h>
#include <quantcheck/traits.h>
#include <stdlib.h>

#include "bits.h"
#include "environment.h"
#include "error.h"
#include "gemm_pack.h"
#include "ops.h"

#define STRETCH 32
#define PROFILE_ROWS 32
#define BF16_LOWEST_BIT (-133)
#define BF16_HIGHEST_EXPONENT 127

enum plane {
    VALUES,
    MAGNITUDES,
    SQUARES,
    SIGNS,
    PLANES
};

typedef struct row_facts {
    int64_t nonzeros;
    int lowest_bit;
    bool leaves_bf16;
} row_facts;

typedef struct job {
    qc_problem p;
    fast_side a, b;
    int64_t first_row, rows;
    double *a_rows; /* for each row, K values and then K magnitudes */
    row_facts *a_facts;
    qc_sum_profile *profiles;
} job;

/* The sums of a panel's row so far, and for values and signs, their extremes and their longest climbs. */
typedef struct running {
    _Alignas(64) double sums[PLANES][PANEL];
    double lowest[2][PANEL], highest[2][PANEL], rise[2][PANEL], fall[2][PANEL];
} running;

static row_facts unpack_row(const fast_side *from, int64_t row, qc_factor *scratch, double *values,
                            double *magnitudes, int64_t stride) {
    const qc_side *side = from->side;
    int64_t count = from->problem->k;
    const qc_scaling_traits *scaling = qc_scaling_traits_of(from->problem->call->gemm->scaling);
    fast_decode_row(from, row, (qc_span){0, count}, scratch);
    double scale = 1;
    int64_t nonzeros = 0;
    for (int64_t k = 0, scale_ends = 0; k < count; k++) {
        if (scaling->has_blocks && !from->problem->scales_factors && k == scale_ends) {
            scale = qc_side_scale(side, row, k);
            scale_ends += side->blocks.width;
        }
        double size = fabs(scratch[k].value);
        double floor = size == 0 ? 0 : power_of_two(side->lowest_exponent);
        magnitudes[k * stride] = (size > floor ? size : floor) * fabs(scale);
        values[k * stride] = scratch[k].value *= scale;
        nonzeros += scratch[k].value != 0;
    }
    fast_range range = fast_range_of_row(scratch, count);
    return (row_facts){nonzeros, range.lowest_bit,
                       scaling->is_microscaled && range.finite &&
                           (range.lowest_bit < BF16_LOWEST_BIT || range.highest_exponent > BF16_HIGHEST_EXPONENT)};
}

static void derive_planes(const double *restrict values, const double *restrict magnitudes, int count,
                          double *restrict squares, double *restrict signs) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        squares[i] = magnitudes[i] * magnitudes[i];
        signs[i] = values[i] == 0 ? 0 : copysign(1, values[i]);
    }
}

static void track_extremes(running *so_far) {
    for (int which = 0; which < 2; which++)
#pragma omp simd
        for (int j = 0; j < PANEL; j++) {
            double sum = so_far->sums[which ? SIGNS : VALUES][j];
            double lowest = so_far->lowest[which][j] < sum ? so_far->lowest[which][j] : sum;
            double highest = so_far->highest[which][j] > sum ? so_far->highest[which][j] : sum;
            so_far->lowest[which][j] = lowest;
            so_far->highest[which][j] = highest;
            so_far->rise[which][j] = so_far->rise[which][j] > sum - lowest ? so_far->rise[which][j] : sum - lowest;
            so_far->fall[which][j] =
                so_far->fall[which][j] > highest - sum ? so_far->fall[which][j] : highest - sum;
        }
}

static void add_stretch(const job *work, int64_t first, int rows, double *panel, int64_t from, running *tile) {
    fast_chain_kernel add_products = fast_best_kernels()->gemm->plain;
    int64_t k = work->p.k;
    int count = (int)min_i64(STRETCH, k - from);
    _Alignas(64) double b_derived[2][STRETCH * PANEL];
    double *b[PLANES] = {panel + from * PANEL, panel + (k + from) * PANEL, b_derived[0], b_derived[1]};
    derive_planes(b[VALUES], b[MAGNITUDES], count * PANEL, b[SQUARES], b[SIGNS]);
    for (int i = 0; i < rows; i++) {
        double a_derived[2][STRETCH];
        double *row = work->a_rows + 2 * (first + i) * k + from;
        double *a[PLANES] = {row, row + k, a_derived[0], a_derived[1]};
        derive_planes(a[VALUES], a[MAGNITUDES], count, a[SQUARES], a[SIGNS]);
        for (int plane = 0; plane < PLANES; plane++)
            add_products(NULL, (fast_factors){a[plane]}, (fast_factors){b[plane]}, count, tile[i].sums[plane]);
        track_extremes(&tile[i]);
    }
}

static qc_sum_profile summarise(const job *work, int64_t i, int64_t col, const running *done, row_facts b) {
    int j = (int)(col % PANEL);
    row_facts a = work->a_facts[i];
    float scale_a;
    float scale_b;
    qc_outer_scales(&work->p, work->first_row + i, col, &scale_a, &scale_b);
    float least = fminf(fabsf(scale_a), fabsf(scale_b));
    float largest = fmaxf(fabsf(scale_a), fabsf(scale_b));
    if (work->p.is_integer) {
        double sum = qc_integer_sum(&work->p, work->first_row + i, col);
        return (qc_sum_profile){sum,
                                (double)scale_a * scale_b,
                                fabs(sum),
                                (float)fabs(sum),
                                .terms = 1,
                                .least_scale = least,
                                .largest_scale = largest};
    }
    return (qc_sum_profile){.sum = done->sums[VALUES][j],
                            .scale = (double)scale_a * scale_b,
                            .magnitude = done->sums[MAGNITUDES][j],
                            .norm = (float)sqrt(done->sums[SQUARES][j]),
                            .rise = (float)done->rise[0][j],
                            .fall = (float)done->fall[0][j],
                            .sign_rise = (float)done->rise[1][j],
                            .sign_fall = (float)done->fall[1][j],
                            .terms = (float)min_i64(a.nonzeros, b.nonzeros),
                            .lowest_bit = a.lowest_bit + b.lowest_bit,
                            .leaves_bf16 = a.leaves_bf16 || b.leaves_bf16,
                            .least_scale = least,
                            .largest_scale = largest};
}

static void profile_panel(const job *work, int64_t col, qc_factor *scratch, double *panel, running *tile) {
    const qc_problem *p = &work->p;
    int width = (int)min_i64(PANEL, p->n - col);
    row_facts facts[PANEL];
    for (int j = 0; j < width; j++)
        facts[j] = unpack_row(&work->b, col + j, scratch, panel + j, panel + p->k * PANEL + j, PANEL);
    for (int64_t first = 0; first < work->rows; first += PROFILE_ROWS) {
        int rows = (int)min_i64(PROFILE_ROWS, work->rows - first);
        memset(tile, 0, (size_t)rows * sizeof *tile);
        for (int64_t from = 0; from < p->k; from += STRETCH)
            add_stretch(work, first, rows, panel, from, tile);
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < width; j++)
                work->profiles[(first + i) * p->n + col + j] =
                    summarise(work, first + i, col + j, &tile[i], facts[j]);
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
        running *tile = aligned_alloc(64, PROFILE_ROWS * sizeof *tile);
#pragma omp atomic
        failed |= !scratch || !panel || !tile;
#pragma omp barrier
#pragma omp for
        for (int64_t i = 0; i < (failed ? 0 : work->rows); i++)
            work->a_facts[i] = unpack_row(&work->a, work->first_row + i, scratch, work->a_rows + 2 * i * p->k,
                                          work->a_rows + (2 * i + 1) * p->k, 1);
#pragma omp for schedule(dynamic)
        for (int64_t col = 0; col < (failed ? 0 : p->n); col += PANEL)
            profile_panel(work, col, scratch, panel, tile);
        free(scratch);
        free(panel);
        free(tile);
        leave_ieee_mode(&callers);
    }
    return !failed;
}

qc_status qc_fast_profile(const qc_call *call, int64_t first_row, int64_t rows, qc_sum_profile *profiles,
                          qc_error *error) {
    job work = {.first_row = first_row, .rows = rows, .profiles = profiles};
    qc_problem *p = &work.p;
    TRY(fast_pose_exactly(call, first_row, rows, p, error));
    if (rows == 0 || p->n == 0)
        return QC_OK;
    fenv_t callers = enter_ieee_mode();
    work.a_rows = calloc((size_t)(2 * rows * p->k) + 1, sizeof *work.a_rows);
    work.a_facts = calloc((size_t)rows, sizeof *work.a_facts);
    bool done = work.a_rows && work.a_facts && fast_open_side(p, &p->a, &work.a) &&
                fast_open_side(p, &p->b, &work.b) && run_job(&work);
    leave_ieee_mode(&callers);
    free(work.a_rows);
    free(work.a_facts);
    free(work.a.table);
    free(work.b.table);
    if (!done)
        qc_describe(error, "out of memory for the exact products");
    return done ? QC_OK : QC_FAILED;
}
