/* The fast GEMM. A is packed once. A task packs a panel of B, or for SwiGLU four, and runs many rows of A past it.
 */
#include <math.h>
#include <omp.h>
#include <quantcheck/sums.h>
#include <stdlib.h>

#include "bits.h"
#include "environment.h"
#include "error.h"
#include "gemm_integer.h"
#include "gemm_pack.h"
#include "ops.h"

#define LEAST_BAND 24
#define CACHE_LINE 64
#define PIECE 64    /* positions of a panel that stay in L1 while a tile's rows pass */
#define MODERATE 33 /* factors within 2^±this keep every scaled term inside fp32's range */
#define SWIGLU_PANELS (2 * QC_SWIGLU_BLOCK / PANEL)
#define PARALLEL_PRODUCTS 1e6

typedef struct plan {
    qc_problem p;
    const fast_gemm_kernels *kernels;
    const fast_datapath_kernels *datapaths;
    fast_chain_kernel kernel; /* where both are NULL, only the scalar code is exact */
    fast_datapath_kernel datapath;
    fast_span_kernel *whole_chains; /* if set, in the place of `kernel` */
    bool doubles;
    const fast_convert_kernels *convert;
    fast_encoding output;
    fast_schedule schedule;
    fast_side a, b;
    fast_factors packed_a;
    int64_t a_stride; /* no power of two, or a tile's rows would share a few cache sets */
    qc_span rows;
    float *raw_sums; /* if set, the rows' sums go here, and there is no epilogue */
} plan;

typedef float tile[TILE_ROWS][PANEL];

/* A tile of outputs, and the packed panel under it. */
typedef struct site {
    int64_t row, col;
    int rows;
    fast_factors panel;
} site;

/* The bits from the least number of a format to its largest. */
static int format_span(const qc_format *format) {
    return ilogbf(qc_format_largest(format)) + format->bias + format->mantissa_bits;
}

/* Every partial sum is a multiple of the least product, and rounding at most doubles it. */
static bool any_sum_fits_double(const qc_problem *p) {
    int64_t chain = p->arithmetic.promote ? min_i64(p->arithmetic.promote, p->k) : p->k;
    double growth = (double)chain / p->block.length * (2 + p->block.length) * power_of_two(-p->block.result_bits);
    int count_bits = 64 - __builtin_clzll((uint64_t)chain + 1);
    return !p->scales_factors && growth < 0.5 &&
           format_span(p->a.format) + format_span(p->b.format) + count_bits < 53;
}

static bool has_vector_code(const qc_problem *p) {
    const qc_datapath *path = &p->arithmetic.datapath;
    if (p->kind == QC_MODEL_CDNA2 || p->kind == QC_MODEL_OWN)
        return false;
    return !qc_has_datapath(&p->arithmetic) ||
           (p->block.group == 1 && path->join != QC_JOIN_FUSED && !path->joins_like_sums && !path->signed_zeros &&
            path->overflow == QC_SUM_OVERFLOW_INF && (path->align != QC_CUT_EXACT || any_sum_fits_double(p)) &&
            (!path->group_length || p->block.length / path->group_length <= MOST_FAST_GROUPS));
}

bool fast_covers_product(const qc_call *call) {
    qc_problem p;
    return qc_check_call(call, NULL) != QC_OK || qc_pose_problem(call, &p, NULL) != QC_OK || has_vector_code(&p);
}

