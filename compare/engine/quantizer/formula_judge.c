/* Judging a formula on every byte: past no count, and with a witness for each row's sum. */
#include <quantcheck/row_sums.h>

#include "quantizer/formula.h"

bool row_is_counted(const test_case *c, const operands *set, int64_t row) {
    const operand *counts = find_operand(set, "in.counts");
    if (!counts)
        return true;
    int64_t room = c->shape.dims[1];
    return row % room < (int32_t)qc_load(&counts->tensor, counts->format, 0, row / room);
}

/* Returns how many values of the output stand for rows past a count alone, and marks them if there is a mask. */
static int64_t visit_unjudged(const test_case *c, const operands *set, const operand *output, uint8_t *mask) {
    qc_formula formula;
    parse_formula_of(c, &formula);
    const qc_symbol *symbol = qc_formula_symbol(&formula, output->name);
    int64_t rows = case_rows(c);
    int64_t height = symbol->extent.rows == QC_WHOLE_AXIS ? rows : symbol->extent.rows;
    int64_t across = output->is_laid_out
                         ? qc_formula_tensor(&formula, symbol, NULL, &main_input(c, set)->tensor).cols
                         : output->tensor.cols;
    bool columnwise = output->is_laid_out && qc_lies_columnwise(symbol);
    int64_t count = 0;
    for (int64_t i = 0; i * height < rows; i++) {
        bool counts = false;
        for (int64_t row = i * height; row < min_i64(rows, (i + 1) * height); row++)
            counts |= row_is_counted(c, set, row);
        count += counts ? 0 : across;
        for (int64_t j = 0; mask && !counts && j < across; j++)
            mask[!output->is_laid_out ? i * across + j
                                      : qc_offset(&output->placement, columnwise ? j : i, columnwise ? i : j)] = 1;
    }
    return count;
}

bool mark_rows_past_counts(const test_case *c, const operands *set, const operand *output, uint8_t *mask) {
    if (mask)
        visit_unjudged(c, set, output, mask);
    return formula_settings_of(c)->has_counts;
}

static bool sum_is_at_fault(const qc_formula *formula, const qc_result *result) {
    for (size_t i = 0; i < result->output_count; i++)
        if (result->outputs[i].in_padding ||
            !formula->nodes[qc_formula_symbol(formula, result->outputs[i].name)->node].after_row_sum)
            return false;
    return true;
}

static void report_witnesses(const qc_formula *formula, const qc_witnesses *found, qc_result *result) {
    char *note = NULL;
    if (result->verdict == PASS) {
        note = format_string("each row_sum has a witness within %s ulps of the true sum; the widest bound is %s",
                             show_number(found->farthest, 2).chars, show_number(found->widest, 3).chars);
    } else if (found->unexplained_rows) {
        note = must_copy("no row_sum that fp32 additions can give explains the rows that differ first");
    } else if (found->undecided_rows && sum_is_at_fault(formula, result)) {
        result->verdict = PASS;
        give_verdict(result, INCONCLUSIVE,
                     "the search for row sums ended without a witness or a proof that there is none; fewer rows, "
                     "shorter ones, or terms that do not cancel would settle it");
    }
    strings_free(&result->notes); /* of an earlier run */
    if (note)
        strings_take(&result->notes, note);
}

/* The fast path finds the sums. The oracle then takes them as one more input, and so has the last word. */
static bool judge_with_witnesses(judgement *j, const qc_formula *formula, qc_error *error) {
    operands want = *j->want;
    operand *sums = add_operand(&want, QC_GIVEN_SUMS, LISTED_BY_NAME, ROLE_OTHER, "f32", case_rows(j->c), 1);
    if (!(sums->tensor.data = allocate_data(operand_bytes(sums), error)))
        return false;
    qc_call expected = bind_call(j->c, j->want);
    qc_call observed = bind_call(j->c, j->got);
    qc_witnesses found;
    judgement given = *j;
    given.want = &want;
    given.is_solved = j->oracle.is_fast;
    bool judged = qc_find_row_sums(&expected, &observed, sums->tensor.data, &found, error) == QC_OK &&
                  judge_exactly(&given, error);
    if (judged)
        report_witnesses(formula, &found, j->result);
    free(sums->tensor.data);
    return judged;
}

bool judge_formula(judgement *j, qc_error *error) {
    qc_formula formula;
    parse_formula_of(j->c, &formula);
    /* Our own fast path has no order to choose: it must take the reference's. */
    bool may_choose = formula.row_sum >= 0 && !j->testing_fast_path;
    if (!(may_choose ? judge_with_witnesses(j, &formula, error) : judge_exactly(j, error)))
        return false;
    int64_t all = j->result->compared;
    for (const operand *item = j->got->items; item < j->got->items + j->got->count; item++)
        if (item->is_output && item->tensor.data && formula_settings_of(j->c)->has_counts)
            j->result->compared -= visit_unjudged(j->c, j->got, item, NULL);
    bool any_counts = false;
    for (int64_t row = 0; row < case_rows(j->c) && !any_counts; row++)
        any_counts = row_is_counted(j->c, j->got, row);
    if (all > 0 && case_rows(j->c) > 0 && !any_counts && j->result->verdict == PASS)
        give_verdict(j->result, INCONCLUSIVE, "every count is 0, so no row is judged; give an expert some rows");
    return true;
}
