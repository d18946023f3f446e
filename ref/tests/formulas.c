#include "formulas.h"

qc_formula *parsed(const char *text) {
    qc_formula *formula = scratch(sizeof *formula);
    qc_error error;
    EXPECT(qc_parse_formula(text, 1, formula, &error) == QC_OK, "%s, in\n%.1500s", error.message, text);
    return formula;
}

qc_recipe *formula_recipe(const char *text) {
    qc_recipe *recipe = scratch(sizeof *recipe);
    qc_error error;
    EXPECT(qc_formula_recipe("formula", text, recipe, &error) == QC_OK, "%s, in\n%.1500s", error.message, text);
    return recipe;
}

qc_call with_operand(qc_call call, const char *name, const qc_tensor *tensor) {
    qc_operand *operands = scratch((size_t)(call.operand_count + 1) * sizeof *operands);
    int64_t count = 0;
    for (int64_t i = 0; i < call.operand_count; i++)
        if (strcmp(call.operands[i].name, name) != 0)
            operands[count++] = call.operands[i];
    operands[count++] = (qc_operand){name, tensor};
    call.operands = operands;
    call.operand_count = count;
    return call;
}

qc_call formula_call(const qc_recipe *recipe, const qc_tensor *x, int64_t gap) {
    qc_call call = {.size = sizeof call, .op = "quantize", .recipe = recipe, .in_x = x};
    const qc_formula *formula = parsed(recipe->formula);
    for (int i = 1; i < formula->symbol_count; i++) {
        const qc_symbol *symbol = &formula->symbols[i];
        if (symbol->role == QC_SYMBOL_LOCAL)
            continue;
        qc_tensor shape = qc_formula_tensor(formula, symbol, recipe, x);
        bool is_matrix = symbol->extent.rows == 1 && symbol->extent.cols == 1 && !recipe->layout;
        qc_tensor *tensor = new_strided(shape.type, shape.rows, shape.cols, is_matrix ? gap : 0);
        if (symbol->role == QC_SYMBOL_INPUT)
            randomized(tensor, qc_format_find(shape.type)->uses & QC_USE_INPUT ? MODERATE : ANY_CODE);
        for (int64_t j = 0; symbol->positive && j < shape.rows * shape.cols; j++)
            set_value(tensor, j / shape.cols, j % shape.cols, (float)(1 + random_below(999)) / 4000);
        call = with_operand(call, symbol->name, tensor);
    }
    return call;
}

qc_call with_new_formula_outputs(qc_call call) {
    qc_call fresh = call;
    for (int64_t i = 0; i < call.operand_count; i++) {
        const qc_tensor *old = call.operands[i].tensor;
        int64_t gap = old->stride - qc_row_bytes(qc_format_find(old->type), old->cols);
        if (strncmp(call.operands[i].name, "out.", 4) == 0)
            fresh = with_operand(fresh, call.operands[i].name, new_strided(old->type, old->rows, old->cols, gap));
    }
    return fresh;
}

void expect_same_formula_outputs(qc_call got, qc_call want, const char *what) {
    for (int64_t i = 0; i < got.operand_count; i++) {
        const char *name = got.operands[i].name;
        if (strncmp(name, "out.", 4) != 0)
            continue;
        EXPECT(qc_call_operand(&want, name), "%s: there should be no %s", what, name);
        expect_same(got.operands[i].tensor, qc_call_operand(&want, name),
                    printed("%s of %s, by\n%.1500s\n", name, what, got.recipe->formula));
    }
}

const qc_tensor *output_of(const char *text, const qc_tensor *x, const char *name) {
    qc_call call = run(formula_call(formula_recipe(text), x, 0));
    expect_same_formula_outputs(run_fast(with_new_formula_outputs(call), qc_best_isa()), call, "the fast path");
    EXPECT(qc_call_operand(&call, name), "there is no %s", name);
    return qc_call_operand(&call, name);
}