static void choose_kernel(plan *with) {
    const qc_problem *p = &with->p;
    const qc_fused_block *block = &p->block;
    with->doubles = true;
    if (!has_vector_code(p))
        return;
    if (p->kind == QC_MODEL_CDNA3 || qc_has_datapath(&p->arithmetic)) {
        with->datapath = p->kind == QC_MODEL_CDNA3 ? with->datapaths->cdna3 : with->datapaths->keyed;
        return;
    }
    if (p->kind == QC_MODEL_FMA || p->kind == QC_MODEL_MMA_SYNC) {
        with->kernel = p->kind == QC_MODEL_FMA ? with->kernels->fma : with->kernels->mma_sync;
        return;
    }
    int enough = p->kind == QC_MODEL_EXACT ? 0 : CUT_RANGE;
    fast_range a = fast_survey(&with->a, enough);
    fast_range b = fast_survey(&with->b, enough);
    if (p->kind == QC_MODEL_EXACT) {
        int count_bits = 64 - __builtin_clzll((uint64_t)p->k + 1);
        bool fits_double =
            a.highest_exponent + b.highest_exponent + 2 + count_bits - a.lowest_bit - b.lowest_bit <= 53;
        with->kernel = a.finite && b.finite && fits_double ? with->kernels->plain : NULL;
        return;
    }
    /* A term is below 4 * 2^F, or with E4M3 scales inside it 16 * 2^F, and c counts as one more. */
    int term_bits =
        block->fraction_bits +
        (p->scales_factors && p->arithmetic.scale_at == QC_SCALE_PRODUCTS && p->b.scale_format->mantissa_bits ? 4
                                                                                                              : 2);
    bool is_short = (int64_t)(block->length + 1) << term_bits <= INT64_C(1) << 24;
    bool is_long = (int64_t)(block->length / 2 + 1) << term_bits <= INT64_C(1) << 31;
    with->doubles =
        !fast_lies_within(a, MODERATE) || !fast_lies_within(b, MODERATE) || block->group > 1 || !is_long;
    with->kernel = with->doubles ? with->kernels->any_sums
                   : is_short    ? with->kernels->short_sums
                                 : with->kernels->long_sums;
    /* No factor has more significant bits than f16's 11, even with an E4M3 scale inside it. */
    if (!with->doubles && block->length <= MOST_CUT_LENGTH &&
        (int64_t)(block->length + 1) << term_bits <= 1 << 22 && fast_lies_within(a, CUT_RANGE) &&
        fast_lies_within(b, CUT_RANGE))
        with->whole_chains = with->kernels->cut_sums;
}

static void end_chains(const plan *with, const site *at, int64_t k, tile chains, tile totals) {
    const qc_problem *p = &with->p;
    float scales_b[PANEL] = {0};
    for (int j = 0; p->scales_chains && j < min_i64(PANEL, p->n - at->col); j++)
        scales_b[j] =
            j > 0 && (at->col + j) % p->b.blocks.height ? scales_b[j - 1] : qc_side_scale(&p->b, at->col + j, k);
    for (int i = 0; i < at->rows; i++)
        if (p->arithmetic.promote)
            with->kernels->add_scaled(chains[i], p->scales_chains ? qc_side_scale(&p->a, at->row + i, k) : 1,
                                      p->scales_chains ? scales_b : NULL, p->arithmetic.chain_scale, totals[i]);
        else
            memcpy(totals[i], chains[i], sizeof chains[i]);
}

static void advance_chains(const plan *with, const fast_chain_span *t, int64_t from, int count,
                           double (*chains)[PANEL]) {
    fast_factors b = fast_advance(t->b, from * PANEL, with->doubles);
    fast_factors a = fast_advance(t->a, from, with->doubles);
    for (int i = 0; i < t->rows; i++) {
        fast_factors next = i + 1 < t->rows ? fast_advance(a, t->a_stride, with->doubles) : a;
        prefetch_factors(INTO_L1, next, 0, count, with->doubles);
        if (with->datapath)
            with->datapath(&with->p, a, b, count, chains[i]);
        else
            with->kernel(&with->p.block, a, b, count, chains[i]);
        a = next;
    }
}

static void run_chains(const plan *with, const site *at, qc_span positions, tile chains) {
    fast_chain_span t = {fast_advance(with->packed_a,
                                      (at->row - with->rows.begin) * with->a_stride + positions.begin,
                                      with->doubles),
                         fast_advance(at->panel, positions.begin * PANEL, with->doubles), with->a_stride,
                         positions.end - positions.begin, at->rows};
    if (with->whole_chains) {
        with->whole_chains(&with->p.block, &t, chains);
        return;
    }
    int64_t piece = round_up(PIECE, with->p.step);
    _Alignas(64) double running[TILE_ROWS][PANEL];
    memset(running, 0, (size_t)at->rows * sizeof running[0]);
    for (int64_t from = 0; from < t.count; from += piece)
        advance_chains(with, &t, from, (int)min_i64(piece, t.count - from), running);
    for (int i = 0; i < at->rows; i++)
        for (int j = 0; j < PANEL; j++)
            chains[i][j] = (float)running[i][j];
}

