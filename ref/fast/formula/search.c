#include "fast/formula/search.h"

#include <stdlib.h>

#include "environment.h"
#include "fast/chunks.h"

/* Real kernels' sums lie within a few ulps, so every row tries this many before any tries its whole range. */
#define NEAR 32
#define ROWS_AT_ONCE 4
#define RUN 64

/* A sum that leaves this many codes of its row wrong is no closer than any other. */
#define MOST_COUNTED 16

/* What a try costs beyond its row's elements. */
#define OVERHEAD 512

static bool differ(const qc_bound_operand *a, const qc_bound_operand *b, int64_t i, int64_t j) {
    uint32_t codes[] = {qc_load_cell(a, i, j), qc_load_cell(b, i, j)};
    return codes[0] != codes[1] &&
           !(isnan(qc_value_of(a->format, codes[0])) && isnan(qc_value_of(a->format, codes[1])));
}

static const uint8_t *address(const qc_bound_operand *operand, int64_t i, int64_t j) {
    return (const uint8_t *)operand->tensor->data + i * operand->tensor->stride + qc_row_bytes(operand->format, j);
}

int64_t fast_count_differences(const fast_search *search, int symbol, int64_t i, int64_t enough) {
    const qc_bound_operand *expected = &search->work->binding.operands[symbol];
    const qc_bound_operand *observed = &search->observed.operands[symbol];
    int64_t count = 0;
    for (int64_t first = 0; first < expected->grid.across && count < enough; first += RUN) {
        int64_t length = min_i64(RUN, expected->grid.across - first);
        if (!expected->laid_out && memcmp(address(expected, i, first), address(observed, i, first),
                                          (size_t)qc_row_bytes(expected->format, length)) == 0)
            continue;
        for (int64_t j = first; j < first + length && count < enough; j++)
            count += differ(expected, observed, i, j);
    }
    return count;
}

/* An output that comes before the sum is right or wrong whatever the sum is, and the judge will see which. */
static int64_t differences_in_row(const fast_search *search, int64_t row, int64_t enough) {
    const qc_formula *formula = &search->work->formula;
    int64_t count = 0;
    for (int s = 0; s < formula->symbol_count; s++) {
        const qc_symbol *output = &formula->symbols[s];
        if (output->role == QC_SYMBOL_OUTPUT && output->extent.rows == 1 &&
            formula->nodes[output->node].after_row_sum)
            count += fast_count_differences(search, s, row, enough - count);
    }
    return count;
}

/* Returns how many sums it tried. The row's expected outputs are those of its sum, before and after. */
static int64_t search_row(const fast_search *search, fast_tile *tile, int64_t row, int64_t most_tries) {
    fast_row *state = &search->rows[row];
    fast_candidates candidates = fast_candidates_around(state->range, state->own);
    float *sum = &search->sums[row];
    float best = *sum;
    int64_t fewest = qc_row_counts(&search->observed, row) ? differences_in_row(search, row, MOST_COUNTED) : 0;
    int64_t tries = 0;
    bool has_more = true;
    tile->first_row = row;
    for (*sum = state->own; fewest > 0 && has_more && tries < most_tries; tries++) {
        fast_run_tile(tile);
        int64_t count = differences_in_row(search, row, fewest);
        if (count < fewest) {
            fewest = count;
            best = *sum;
        }
        has_more = fast_next_candidate(&candidates, sum);
    }
    *sum = best;
    if (tries)
        fast_run_tile(tile);
    state->finding = fewest == 0 ? ROW_EXPLAINED : has_more ? ROW_OPEN : ROW_UNEXPLAINED;
    return tries;
}

/* The open rows from `first` up to `end`. */
static qc_status search_span(fast_search *search, int64_t first, int64_t end, int64_t most_tries, qc_error *error) {
    bool had_memory = true;
    int64_t tries = 0;
#pragma omp parallel reduction(&& : had_memory) reduction(+ : tries) if (search->observed.rows * search->observed.cols > PARALLEL_FROM)
    {
        fenv_t callers = enter_ieee_mode();
        fast_tile tile;
        had_memory = fast_open_tile(search->work, &search->work->plan, 1, &tile);
#pragma omp for schedule(dynamic)
        for (int64_t row = first; row < end; row++)
            if (had_memory && search->rows[row].finding == ROW_OPEN)
                tries += search_row(search, &tile, row, most_tries);
        free(tile.registers);
        leave_ieee_mode(&callers);
    }
    search->spent += tries * (search->observed.cols + OVERHEAD);
    return had_memory ? QC_OK : qc_no_memory(error);
}

static bool has_finding(const fast_search *search, int64_t first, int64_t end, fast_finding finding) {
    for (int64_t row = first; row < end; row++)
        if (search->rows[row].finding == finding)
            return true;
    return false;
}

qc_status fast_search_rows(fast_search *search, qc_error *error) {
    int64_t rows = search->observed.rows;
    for (int64_t row = 0; row < rows; row++)
        search->rows[row].finding = ROW_OPEN;
    TRY(search_span(search, 0, rows, NEAR, error));
    for (int64_t first = 0, end = 0; first < rows; first = end) {
        for (int open = 0; end < rows && open < ROWS_AT_ONCE; end++)
            open += search->rows[end].finding == ROW_OPEN;
        TRY(search_span(search, first, end, SEARCH_BUDGET / (search->observed.cols + OVERHEAD), error));
        bool gives_up = has_finding(search, first, end, ROW_OPEN) && search->spent > 2 * SEARCH_BUDGET;
        if (gives_up || has_finding(search, first, end, ROW_UNEXPLAINED))
            break;
    }
    return QC_OK;
}
