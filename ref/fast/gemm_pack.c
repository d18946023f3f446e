#include "gemm_pack.h"

#include <math.h>
#include <stdlib.h>

#include "bits.h"
#include "error.h"

#define PACKED_RUN 64 /* positions of a panel that stay in L1 while its rows are laid side by side */

typedef struct packed_run {
    const int64_t *k_at;
    int count;
    qc_span ks; /* from the least to past the greatest; empty if all is filling */
    bool is_in_order;
} packed_run;

static packed_run describe_run(const int64_t *k_at, int count) {
    packed_run run = {k_at, count, {0, 0}, k_at[0] >= 0};
    for (int i = 0; i < count; i++) {
        run.is_in_order &= k_at[i] == k_at[0] + i;
        if (k_at[i] >= 0)
            run.ks =
                (qc_span){run.ks.end ? min_i64(run.ks.begin, k_at[i]) : k_at[i], max_i64(run.ks.end, k_at[i] + 1)};
    }
    return run;
}

qc_status fast_pose_exactly(const qc_call *call, int64_t first_row, int64_t rows, qc_problem *p, qc_error *error) {
    TRY(qc_check_gemm_call(call, error));
    TRY(qc_pose_problem(call, p, error));
    if (first_row < 0 || rows < 0 || first_row > p->m || rows > p->m - first_row)
        return REFUSE(error, "the rows lie outside the output");
    p->scales_factors = p->scaling->widens_b && p->arithmetic.scale_at == QC_SCALE_INPUTS;
    return QC_OK;
}

bool fast_make_schedule(const qc_problem *p, fast_schedule *schedule) {
    int64_t promote = p->arithmetic.promote ? min_i64(p->arithmetic.promote, max_i64(p->k, 1)) : max_i64(p->k, 1);
    *schedule = (fast_schedule){.chain_length = round_up(promote, p->step),
                                .lane_start = calloc((size_t)p->lanes + 1, sizeof(int64_t))};
    if (!schedule->lane_start)
        return false;
    for (int64_t lane = 0; lane < p->lanes; lane++) {
        int64_t length = qc_lane_length(p, lane);
        schedule->length += length / promote * schedule->chain_length + round_up(length % promote, p->step);
        schedule->lane_start[lane + 1] = schedule->length;
    }
    if (!(schedule->k_at = calloc((size_t)schedule->length + 1, sizeof(int64_t))))
        return false;
    for (int64_t lane = 0; lane < p->lanes; lane++)
        for (int64_t at = 0; at < schedule->lane_start[lane + 1] - schedule->lane_start[lane]; at++) {
            int64_t within = at % schedule->chain_length;
            int64_t slot = within % MMA_SYNC_STEP;
            if (qc_widens_to_f16(p->kind))
                within += slot % 16 / 2 * 4 + slot / 16 * 2 + slot % 2 - slot;
            int64_t position = at / schedule->chain_length * promote + within;
            bool live = within < promote && position < qc_lane_length(p, lane);
            schedule->k_at[schedule->lane_start[lane] + at] = live ? qc_lane_k(p, lane, position) : -1;
        }
    schedule->runs = calloc((size_t)(schedule->length / PACKED_RUN) + 1, sizeof *schedule->runs);
    for (int64_t at = 0; schedule->runs && at < schedule->length; at += PACKED_RUN)
        schedule->runs[at / PACKED_RUN] =
            describe_run(schedule->k_at + at, (int)min_i64(PACKED_RUN, schedule->length - at));
    return schedule->runs != NULL;
}

void fast_free_schedule(fast_schedule *schedule) {
    free(schedule->runs);
    free(schedule->k_at);
    free(schedule->lane_start);
}

bool fast_open_side(const qc_problem *p, const qc_side *side, fast_side *opened) {
    uint32_t codes = 1U << max_i64(qc_format_storage_bits(side->format), 8);
    *opened = (fast_side){p, side, calloc(codes, sizeof(qc_factor)), qc_format_storage_bits(side->format)};
    for (uint32_t code = 0; opened->table && code < codes; code++)
        opened->table[code] = qc_plain_factor(side, code);
    for (size_t code = 0; opened->table && code < COUNT_OF(opened->byte_values); code++) {
        opened->byte_values[code] = (float)opened->table[code].value;
        opened->byte_exponents[code] = (int16_t)opened->table[code].exponent;
    }
    return opened->table != NULL;
}

bool fast_allocate_factors(int64_t count, bool doubles, fast_factors *factors) {
    size_t rounded = (size_t)round_up(count + 1, PANEL);
    *factors = (fast_factors){aligned_alloc(64, rounded * (doubles ? sizeof(double) : sizeof(float))),
                              aligned_alloc(64, rounded * sizeof(int16_t))};
    return factors->values && factors->exponents;
}

