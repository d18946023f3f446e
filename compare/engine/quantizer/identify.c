/* What made a quantizer's outputs: a formula that the search finds, or else a built-in recipe. The recipes reach
 * what the search does not, such as RMSNorm and the layouts of scales. */
#include <quantcheck/formula.h>
#include <quantcheck/tensor.h>

#include "cases/own_values.h"
#include "identify/formula.h"
#include "quantizer/quantizer.h"

typedef struct loaded_tensors {
    qc_tensor tensors[MAX_OPERANDS];
    qc_operand named[MAX_OPERANDS];
    size_t count;
} loaded_tensors;

static bool load_tensor(const tensor_list *given, const stored_tensor *stored, loaded_tensors *to,
                        qc_error *error) {
    if (to->count == MAX_OPERANDS)
        return FAIL(error, "there are more tensors than any quantizer has");
    if (!stored->format)
        return FAIL(error, "'%.100s' is %s, which no quantizer takes or gives", stored->name, stored->dtype);
    qc_shape shape = stored_shape(stored);
    int64_t cols = shape.dims[shape.rank - 1];
    if (stored->elements == 0 || cols * qc_format_storage_bits(stored->format) % 8 != 0)
        return FAIL(error, "'%.100s' is empty, or its rows do not end on a byte", stored->name);
    qc_tensor *tensor = &to->tensors[to->count];
    *tensor = qc_dense_tensor(stored->format, NULL, stored->elements / cols, cols);
    if (!(tensor->data = allocate_data(tensor->rows * tensor->stride, error)))
        return false;
    to->named[to->count++] = (qc_operand){stored->name, tensor};
    return given->read(given, stored, tensor->data, error);
}

/* The search reads plain bytes as each built-in format, and as a user's only if the case names it. */
static void take_own_element(const char *id, loaded_tensors *loaded) {
    test_case c;
    if (!case_parse(id, &c, &(qc_error){0}) || !has_own_element(&c))
        return;
    const qc_format *element = qc_format_find(c.recipe.element);
    for (size_t i = 0; i < loaded->count; i++) {
        qc_tensor *q = &loaded->tensors[i];
        if (same(loaded->named[i].name, "out.q") && same(q->type, "u8"))
            *q = qc_dense_tensor(element, q->data, q->rows, q->cols * 8 / qc_format_storage_bits(element));
    }
}

static char *try_built_in_formulas(const tensor_list *given) {
    for (size_t i = 0; qc_formula_at(i); i++) {
        char *id = format_string("quantize:recipe=%s", qc_formula_at(i)->name);
        vector v;
        qc_result result = blank_result();
        bool bound = bind_tensors(id, given, OUTPUTS_NEEDED, &v, &(qc_error){0});
        /* The text alone does not say how codes are packed. */
        bool passes = bound && !v.c.recipe.packing &&
                      judge_stored_outputs(&v.c, &v.set, NULL, &result, &(qc_error){0}) && result.verdict == PASS;
        if (bound)
            vector_free(&v);
        free_result(&result);
        free(id);
        if (passes)
            return must_copy(qc_formula_at(i)->text);
    }
    return NULL;
}

bool identify_quantizer(const char *id, const tensor_list *given, qc_result *result, qc_error *error) {
    loaded_tensors loaded = {0};
    bool read = required_tensor(given, "in.x", error) && required_tensor(given, "out.q", error);
    for (const stored_tensor *stored = given->items; read && stored < given->items + given->count; stored++)
        if (starts_with(stored->name, "in.") || starts_with(stored->name, "out."))
            read = load_tensor(given, stored, &loaded, error);
    take_own_element(id, &loaded);
    qc_error why;
    result->identified = read ? identify_formula(loaded.named, loaded.count, &why) : NULL;
    for (size_t i = 0; i < loaded.count; i++)
        free(loaded.tensors[i].data);
    if (!read || result->identified || (result->identified = try_built_in_formulas(given)))
        return read;
    if (!identify_recipe(id, given, result, &(qc_error){0}) || !result->identified)
        give_verdict(result, WRONG, why.message);
    return true;
}
