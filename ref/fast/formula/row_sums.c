#include <float.h>
#include <stdlib.h>

#include "environment.h"
#include "expect.h"
#include "fast/formula/search.h"
#include "fast/ops.h"

static qc_status find_ranges(fast_search *search, qc_error *error) {
    fast_formula *work = search->work;
    const qc_node *nodes = work->formula.nodes;
    bool are_products = nodes[nodes[work->formula.row_sum].arguments[0]].function == QC_FN_MULTIPLY;
    fast_plan_reduction(work->kernels, &work->binding, work->formula.row_sum, &work->plan);
    int last = work->plan.count - 1;
    const fast_step *sum = &work->plan.steps[last];
    fast_tile tile;
    if (!fast_open_tile(work, &work->plan, 1, &tile))
        return qc_no_memory(error);
    for (; tile.first_row < work->binding.rows; tile.first_row++) {
        fast_run_tile(&tile);
        search->sums[tile.first_row] = *fast_register(&tile, last);
        search->rows[tile.first_row] =
            (fast_row){qc_range_of_sum(fast_register(&tile, sum->arguments[0]), sum->cols, are_products),
                       search->sums[tile.first_row]};
    }
    free(tile.registers);
    return QC_OK;
}

/* How many values the tall reductions after the sum have, with a digest of them. Each ties several rows together.
 */
static int64_t shared_values(const fast_formula *work, uint64_t *digest) {
    int64_t count = 0;
    *digest = 0;
    for (int i = 0; i < work->formula.node_count; i++) {
        const qc_node *node = &work->formula.nodes[i];
        qc_grid grid = qc_grid_of(node->grain, work->binding.rows, work->binding.cols >> node->halvings);
        for (int64_t j = 0; work->tall[i] && node->after_row_sum && j < grid.down * grid.across; j++, count++)
            *digest = (*digest ^ f32_code(work->tall[i][j])) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    }
    return count;
}

static bool outputs_match(const fast_search *search, bool only_tall) {
    const qc_formula *formula = &search->work->formula;
    for (int s = 0; s < formula->symbol_count; s++) {
        const qc_symbol *output = &formula->symbols[s];
        const qc_grid *grid = &search->observed.operands[s].grid;
        if (output->role != QC_SYMBOL_OUTPUT || !formula->nodes[output->node].after_row_sum ||
            (only_tall && output->extent.rows == 1))
            continue;
        for (int64_t i = 0; i < grid->down; i++)
            if (qc_any_row_counts(&search->observed, grid, i) && fast_count_differences(search, s, i, 1))
                return false;
    }
    return true;
}

static bool is_refuted(const fast_search *search) {
    for (int64_t row = 0; row < search->observed.rows; row++)
        if (search->rows[row].finding == ROW_UNEXPLAINED)
            return true;
    return false;
}

typedef struct shifted_row {
    fast_candidates candidates;
    float sum;
} shifted_row;

/* Moves all rows' sums outward together, which takes a shared value through what it can be. At each new one that
 * gives the tall outputs, rows search by themselves. With several shared values this proves nothing by failing. */
static qc_status shift_together(fast_search *search, shifted_row *shifted, fast_finding *finding, qc_error *error) {
    int64_t rows = search->observed.rows;
    uint64_t digest;
    uint64_t recent[2] = {0};
    bool is_thorough = shared_values(search->work, &digest) == 1;
    bool has_more = true;
    for (int turn = 0; has_more && search->spent < SEARCH_BUDGET; turn = !turn) {
        has_more = false;
        for (int64_t row = 0; row < rows; row++) {
            search->sums[row] = shifted[row].sum;
            has_more |= fast_next_candidate(&shifted[row].candidates, &shifted[row].sum);
        }
        TRY(fast_run_formula(search->work, error));
        search->spent += 4 * rows * search->observed.cols + (1 << 16);
        shared_values(search->work, &digest);
        bool is_new = digest != recent[0] && digest != recent[1];
        recent[turn] = digest;
        if (!is_new || !outputs_match(search, true))
            continue;
        TRY(fast_search_rows(search, error));
        is_thorough &= is_refuted(search);
        TRY(fast_run_formula(search->work, error));
        if (outputs_match(search, false)) {
            *finding = ROW_EXPLAINED;
            return QC_OK;
        }
    }
    *finding = is_thorough && !has_more ? ROW_UNEXPLAINED : ROW_OPEN;
    for (int64_t row = 0; row < rows; row++)
        search->sums[row] = search->rows[row].own;
    return fast_run_formula(search->work, error);
}

static qc_status search_tied_rows(fast_search *search, qc_error *error) {
    int64_t rows = search->observed.rows;
    shifted_row *shifted = calloc((size_t)rows, sizeof *shifted);
    if (!shifted)
        return qc_no_memory(error);
    for (int64_t row = 0; row < rows; row++)
        shifted[row] = (shifted_row){fast_candidates_around(search->rows[row].range, search->rows[row].own),
                                     search->rows[row].own};
    fast_finding finding = ROW_OPEN;
    qc_status status = shift_together(search, shifted, &finding, error);
    for (int64_t row = 0; row < rows; row++)
        search->rows[row].finding = finding;
    free(shifted);
    return status;
}

