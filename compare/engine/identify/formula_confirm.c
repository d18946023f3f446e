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
    qc_extent block = {shape->height, shape->width};
    if (shape->width == shape->cols && (shape->height == shape->rows || shape->height == 1))
        block = (qc_extent){shape->height == shape->rows ? QC_WHOLE_AXIS : 1, QC_WHOLE_AXIS};
    else if (shape->width == 1 && shape->height == shape->rows)
        block.rows = QC_WHOLE_AXIS;
    text written = {0};
    add_formula(&written, block, outputs, names, count);
    return text_release(&written);
}

/* An expert's rows beyond its count are not judged. */
bool is_unused_row(const given_tensor *counts, int64_t rows, int64_t row) {
    int64_t expert_rows = counts ? rows / (counts->tensor.rows * counts->tensor.cols) : 0;
    return counts && (float)(row % expert_rows) >= decode_as(counts, counts->format, row / expert_rows);
}

static bool compare_output(const tensor_set *set, const given_tensor *stored, const qc_tensor *made,
                           qc_error *why) {
    const given_tensor item = {stored->name, made ? qc_format_find(made->type) : NULL,
                               made ? *made : stored->tensor};
    if (!made || (item.format != stored->format && !same(stored->format->name, "u8")) ||
        made->rows * made->stride != stored->tensor.rows * stored->tensor.stride)
        return FAIL(why, "the formula that the search found gives %s another type or shape", item.name);
    int64_t rows = find_given(set, "in.x")->tensor.rows;
    const given_tensor *counts = made->rows == rows ? find_given(set, "in.counts") : NULL;
    for (int64_t i = 0; i < made->rows * made->cols; i++)
        if (!same_value(decode_as(&item, item.format, i), decode_as(stored, item.format, i)) &&
            !is_unused_row(counts, rows, i / made->cols))
            return FAIL(why, "the formula that the search found misses value %" PRId64 " of %s", i, item.name);
    return true;
}

static bool run_and_compare(const tensor_set *set, const char *written, qc_formula *formula, qc_error *why) {
    qc_recipe recipe;
    if (qc_parse_formula(written, 1, formula, why) != QC_OK ||
        qc_formula_recipe("formula", written, &recipe, why) != QC_OK)
        return false;
    const qc_tensor *x = &find_given(set, "in.x")->tensor;
    qc_tensor tensors[QC_FORMULA_MAX_SYMBOLS];
    qc_operand named[QC_FORMULA_MAX_SYMBOLS];
    qc_call call = {sizeof call, "quantize", &recipe, .in_x = x, .operands = named};
    bool ran = true;
    for (const qc_symbol *symbol = formula->symbols; symbol < formula->symbols + formula->symbol_count; symbol++) {
        if (symbol->role == QC_SYMBOL_LOCAL)
            continue;
        qc_tensor *tensor = &tensors[call.operand_count];
        *tensor = qc_formula_tensor(formula, symbol, NULL, x);
        tensor->data = symbol->role == QC_SYMBOL_INPUT ? find_given(set, symbol->name)->tensor.data
                                                       : allocate_data(tensor->rows * tensor->stride, why);
        ran &= tensor->data != NULL;
        named[call.operand_count++] = (qc_operand){symbol->name, tensor};
    }
    ran = ran && qc_run(&call, why) == QC_OK;
    for (const given_tensor *stored = set->items; stored < set->items + set->count; stored++)
        if (starts_with(stored->name, "out."))
            ran = ran && compare_output(set, stored, qc_call_operand(&call, stored->name), why);
    for (int64_t i = 0; i < call.operand_count; i++)
        if (starts_with(named[i].name, "out."))
            free(tensors[i].data);
    return ran;
}

bool reference_confirms(const tensor_set *set, const char *written, qc_error *why) {
    qc_formula *formula = must_allocate(1, sizeof *formula);
    bool confirmed = run_and_compare(set, written, formula, why);
    free(formula);
    return confirmed;
}

char *confirm_formula(formula_search *s, qc_error *why) {
    char *written = write_formula(s);
    bool confirmed = reference_confirms(s->set, written, why);
    if (!confirmed)
        free(written);
    return confirmed ? written : NULL;
}
