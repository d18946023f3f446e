#include "formula/operands.h"

#include <inttypes.h>
#include <quantcheck/packing.h>

#include "error.h"
#include "expect.h"

qc_grid qc_grid_of(qc_extent extent, int64_t rows, int64_t cols) {
    bool tall = extent.rows == QC_WHOLE_AXIS;
    bool wide = extent.cols == QC_WHOLE_AXIS;
    return (qc_grid){rows,
                     cols,
                     tall ? max_i64(rows, 1) : extent.rows,
                     wide ? max_i64(cols, 1) : extent.cols,
                     tall ? 1 : ceil_div(rows, extent.rows),
                     wide ? 1 : ceil_div(cols, extent.cols)};
}

const qc_tensor **qc_call_field(qc_call *call, const char *name) {
    const struct {
        const char *name;
        const qc_tensor **field;
    } fields[] = {{"in.x", &call->in_x},
                  {"in.scale", &call->in_scale},
                  {"in.residual", &call->in_residual},
                  {"in.counts", &call->in_counts},
                  {"in.global_scale", &call->in_global_scale},
                  {"in.global_divisor", &call->in_global_divisor},
                  {"in.zero_point", &call->in_zero_point},
                  {"out.q", &call->out_q},
                  {"out.scale", &call->out_scale},
                  {"out.global_scale", &call->out_global_scale},
                  {"out.zero_point", &call->out_zero_point},
                  {"out.q_columnwise", &call->out_q_columnwise},
                  {"out.scale_columnwise", &call->out_scale_columnwise}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strcmp(fields[i].name, name) == 0)
            return fields[i].field;
    return NULL;
}

const qc_tensor *qc_call_operand(const qc_call *call, const char *name) {
    for (int64_t i = 0; call->operands && i < call->operand_count; i++)
        if (call->operands[i].name && strcmp(call->operands[i].name, name) == 0)
            return call->operands[i].tensor;
    const qc_tensor **field = qc_call_field((qc_call *)call, name);
    return field ? *field : NULL;
}

static bool is_matrix(const qc_symbol *symbol) {
    return symbol->extent.rows == 1 && symbol->extent.cols == 1;
}

bool qc_takes_layout(const qc_symbol *symbol) {
    bool is_one_input = symbol->role == QC_SYMBOL_INPUT && !symbol->declared;
    return !is_one_input && (strcmp(symbol->name, "in.scale") == 0 || strcmp(symbol->name, "out.scale") == 0 ||
                             strcmp(symbol->name, "out.scale_columnwise") == 0);
}

bool qc_lies_columnwise(const qc_symbol *symbol) {
    return (symbol->extent.cols == 1 && symbol->extent.rows != 1) || strstr(symbol->name, "_columnwise");
}

qc_bound_operand qc_describe_operand(const qc_formula *formula, const qc_symbol *symbol, const qc_recipe *recipe,
                                     const qc_tensor *x) {
    qc_bound_operand operand = {
        .format = symbol->format ? symbol->format : qc_format_find(x->type),
        .grid = qc_grid_of(symbol->extent, x->rows, x->cols >> qc_symbol_halvings(formula, symbol)),
        .laid_out = recipe && recipe->layout && qc_takes_layout(symbol),
        .columnwise = qc_lies_columnwise(symbol),
    };
    if (operand.laid_out)
        operand.placement = operand.columnwise
                                ? qc_place(recipe, QC_COLUMNWISE, operand.grid.across, operand.grid.down)
                                : qc_place(recipe, QC_ROWWISE, operand.grid.down, operand.grid.across);
    return operand;
}

qc_tensor qc_operand_tensor(const qc_bound_operand *operand) {
    if (operand->laid_out)
        return qc_dense_tensor(operand->format, NULL, 1,
                               operand->placement.padded_rows * operand->placement.padded_cols);
    return qc_dense_tensor(operand->format, NULL, operand->grid.down, operand->grid.across);
}

qc_tensor qc_formula_tensor(const qc_formula *formula, const qc_symbol *symbol, const qc_recipe *recipe,
                            const qc_tensor *x) {
    qc_bound_operand operand = qc_describe_operand(formula, symbol, recipe, x);
    bool is_packed = recipe && symbol->role == QC_SYMBOL_OUTPUT;
    return qc_stored_tensor(is_packed ? qc_packing_find(recipe->packing) : NULL, symbol->name,
                            qc_operand_tensor(&operand));
}

qc_placement qc_formula_placement(const qc_formula *formula, const qc_symbol *symbol, const qc_recipe *recipe,
                                  const qc_tensor *x) {
    return qc_describe_operand(formula, symbol, recipe, x).placement;
}

static qc_status bind_operand(qc_binding *binding, const qc_call *call, int index, qc_error *error) {
    const qc_symbol *symbol = &binding->formula->symbols[index];
    qc_bound_operand *operand = &binding->operands[index];
    *operand = qc_describe_operand(binding->formula, symbol, call->recipe, call->in_x);
    operand->tensor = index == 0 ? call->in_x : qc_call_operand(call, symbol->name);
    if (!operand->tensor)
        return REFUSE(error, "the formula needs %s", symbol->name);
    if (strcmp(symbol->name, "in.weight") == 0 && !symbol->declared) {
        TRY(qc_check_tensor(operand->tensor, symbol->name, QC_USE_INPUT, DENSE, error));
        operand->format = qc_format_find(operand->tensor->type);
    }
    return qc_expect(operand->tensor, symbol->name, qc_operand_tensor(operand), is_matrix(symbol) ? STRIDED : DENSE,
                     error);
}

