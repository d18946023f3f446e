/* The value of a formula, an element at a time. The recursion is no deeper than a formula has nodes. */
#include "formula/evaluate.h"

#include <stdlib.h>

#include "environment.h"
#include "error.h"
#include "f32.h"

static float input_at(const qc_bound_operand *input, int64_t row, int64_t col) {
    return qc_value_of(input->format, qc_load_cell(input, row / input->grid.height, col / input->grid.width));
}

static uint32_t noise_at(const qc_binding *call, const qc_node *node, int64_t row, int64_t col) {
    return qc_noise(call->seed, (uint64_t)(row * (call->cols >> node->halvings) + col));
}

static float compute(qc_evaluation *e, int index, int64_t row, int64_t col) {
    const qc_binding *call = &e->binding;
    const qc_node *node = &call->formula->nodes[index];
    const int *arguments = node->arguments;
    int64_t cols = call->cols >> node->halvings;
    switch (node->function) {
    case QC_FN_INPUT:
        return input_at(&call->operands[node->symbol], row, col);
    case QC_FN_COLS:
        return (float)call->cols;
    case QC_FN_FIRST_HALF:
        return qc_value_at(e, arguments[0], row, col);
    case QC_FN_SECOND_HALF:
        return qc_value_at(e, arguments[0], row, cols + col);
    case QC_FN_EVEN_COLUMNS:
        return qc_value_at(e, arguments[0], row, 2 * col);
    case QC_FN_ODD_COLUMNS:
        return qc_value_at(e, arguments[0], row, 2 * col + 1);
    default:
        break;
    }
    if (e->reduced[index]) {
        const qc_grid *blocks = &e->grids[index];
        return e->reduced[index][row / blocks->height * blocks->across + col / blocks->width];
    }
    float values[3] = {0};
    for (int k = 0; k < qc_arity_of(node); k++)
        values[k] = qc_value_at(e, arguments[k], row, col);
    if (node->rounding == QC_ROUND_STOCHASTIC)
        return qc_convert(node, call->input_type, values[0], noise_at(call, node, row, col));
    return qc_apply_node(node, call->input_type, values[0], values[1], values[2]);
}

float qc_value_at(qc_evaluation *e, int node, int64_t row, int64_t col) {
    qc_extent grain = e->binding.formula->nodes[node].grain;
    row = grain.rows == QC_WHOLE_AXIS ? 0 : grain.rows == 1 ? row : row - row % grain.rows;
    col = grain.cols == QC_WHOLE_AXIS ? 0 : grain.cols == 1 ? col : col - col % grain.cols;
    qc_recent_value *recent = &e->recent[node];
    if (recent->row != row || recent->col != col)
        *recent = (qc_recent_value){row, col, compute(e, node, row, col)};
    return recent->value;
}

/* A conversion's own code has the sign of an overflow, which its value lacks if that is NaN. */
uint32_t qc_code_at(qc_evaluation *e, int index, const qc_format *format, int64_t row, int64_t col) {
    const qc_node *node = &e->binding.formula->nodes[index];
    if (node->function != QC_FN_CONVERT || node->overflow != QC_OVERFLOW_NONFINITE)
        return qc_code_of(format, qc_value_at(e, index, row, col));
    return qc_encode(format, qc_value_at(e, node->arguments[0], row, col), node->rounding, node->overflow,
                     noise_at(&e->binding, node, row, col));
}

/* The reference's own order: it is close to the true sum, and the fast path can keep to it. */
static float sum_row(qc_evaluation *e, const qc_node *node, int64_t row, int64_t cols) {
    double lanes[QC_SUM_LANES] = {0};
    for (int64_t col = 0; col < cols; col++)
        lanes[col % QC_SUM_LANES] += qc_value_at(e, node->arguments[0], row, col);
    double total = 0;
    for (int i = 0; i < QC_SUM_LANES; i++)
        total += lanes[i];
    return (float)total;
}

static void reduce(qc_evaluation *e, int index) {
    const qc_binding *call = &e->binding;
    const qc_node *node = &call->formula->nodes[index];
    const qc_grid *blocks = &e->grids[index];
    for (int64_t i = 0; i < blocks->down * blocks->across; i++)
        e->reduced[index][i] = qc_reduction_start(node->function);
    for (int64_t row = 0; row < blocks->rows; row++) {
        float *results = e->reduced[index] + row / blocks->height * blocks->across;
        if (!qc_row_counts(call, row))
            continue;
        if (node->function == QC_FN_ROW_SUM) {
            *results = call->given_sums ? qc_load_f32(call->given_sums, row) : sum_row(e, node, row, blocks->cols);
            continue;
        }
        for (int64_t col = 0; col < blocks->cols; col++) {
            float *result = &results[col / blocks->width];
            *result = qc_apply_node(node, NULL, *result, qc_value_at(e, node->arguments[0], row, col), 0);
        }
    }
}

static qc_status reduce_all(qc_evaluation *e, qc_error *error) {
    const qc_formula *formula = e->binding.formula;
    for (int i = 0; i < formula->node_count; i++) {
        const qc_node *node = &formula->nodes[i];
        e->recent[i].row = -1;
        e->grids[i] = qc_grid_of(node->grain, e->binding.rows, e->binding.cols >> node->halvings);
        if (qc_kind_of(node) != QC_KIND_REDUCTION)
            continue;
        e->reduced[i] = calloc((size_t)max_i64(e->grids[i].down * e->grids[i].across, 1), sizeof(float));
        if (!e->reduced[i])
            return qc_no_memory(error);
        reduce(e, i);
    }
    return QC_OK;
}

qc_status qc_evaluate_binding(const qc_binding *binding, qc_evaluation **evaluation, qc_error *error) {
    TRY(qc_check_counts(binding, error));
    qc_evaluation *e = calloc(1, sizeof *e);
    if (!e)
        return qc_no_memory(error);
    e->binding = *binding;
    fenv_t callers = enter_ieee_mode();
    qc_status status = reduce_all(e, error);
    leave_ieee_mode(&callers);
    if (status == QC_OK)
        *evaluation = e;
    else
        qc_end_evaluation(e);
    return status;
}

qc_status qc_begin_evaluation(const qc_formula *formula, const qc_call *call, qc_evaluation **evaluation,
                              qc_error *error) {
    qc_binding binding;
    *evaluation = NULL;
    TRY(qc_bind(formula, call, false, &binding, error));
    return qc_evaluate_binding(&binding, evaluation, error);
}

void qc_end_evaluation(qc_evaluation *evaluation) {
    for (int i = 0; evaluation && i < QC_FORMULA_MAX_NODES; i++)
        free(evaluation->reduced[i]);
    free(evaluation);
}
