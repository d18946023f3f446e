/* Looking inside a formula: where it rounds its elements, and what a node's values are. */
#include <stdio.h>

#include "cases/definitions.h"
#include "quantizer/formula.h"

static bool is_matrix(const qc_node *node) {
    return node->grain.rows == 1 && node->grain.cols == 1;
}

static bool rounds_coarsely(const qc_node *node) {
    switch (node->function) {
    case QC_FN_CONVERT:
        return node->format && !(node->format->uses & QC_USE_INPUT);
    case QC_FN_TRUNC:
    case QC_FN_RINT:
    case QC_FN_ROUND_AWAY:
    case QC_FN_FLOOR:
    case QC_FN_CEIL:
        return true;
    default:
        return false;
    }
}

bool is_clamp(qc_function f) {
    return f == QC_FN_MIN || f == QC_FN_MAX || f == QC_FN_MIN_NAN || f == QC_FN_MAX_NAN || f == QC_FN_CLAMP;
}

/* The one matrix among the arguments of a clamp, or with `past_sums` of an addition too. -1 for any other node. */
static int passed_through(const qc_formula *formula, const qc_node *node, bool past_sums) {
    qc_function f = node->function;
    if (!is_clamp(f) && !(past_sums && (f == QC_FN_ADD || f == QC_FN_SUBTRACT)))
        return -1;
    bool first = is_matrix(&formula->nodes[node->arguments[0]]);
    return first == is_matrix(&formula->nodes[node->arguments[1]]) ? -1 : node->arguments[!first];
}

int unclamped(const qc_formula *formula, int node) {
    while (passed_through(formula, &formula->nodes[node], false) >= 0)
        node = passed_through(formula, &formula->nodes[node], false);
    return node;
}

int find_rounding(const qc_formula *formula) {
    int found = -1;
    for (int index = qc_formula_symbol(formula, "out.q")->node; index >= 0;) {
        const qc_node *node = &formula->nodes[index];
        found = rounds_coarsely(node) ? index : found;
        index = rounds_coarsely(node)           ? node->arguments[0]
                : node->function == QC_FN_WHERE ? node->arguments[2]
                                                : passed_through(formula, node, true);
    }
    return found;
}

float largest_element(const qc_formula *formula) {
    const qc_format *format = qc_formula_symbol(formula, "out.q")->format;
    return format && qc_format_bits(format) <= 8 ? qc_format_largest(format) : 127;
}

int64_t codes_per_row(const test_case *c, const qc_formula *formula) {
    return case_cols(c) >> formula->nodes[qc_formula_symbol(formula, "out.q")->node].halvings;
}

/* The same formula, with the node as its only output. The caller frees the text. */
static char *with_only_output(const qc_formula *formula, int node) {
    qc_formula changed = *formula;
    if (changed.symbol_count == QC_FORMULA_MAX_SYMBOLS)
        return must_copy("");
    for (int i = 0; i < changed.symbol_count; i++)
        if (changed.symbols[i].role != QC_SYMBOL_INPUT) {
            changed.symbols[i] = (qc_symbol){.role = QC_SYMBOL_LOCAL, .node = changed.symbols[i].node};
            snprintf(changed.symbols[i].name, sizeof changed.symbols[i].name, "v%d", i);
        }
    if (changed.nodes[node].function == QC_FN_CONVERT && changed.node_count < QC_FORMULA_MAX_NODES) {
        changed.nodes[changed.node_count] =
            (qc_node){QC_FN_CONVERT, {node}, .format = qc_format_find("f32"), .overflow = QC_OVERFLOW_NONFINITE};
        node = changed.node_count++;
    }
    changed.symbols[changed.symbol_count++] = (qc_symbol){"out.q", QC_SYMBOL_OUTPUT, node};
    return written_formula(&changed, true);
}

float *evaluate_node(const test_case *c, const operands *set, const qc_formula *formula, int node) {
    int64_t cols = codes_per_row(c, formula);
    qc_tensor values = qc_dense_tensor(qc_format_find("f32"),
                                       allocate_data(case_rows(c) * cols * 4, &(qc_error){0}), case_rows(c), cols);
    char *only = with_only_output(formula, node);
    qc_recipe recipe = case_recipe(c);
    recipe.formula = only;
    recipe.packing = NULL;
    qc_call call = bind_call(c, set);
    call.recipe = &recipe;
    call.out_q = &values;
    if (values.data && qc_fast_run(&call, qc_best_isa(), NULL) != QC_OK) {
        free(values.data);
        values.data = NULL;
    }
    free(only);
    return values.data;
}