static qc_status check_experts(const qc_binding *binding, qc_error *error) {
    TRY(qc_check_tensor(binding->counts, "in.counts", 0, DENSE, error));
    int64_t experts = binding->counts->cols;
    TRY(qc_expect(binding->counts, "in.counts", qc_matrix("i32", 1, experts), DENSE, error));
    if (experts ? binding->rows % experts != 0 : binding->rows != 0)
        return REFUSE(error, "%" PRId64 " rows do not divide among %" PRId64 " experts", binding->rows, experts);
    for (int i = 0; i < binding->formula->node_count && experts > 1; i++) {
        int64_t height = binding->formula->nodes[i].grain.rows;
        if (height != QC_WHOLE_AXIS && binding->rows / experts % height != 0)
            return REFUSE(error, "a block of %" PRId64 " rows would span two experts, which have %" PRId64 " each",
                          height, binding->rows / experts);
    }
    return QC_OK;
}

qc_status qc_bind(const qc_formula *formula, const qc_call *call, bool with_outputs, qc_binding *binding,
                  qc_error *error) {
    TRY(CHECK_STRUCT(call, "the call", error));
    if (call->recipe)
        TRY(qc_check_layout(call->recipe, error));
    TRY(qc_check_tensor(call->in_x, "in.x", QC_USE_INPUT, STRIDED, error));
    *binding = (qc_binding){formula,
                            qc_format_find(call->in_x->type),
                            call->in_x->rows,
                            call->in_x->cols,
                            call->recipe ? call->recipe->seed : 0,
                            qc_call_operand(call, "in.counts"),
                            formula->row_sum < 0 ? NULL : qc_call_operand(call, QC_GIVEN_SUMS)};
    for (int i = 0; i < formula->node_count; i++)
        if (binding->cols % (1 << formula->nodes[i].halvings) != 0)
            return REFUSE(error, "the formula halves the columns, so their number must be %s, and it is %" PRId64,
                          formula->nodes[i].halvings == 1 ? "even" : "even each time", binding->cols);
    for (int i = 0; i < formula->symbol_count; i++)
        if (formula->symbols[i].role == QC_SYMBOL_INPUT ||
            (with_outputs && formula->symbols[i].role == QC_SYMBOL_OUTPUT))
            TRY(bind_operand(binding, call, i, error));
    if (binding->given_sums)
        TRY(qc_expect(binding->given_sums, QC_GIVEN_SUMS, qc_matrix("f32", binding->rows, 1), DENSE, error));
    return binding->counts ? check_experts(binding, error) : QC_OK;
}

static int64_t count_of(const qc_binding *binding, int64_t expert) {
    int32_t count;
    memcpy(&count, (const char *)binding->counts->data + expert * (int64_t)sizeof count, sizeof count);
    return count;
}

qc_status qc_check_counts(const qc_binding *binding, qc_error *error) {
    for (int64_t expert = 0; binding->counts && expert < binding->counts->cols; expert++) {
        int64_t room = binding->rows / binding->counts->cols;
        if (count_of(binding, expert) < 0 || count_of(binding, expert) > room)
            return REFUSE(error, "in.counts[%" PRId64 "] is %" PRId64 ", and an expert has 0 to %" PRId64 " rows",
                          expert, count_of(binding, expert), room);
    }
    return QC_OK;
}

bool qc_row_counts(const qc_binding *binding, int64_t row) {
    if (!binding->counts || binding->rows == 0)
        return true;
    int64_t room = binding->rows / binding->counts->cols;
    return row % room < count_of(binding, row / room);
}

bool qc_any_row_counts(const qc_binding *binding, const qc_grid *grid, int64_t i) {
    for (int64_t row = i * grid->height; row < min_i64((i + 1) * grid->height, binding->rows); row++)
        if (qc_row_counts(binding, row))
            return true;
    return binding->rows == 0;
}

static int64_t offset_of(const qc_bound_operand *operand, int64_t i, int64_t j) {
    return qc_offset(&operand->placement, operand->columnwise ? j : i, operand->columnwise ? i : j);
}

uint32_t qc_load_cell(const qc_bound_operand *operand, int64_t i, int64_t j) {
    return operand->laid_out ? qc_load(operand->tensor, operand->format, 0, offset_of(operand, i, j))
                             : qc_load(operand->tensor, operand->format, i, j);
}

void qc_store_cell(const qc_bound_operand *operand, int64_t i, int64_t j, uint32_t code) {
    if (operand->laid_out)
        qc_store(operand->tensor, operand->format, 0, offset_of(operand, i, j), code);
    else
        qc_store(operand->tensor, operand->format, i, j, code);
}

void qc_clear_padding(const qc_bound_operand *output) {
    if (output->laid_out && output->tensor->data)
        memset(output->tensor->data, 0, (size_t)qc_row_bytes(output->format, output->tensor->cols));
}