static qc_status decide_rows(fast_search *search, qc_error *error) {
    bool are_tied = shared_values(search->work, &(uint64_t){0}) > 0;
    TRY((are_tied ? search_tied_rows : fast_search_rows)(search, error));
    int64_t open = 0;
    while (open < search->observed.rows && search->rows[open].finding != ROW_OPEN)
        open++;
    if (open == search->observed.rows || is_refuted(search))
        return QC_OK;
    bool is_far;
    TRY(fast_find_far_code(search, &is_far, error));
    for (int64_t row = 0; is_far && row < search->observed.rows; row++)
        search->rows[row].finding = ROW_UNEXPLAINED;
    return QC_OK;
}

static qc_witnesses summarise(const fast_search *search) {
    qc_witnesses found = {0};
    for (int64_t i = 0; i < search->observed.rows; i++) {
        const fast_row *row = &search->rows[i];
        if (!qc_row_counts(&search->observed, i))
            continue;
        double ulp = ldexp(FLT_EPSILON, ilogb(fmax(fabs(row->range.sum), FLT_MIN)));
        bool moved = row->finding == ROW_EXPLAINED && f32_code(search->sums[i]) != f32_code(row->own);
        found.moved_rows += moved;
        found.unexplained_rows += row->finding == ROW_UNEXPLAINED;
        found.undecided_rows += row->finding == ROW_OPEN;
        if (row->range.finite)
            found.widest = fmax(found.widest, row->range.bound / ulp);
        if (row->finding == ROW_EXPLAINED && isfinite(search->sums[i]))
            found.farthest = fmax(found.farthest, fabs(search->sums[i] - row->range.sum) / ulp);
    }
    return found;
}

static qc_status bind_observed(fast_search *search, const qc_call *call, qc_error *error) {
    TRY(CHECK_STRUCT(call, "the observed call", error));
    search->observed = search->work->binding;
    for (int i = 0; i < search->work->formula.symbol_count; i++) {
        const qc_symbol *symbol = &search->work->formula.symbols[i];
        qc_bound_operand *output = &search->observed.operands[i];
        const qc_tensor *tensor = symbol->role == QC_SYMBOL_OUTPUT ? qc_call_operand(call, symbol->name) : NULL;
        if (!tensor || !tensor->data)
            continue; /* the expected output stands in, and never differs from itself */
        TRY(qc_expect(tensor, symbol->name, *output->tensor, STRIDED, error));
        output->tensor = tensor;
    }
    return QC_OK;
}

static qc_status search_all(fast_search *search, const qc_call *observed, qc_witnesses *found, qc_error *error) {
    fast_formula *work = search->work;
    if (work->formula.row_sum < 0 || work->binding.given_sums)
        return REFUSE(error, "the formula has no row_sum, or its sums are given");
    TRY(bind_observed(search, observed, error));
    int64_t rows = work->binding.rows;
    search->rows = calloc((size_t)rows, sizeof *search->rows);
    if (!search->rows)
        return qc_no_memory(error);
    TRY(fast_run_formula(work, error));
    TRY(find_ranges(search, error));
    qc_tensor sums = qc_dense_tensor(qc_format_find("f32"), search->sums, rows, 1);
    work->binding.given_sums = &sums;
    fast_plan_outputs(work->kernels, &work->binding, &work->plan);
    qc_status status = decide_rows(search, error);
    work->binding.given_sums = NULL;
    *found = summarise(search);
    return status;
}

qc_status qc_find_row_sums(const qc_call *expected, const qc_call *observed, float *sums, qc_witnesses *found,
                           qc_error *error) {
    if (!sums || !found)
        return REFUSE(error, "the place for the sums or for the result is missing");
    *found = (qc_witnesses){0};
    TRY(qc_check_formula_call(expected, error));
    if (expected->in_x->rows == 0 || expected->in_x->cols == 0) {
        for (int64_t row = 0; row < expected->in_x->rows; row++)
            sums[row] = 0;
        return qc_run_formula_call(expected, error);
    }
    if (!fast_covers_formula(expected)) {
        qc_describe(error, "a row_sum cannot be judged in a formula that the fast path does not serve");
        return QC_UNSUPPORTED;
    }
    fenv_t callers = enter_ieee_mode();
    fast_search search = {.sums = sums};
    qc_status status = fast_open_formula(fast_best_kernels(), expected, &search.work, error);
    if (status == QC_OK)
        status = search_all(&search, observed, found, error);
    free(search.rows);
    fast_close_formula(search.work);
    leave_ieee_mode(&callers);
    return status;
}
