#include "identify/product_evidence.h"

#include <math.h>

#define FIRST_WITNESSES 16
#define WITNESS_STRETCH 256
#define LEARNED_AT_ONCE 8
#define RUN 1024
#define FIRST_BAND_OUTPUTS (1 << 14)
#define BAND_OUTPUTS (1 << 24)

/* An output that is small through cancellation shows the most of its sum's errors. */
static int64_t most_telling(const qc_tensor *output, int64_t row, int64_t first) {
    const qc_format *format = qc_format_find(output->type);
    int64_t best = first;
    float least = INFINITY;
    for (int64_t col = first; col < min_i64(first + WITNESS_STRETCH, output->cols); col++) {
        float size = fabsf(qc_decode(format, qc_load(output, format, row, col)));
        if (size > 0 && size < least) {
            least = size;
            best = col;
        }
    }
    return best;
}

static void add_witness(evidence *e, witness new) {
    for (int i = 0; i < e->witness_count; i++)
        if (e->witnesses[i].part == new.part && e->witnesses[i].row == new.row && e->witnesses[i].col == new.col)
            return;
    e->witness_count += e->witness_count < MOST_WITNESSES;
    memmove(e->witnesses + 1, e->witnesses, (size_t)(e->witness_count - 1) * sizeof new);
    e->witnesses[0] = new;
}

evidence gather_evidence(const qc_call *given, named_keys named, misfit_finder find_misfit) {
    evidence e = {list_parts(given), find_misfit};
    e.ending_count = list_endings(given, named, e.endings);
    e.ending_count = find_misfit ? 1 : e.ending_count;
    for (int64_t i = 0; e.parts.count > 0 && i < FIRST_WITNESSES; i++) {
        size_t part = (size_t)i * e.parts.count / FIRST_WITNESSES;
        const qc_tensor *output = product_output(&e.parts.items[part].call);
        int64_t row = i * output->rows / FIRST_WITNESSES;
        int64_t col = i * WITNESS_STRETCH % output->cols;
        add_witness(&e, (witness){part, row, find_misfit ? col : most_telling(output, row, col)});
    }
    return e;
}

static int64_t first_other_code(const qc_call *call, int64_t row, int64_t col, int64_t count, const float *sums) {
    const qc_format *format = qc_format_find(product_output(call)->type);
    uint32_t codes[RUN];
    if (qc_finish_sums(call, row, col, count, sums, codes, NULL) != QC_OK)
        return 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t given = qc_load(product_output(call), format, row, col + i);
        if (given != codes[i] && !(isnan(qc_decode(format, given)) && isnan(qc_decode(format, codes[i]))))
            return i;
    }
    return -1;
}

/* Up to RUN outputs of one row. Returns the index of the first that the sums do not give, or -1. */
static int64_t first_misfit(const evidence *e, const qc_call *call, witness from, int64_t count, const float *sums,
                            const float *ups) {
    if (!e->find_misfit)
        return first_other_code(call, from.row, from.col, count, sums);
    float scaled[2][RUN];
    bool gated = !call->out_d;
    memcpy(scaled[0], sums, (size_t)count * sizeof *sums);
    memcpy(scaled[1], gated ? ups : sums, (size_t)count * sizeof *sums);
    if (!scale_sums(call, from.row, from.col, count, scaled[0]) ||
        (gated && !scale_sums(call, from.row, call->out_q->cols + from.col, count, scaled[1])))
        return 0;
    return e->find_misfit(call, from.row, from.col, count, scaled[0], gated ? scaled[1] : NULL);
}

ending_set ask_witnesses(const evidence *e, const qc_arithmetic *summation) {
    ending_set endings = (ending_set)((UINT64_C(1) << e->ending_count) - 1);
    for (int i = 0; endings && i < e->witness_count; i++) {
        witness at = e->witnesses[i];
        qc_arithmetic order = *summation;
        qc_call call = e->parts.items[at.part].call;
        call.arithmetic = &order;
        float sums[2] = {0};
        if (qc_sum_at(&call, at.row, at.col, &sums[0], NULL) != QC_OK ||
            (!call.out_d && qc_sum_at(&call, at.row, call.out_q->cols + at.col, &sums[1], NULL) != QC_OK))
            return 0;
        for (int j = 0; j < e->ending_count; j++) {
            order = with_ending(*summation, &e->endings[j]);
            if (endings >> j & 1 && first_misfit(e, &call, at, 1, &sums[0], &sums[1]) >= 0)
                endings &= ~((ending_set)1 << j);
        }
    }
    return endings;
}

/* Gives each row the column of its first misfit, or -1. Returns whether there is any. */
static bool find_misfits(const evidence *e, const qc_call *call, witness first, int64_t rows, const float *sums,
                         int64_t *misfits) {
    int64_t cols = product_output(call)->cols;
    int any = 0;
#pragma omp parallel for reduction(| : any) if (rows * cols > FIRST_BAND_OUTPUTS / 2)
    for (int64_t i = 0; i < rows; i++) {
        const float *row = sums + i * call->in_b->rows;
        misfits[i] = -1;
        for (int64_t col = 0; misfits[i] < 0 && col < cols; col += RUN) {
            int64_t index =
                first_misfit(e, call, (witness){first.part, first.row + i, col}, min_i64(RUN, cols - col),
                             row + col, call->out_d ? NULL : row + cols + col);
            misfits[i] = index < 0 ? -1 : col + index;
        }
        any |= misfits[i] >= 0;
    }
    return any;
}

static bool confirm_band(evidence *e, const qc_arithmetic *summation, witness first, int64_t rows,
                         ending_set *endings, qc_error *error) {
    qc_arithmetic order = *summation;
    qc_call call = e->parts.items[first.part].call;
    call.arithmetic = &order;
    float *sums = allocate_data(rows * call.in_b->rows * (int64_t)sizeof *sums, error);
    int64_t *misfits = allocate_data(rows * (int64_t)sizeof *misfits, error);
    bool done = sums && misfits && qc_fast_sums(&call, first.row, rows, sums, error) == QC_OK;
    for (int j = 0; done && j < e->ending_count; j++) {
        order = with_ending(*summation, &e->endings[j]);
        if (!(*endings >> j & 1) || !find_misfits(e, &call, first, rows, sums, misfits))
            continue;
        *endings &= ~((ending_set)1 << j);
        int learned = 0;
        for (int64_t i = 0; i < rows && learned < (*endings ? 1 : LEARNED_AT_ONCE); i++)
            if (misfits[i] >= 0) {
                add_witness(e, (witness){first.part, first.row + i, misfits[i]});
                learned++;
            }
    }
    free(sums);
    free(misfits);
    return done;
}

bool confirm_summation(evidence *e, const qc_arithmetic *summation, ending_set *endings, qc_error *error) {
    int64_t band_outputs = FIRST_BAND_OUTPUTS;
    for (size_t part = 0; *endings && part < e->parts.count; part++) {
        const qc_call *call = &e->parts.items[part].call;
        for (int64_t row = 0, rows; *endings && row < call->in_a->rows; row += rows) {
            rows = min_i64(max_i64(band_outputs / call->in_b->rows, LEARNED_AT_ONCE), call->in_a->rows - row);
            if (!confirm_band(e, summation, (witness){part, row, 0}, rows, endings, error))
                return false;
            band_outputs = BAND_OUTPUTS;
        }
    }
    return true;
}