static void sum_lane(const plan *with, const site *at, int64_t lane, tile totals) {
    const fast_schedule *schedule = &with->schedule;
    memset(totals, 0, (size_t)at->rows * sizeof totals[0]);
    for (int64_t start = schedule->lane_start[lane]; start < schedule->lane_start[lane + 1];
         start += schedule->chain_length) {
        int64_t end = min_i64(start + schedule->chain_length, schedule->lane_start[lane + 1]);
        _Alignas(64) tile chains;
        run_chains(with, at, (qc_span){start, end}, chains);
        end_chains(with, at, schedule->k_at[start], chains, totals);
    }
    for (int i = 0; with->p.partials && i < at->rows; i++)
        for (int j = 0; j < PANEL; j++)
            totals[i][j] = qc_hold_partial(&with->p, totals[i][j]);
}

static void sum_lanes(const plan *with, const site *at, int64_t first, int64_t count, tile sums) {
    bool tree = with->p.arithmetic.reduce == QC_REDUCE_TREE && count > 1;
    int64_t left = tree ? qc_first_subtree(count) : 1;
    if (tree)
        sum_lanes(with, at, first, left, sums);
    else
        sum_lane(with, at, first, sums);
    for (int64_t lane = first + left; lane < first + count; lane += tree ? count : 1) {
        _Alignas(64) tile more;
        sum_lanes(with, at, lane, tree ? count - left : 1, more);
        for (int i = 0; i < at->rows; i++)
            for (int j = 0; j < PANEL; j++)
                sums[i][j] += more[i][j];
    }
}

static void sum_tile(const plan *with, const site *at, tile sums) {
    if (with->kernel || with->datapath) {
        sum_lanes(with, at, 0, with->p.lanes, sums);
        return;
    }
    for (int i = 0; i < at->rows; i++)
        for (int j = 0; j < min_i64(PANEL, with->p.n - at->col); j++)
            sums[i][j] = qc_accumulate(&with->p, at->row + i, at->col + j);
}

static void finish_swiglu_rows(const qc_problem *p, int64_t row, int rows, int64_t col, tile *sums) {
    for (int i = 0; i < rows; i++) {
        float both[SWIGLU_PANELS * PANEL];
        for (ptrdiff_t panel = 0; panel < SWIGLU_PANELS; panel++)
            memcpy(both + panel * PANEL, sums[panel][i], sizeof sums[panel][i]);
        qc_finish_swiglu(p, row + i, col, both, both + QC_SWIGLU_BLOCK);
    }
}

static void finish_row(const plan *with, int64_t row, int64_t col, float *sums) {
    const qc_problem *p = &with->p;
    int count = (int)min_i64(PANEL, p->n - col);
    if (with->raw_sums) {
        memcpy(with->raw_sums + (row - with->rows.begin) * p->n + col, sums, (size_t)count * sizeof *sums);
        return;
    }
    if (qc_format_bits(p->out) == 8) {
        for (int j = 0; j < count; j++)
            qc_finish_output(p, row, col + j, sums[j]);
        return;
    }
    uint8_t *line = (uint8_t *)p->call->out_d->data + row * p->call->out_d->stride;
    qc_output_values(p, row, (qc_span){col, col + count}, sums);
    if (qc_format_bits(p->out) == 16)
        with->convert->encode_halves(&with->output, sums, count, line + 2 * col);
    else
        for (int j = 0; j < count; j++)
            qc_store_f32(&(qc_tensor){.data = line}, col + j, sums[j]);
}

static void run_task(const plan *with, qc_span rows, int64_t col, int panels, fast_factors packed) {
    const qc_problem *p = &with->p;
    site sites[SWIGLU_PANELS];
    for (int64_t panel = 0; panel < panels; panel++) {
        sites[panel].col = col + panel % 2 * PANEL + panel / 2 * (p->n / 2);
        sites[panel].panel = fast_advance(packed, panel * PANEL * with->schedule.length, with->doubles);
        fast_pack(&with->b, &with->schedule, sites[panel].col, PANEL, with->doubles, sites[panel].panel);
    }
    for (int64_t row = rows.begin; row < rows.end; row += TILE_ROWS) {
        int count = (int)min_i64(TILE_ROWS, rows.end - row);
        _Alignas(64) tile sums[SWIGLU_PANELS];
        for (int panel = 0; panel < panels; panel++) {
            sites[panel].row = row;
            sites[panel].rows = count;
            sum_tile(with, &sites[panel], sums[panel]);
        }
        if (panels > 1)
            finish_swiglu_rows(p, row, count, col, sums);
        for (int i = 0; panels == 1 && i < count; i++)
            finish_row(with, row + i, col, sums[0][i]);
    }
}

