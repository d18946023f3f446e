/* Formulas as recipes of the op quantize. */
#include "environment.h"
#include "expect.h"
#include "formula/evaluate.h"

/* A packing is no part of a formula, but a library's quantizer comes with that library's. */
static const char *usual_packing(const char *name) {
    static const char *const packings[][2] = {{"ct-int4", "compressed-tensors"},
                                              {"ct-int4-asym", "compressed-tensors"}};
    for (size_t i = 0; name && i < COUNT_OF(packings); i++)
        if (strcmp(packings[i][0], name) == 0)
            return packings[i][1];
    return NULL;
}

qc_status qc_formula_recipe(const char *name, const char *text, qc_recipe *recipe, qc_error *error) {
    qc_formula formula;
    TRY(qc_parse_formula(text, 1, &formula, error));
    const qc_format *element = qc_formula_symbol(&formula, "out.q")->format;
    *recipe = (qc_recipe){.size = sizeof *recipe,
                          .name = name,
                          .element = element ? element->name : NULL,
                          .method = QC_METHOD_FORMULA,
                          .block_rows = formula.block.rows,
                          .block_cols = formula.block.cols,
                          .formula = text,
                          .packing = usual_packing(name)};
    return QC_OK;
}

bool qc_has_formula(const qc_call *call) {
    return qc_check_header(call, NULL) == QC_OK &&
           (call->recipe->formula || call->recipe->method == QC_METHOD_FORMULA);
}

qc_status qc_parse_recipe(const qc_recipe *recipe, qc_formula *formula, qc_error *error) {
    if (recipe->method != QC_METHOD_FORMULA || !recipe->formula)
        return REFUSE(error, "a recipe has a formula if, and only if, its method is QC_METHOD_FORMULA");
    if (recipe->direction != QC_ROWWISE)
        return REFUSE(error, "a formula takes no direction: write its block as 32x1, say");
    TRY(qc_parse_formula(recipe->formula, 1, formula, error));
    if (recipe->block_rows != formula->block.rows || recipe->block_cols != formula->block.cols)
        return REFUSE(error, "the recipe's block is not the one that its formula states");
    return QC_OK;
}

qc_status qc_bind_call(const qc_call *call, qc_formula *formula, qc_binding *binding, qc_error *error) {
    TRY(qc_check_header(call, error));
    TRY(qc_parse_recipe(call->recipe, formula, error));
    if (call->recipe->packing)
        return REFUSE(error, "packed outputs serve the op quantize alone");
    return qc_bind(formula, call, true, binding, error);
}

qc_status qc_check_formula_call(const qc_call *call, qc_error *error) {
    qc_formula formula;
    qc_binding binding;
    return qc_bind_call(call, &formula, &binding, error);
}

/* Rows past a count become zeros. */
static void store_output(qc_evaluation *e, int node, const qc_bound_operand *output) {
    const qc_grid *grid = &output->grid;
    qc_clear_padding(output);
    for (int64_t i = 0; i < grid->down; i++) {
        bool counts = qc_any_row_counts(&e->binding, grid, i);
        for (int64_t j = 0; j < grid->across; j++)
            qc_store_cell(output, i, j,
                          counts ? qc_code_at(e, node, output->format, i * grid->height, j * grid->width) : 0);
    }
}

qc_status qc_run_formula_call(const qc_call *call, qc_error *error) {
    qc_formula formula;
    qc_binding binding;
    qc_evaluation *evaluation;
    TRY(qc_bind_call(call, &formula, &binding, error));
    TRY(qc_evaluate_binding(&binding, &evaluation, error));
    fenv_t callers = enter_ieee_mode();
    for (int i = 0; i < formula.symbol_count; i++)
        if (formula.symbols[i].role == QC_SYMBOL_OUTPUT)
            store_output(evaluation, formula.symbols[i].node, &binding.operands[i]);
    leave_ieee_mode(&callers);
    qc_end_evaluation(evaluation);
    return QC_OK;
}
