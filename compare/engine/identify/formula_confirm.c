/* The search has an evaluator of its own, so the reference gets the last word: it reads the text and runs it. */
#include <quantcheck/tensor.h>

#include "identify/formula_search.h"
#include "terms/print.h"

static char *write_formula(const formula_search *s) {
    term *outputs[STAGE_COUNT];
    const char *names[STAGE_COUNT];
    size_t count = 0;
    for (stage which = 0; which != STAGE_COUNT; which++)
        if (s->best.outputs[which]) {
            names[count] = stage_names[which];
            outputs[count++] = s->best.outputs[which];
        }
    const block_shape *shape = &s->as.shape;
    /* One row is a tensor if it has no blocks within it. */
    qc_extent block = {shape->height == shape->rows && (shape->rows > 1 || shape->width == shape->cols)
                           ? QC_WHOLE_AXIS
                           : shape->height,
                       shape->width == shape->cols ? QC_WHOLE_AXIS : shape->width};
    text written = {0};
    add_formula(&written, block, outputs, names, count);
    return text_release(&written);
}

static bool compare_output(const formula_search *s, const goal *g, const qc_tensor *made, qc_error *why) {
    const given_tensor item = {g->name, qc_format_find(made->type), *made};
    if (item.format != g->format || made->rows * made->cols != goal_size(&s->pool, g))
        return FAIL(why, "the formula that the search found gives %s another type or shape", g->name);
    for (int64_t i = 0; i < made->rows * made->cols; i++)
        if (!(g->exempt && g->exempt[i]) && !same_value(decode_as(&item, g->format, i), g->values[i]))
            return FAIL(why, "the formula that the search found misses value %" PRId64 " of %s", i, g->name);
    return true;
}

static bool run_and_compare(const formula_search *s, const char *written, qc_formula *formula, qc_error *why) {
    qc_recipe recipe;
    if (qc_parse_formula(written, 1, formula, why) != QC_OK ||
        qc_formula_recipe("formula", written, &recipe, why) != QC_OK)
        return false;
    const qc_tensor *x = &find_given(s->set, "in.x")->tensor;
    qc_tensor tensors[QC_FORMULA_MAX_SYMBOLS];
    qc_operand named[QC_FORMULA_MAX_SYMBOLS];
    qc_call call = {sizeof call, "quantize", &recipe, .in_x = x, .operands = named};
    bool ran = true;
    for (const qc_symbol *symbol = formula->symbols; symbol < formula->symbols + formula->symbol_count; symbol++) {
        if (symbol->role == QC_SYMBOL_LOCAL)
            continue;
        qc_tensor *tensor = &tensors[call.operand_count];
        *tensor = qc_formula_tensor(formula, symbol, NULL, x);
        tensor->data = symbol->role == QC_SYMBOL_INPUT ? find_given(s->set, symbol->name)->tensor.data
                                                       : allocate_data(tensor->rows * tensor->stride, why);
        ran &= tensor->data != NULL;
        named[call.operand_count++] = (qc_operand){symbol->name, tensor};
    }
    ran = ran && qc_run(&call, why) == QC_OK;
    for (stage which = 0; which != STAGE_COUNT; which++) {
        const qc_tensor *made = qc_call_operand(&call, stage_names[which]);
        ran = ran && (!made || compare_output(s, &s->goals[which], made, why));
        free(made ? made->data : NULL);
    }
    return ran;
}

char *confirm_formula(formula_search *s, qc_error *why) {
    char *written = write_formula(s);
    qc_formula *formula = must_allocate(1, sizeof *formula);
    bool confirmed = run_and_compare(s, written, formula, why);
    free(formula);
    if (!confirmed)
        free(written);
    return confirmed ? written : NULL;
}