static bool run_tasks(const plan *with) {
    const qc_problem *p = &with->p;
    int panels = p->call->gemm->epilogue == QC_EPILOGUE_SWIGLU && !with->raw_sums ? SWIGLU_PANELS : 1;
    int64_t first = with->rows.begin;
    int64_t m = with->rows.end - first;
    int64_t across = ceil_div(p->n, (int64_t)panels * PANEL);
    /* Rows are divided only as far as it takes to give every thread a few tasks, since each packs its panel again.
     */
    int64_t band = round_up(ceil_div(m, ceil_div(INT64_C(4) * omp_get_max_threads(), across)), LEAST_BAND);
    int failed = 0;
#pragma omp parallel if ((double)m * (double)p->n * (double)p->k > PARALLEL_PRODUCTS)
    {
        fenv_t callers = enter_ieee_mode();
        fast_factors packed;
        bool ready = fast_allocate_factors((int64_t)panels * PANEL * with->schedule.length, with->doubles, &packed);
#pragma omp atomic
        failed |= !ready;
#pragma omp barrier
#pragma omp for
        for (int64_t row = 0; row < (failed ? 0 : m); row++)
            fast_pack(&with->a, &with->schedule, first + row, 1, with->doubles,
                      fast_advance(with->packed_a, row * with->a_stride, with->doubles));
#pragma omp for schedule(dynamic)
        for (int64_t task = 0; task < (failed ? 0 : across * ceil_div(m, band)); task++) {
            qc_span rows = {first + task / across * band, first + min_i64((task / across + 1) * band, m)};
            run_task(with, rows, task % across * (panels > 1 ? QC_SWIGLU_BLOCK : PANEL), panels, packed);
        }
        fast_free_factors(&packed);
        leave_ieee_mode(&callers);
    }
    return !failed;
}

static qc_status carry_out(plan *with, qc_error *error) {
    const qc_problem *p = &with->p;
    int64_t m = with->rows.end - with->rows.begin;
    if (m == 0 || p->n == 0)
        return QC_OK;
    if (p->is_integer)
        return fast_multiply_integers(with->kernels, p, with->rows, with->raw_sums, error);
    if (p->out && qc_format_bits(p->out) == 16)
        with->output = fast_prepare_encoding(p->out, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE);
    bool done = fast_make_schedule(p, &with->schedule) && fast_open_side(p, &p->a, &with->a) &&
                fast_open_side(p, &p->b, &with->b);
    if (done)
        choose_kernel(with);
    with->a_stride = round_up(with->schedule.length, CACHE_LINE) + MOST_CUT_LENGTH;
    done = done && fast_allocate_factors(m * with->a_stride, with->doubles, &with->packed_a) && run_tasks(with);
    fast_free_factors(&with->packed_a);
    fast_free_schedule(&with->schedule);
    free(with->a.table);
    free(with->b.table);
    if (!done)
        qc_describe(error, "out of memory for the packed operands");
    return done ? QC_OK : QC_FAILED;
}

qc_status fast_multiply(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    plan with = {.kernels = kernels->gemm, .datapaths = kernels->datapath, .convert = kernels->convert};
    TRY(qc_pose_gemm(call, &with.p, error));
    with.rows = (qc_span){0, with.p.m};
    return carry_out(&with, error);
}

qc_status qc_fast_sums(const qc_call *call, int64_t first_row, int64_t rows, float *sums, qc_error *error) {
    plan with = {.kernels = fast_best_kernels()->gemm, .datapaths = fast_best_kernels()->datapath};
    TRY(qc_pose_gemm(call, &with.p, error));
    if (!sums || first_row < 0 || rows < 0 || first_row > with.p.m || rows > with.p.m - first_row)
        return REFUSE(error, "the rows lie outside the output, or there is no room for their sums");
    with.rows = (qc_span){first_row, first_row + rows};
    with.raw_sums = sums;
    fenv_t callers = enter_ieee_mode();
    qc_status status = carry_out(&with, error);
    leave_ieee_mode(&callers);
    return status;
}

qc_status fast_multiply_groups(const fast_kernels *kernels, const qc_call *call, qc_error *error) {
    TRY(qc_check_group_list(call, error));
    qc_clear_idle_rows(call);
    for (qc_group group = {0}; qc_next_group(call, &group);)
        TRY(fast_multiply(kernels, &group.call, error));
    return QC_OK;
}