void fast_free_factors(fast_factors *factors) {
    free(factors->values);
    free(factors->exponents);
}

void fast_decode_row(const fast_side *from, int64_t row, qc_span ks, qc_factor *factors) {
    const qc_side *side = from->side;
    if (ks.begin == ks.end)
        return;
    const uint8_t *line = (const uint8_t *)side->data->data + row * side->data->stride;
    int bits = from->storage_bits;
    for (int64_t k = ks.begin; k < ks.end; k++)
        factors[k - ks.begin] = from->table[bits == 8   ? line[k]
                                            : bits == 4 ? line[k / 2] >> (k % 2 * 4) & 15
                                                        : line[2 * k] | line[2 * k + 1] << 8];
    for (int64_t k = ks.begin; side->zero_points && k < ks.end; k++)
        factors[k - ks.begin] = qc_shift_factor(side, factors[k - ks.begin], qc_zero_point(side, row, k));
    if (!from->problem->scales_factors || !side->scales)
        return;
    for (int64_t k = ks.begin; k < ks.end;) {
        float scale = qc_side_scale(side, row, k);
        for (int64_t end = min_i64(round_up(k + 1, side->blocks.width), ks.end); k < end; k++)
            factors[k - ks.begin] = qc_scale_factor(from->problem, side, factors[k - ks.begin], scale);
    }
}

static void gather_factors(const fast_side *from, int64_t row, const packed_run *run, qc_factor *factors) {
    qc_factor near[2 * PACKED_RUN];
    bool lie_near = run->ks.end - run->ks.begin <= (int64_t)COUNT_OF(near);
    if (lie_near)
        fast_decode_row(from, row, run->ks, near);
    for (int i = 0; i < run->count; i++) {
        int64_t k = run->k_at[i];
        if (k < 0)
            factors[i] = (qc_factor){0, ZERO_EXPONENT};
        else if (lie_near)
            factors[i] = near[k - run->ks.begin];
        else
            fast_decode_row(from, row, (qc_span){k, k + 1}, &factors[i]);
    }
}

// NOLINTBEGIN(clang-analyzer-core.uninitialized.*): a run in order has `count` ks, and each is decoded
static void scatter_factors(const qc_factor *factors, int count, ptrdiff_t width, bool doubles, fast_factors to) {
    for (int i = 0; i < count; i++) {
        if (doubles)
            ((double *)to.values)[i * width] = factors[i].value;
        else
            ((float *)to.values)[i * width] = (float)factors[i].value;
        to.exponents[i * width] = (int16_t)factors[i].exponent;
    }
}
// NOLINTEND(clang-analyzer-core.uninitialized.*)

/* The commonest case, straight from the codes. */
static void scatter_bytes(const fast_side *from, const uint8_t *restrict codes, int count, ptrdiff_t width,
                          float *restrict values, int16_t *restrict exponents) {
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        values[i * width] = from->byte_values[codes[i]];
        exponents[i * width] = from->byte_exponents[codes[i]];
    }
}

void fast_prefetch_row(const fast_side *from, int64_t row, int64_t k) {
    const qc_tensor *data = from->side->data;
    prefetch_past((const uint8_t *)data->data + row * data->stride,
                  (int)(min_i64(k, INT32_MAX / 4) * from->storage_bits / 8), PACKED_RUN * from->storage_bits / 8);
}

static void pack_run(const fast_side *from, int64_t row, const packed_run *run, int width, bool doubles,
                     fast_factors to) {
    const qc_tensor *data = from->side->data;
    qc_factor factors[PACKED_RUN];
    if (row >= data->rows) {
        for (int i = 0; i < run->count; i++)
            factors[i] = (qc_factor){0, ZERO_EXPONENT};
    } else if (run->is_in_order) {
        fast_prefetch_row(from, row, run->ks.end + PACKED_RUN);
        if (!doubles && fast_has_plain_bytes(from)) {
            scatter_bytes(from, (const uint8_t *)data->data + row * data->stride + run->ks.begin, run->count, width,
                          to.values, to.exponents);
            return;
        }
        fast_decode_row(from, row, run->ks, factors);
    } else {
        gather_factors(from, row, run, factors);
    }
    scatter_factors(factors, run->count, width, doubles, to);
}

void fast_pack(const fast_side *from, const fast_schedule *schedule, int64_t first_row, int width, bool doubles,
               fast_factors to) {
    for (int64_t at = 0; at < schedule->length; at += PACKED_RUN)
        for (int j = 0; j < width; j++)
            pack_run(from, first_row + j, &schedule->runs[at / PACKED_RUN], width, doubles,
                     fast_advance(to, at * width + j, doubles));
}
