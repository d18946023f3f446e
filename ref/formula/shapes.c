/* The shape of each value in a formula: how many columns it spans, and over what rectangles it is constant. */
#include "formula/parser.h"

/* The side of the largest rectangles over which two values are both constant. */
static int64_t common_side(int64_t a, int64_t b) {
    while (b != QC_WHOLE_AXIS) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static qc_extent common_grain(qc_extent a, qc_extent b) {
    return (qc_extent){common_side(a.rows, b.rows), common_side(a.cols, b.cols)};
}

/* Arguments come before their users, so one pass downward finds all. */
void qc_mark_sources(const qc_formula *formula, int root, bool past_reductions, bool *marks) {
    marks[root] = true;
    for (int i = root; i >= 0; i--) {
        const qc_node *node = &formula->nodes[i];
        if (marks[i] && (past_reductions || qc_kind_of(node) != QC_KIND_REDUCTION))
            for (int k = 0; k < qc_arity_of(node); k++)
                marks[node->arguments[k]] = true;
    }
}

/* Values such as in.weight take their width from the first matrix that they meet. */
static bool settle_width(qc_formula *formula, int root, int halvings) {
    bool marks[QC_FORMULA_MAX_NODES] = {0};
    marks[root] = true;
    for (int i = root; i >= 0; i--) {
        qc_node *node = &formula->nodes[i];
        if (!marks[i] || node->grain.cols == QC_WHOLE_AXIS || node->halvings == halvings)
            continue;
        if (node->halvings != ANY_WIDTH)
            return false;
        node->halvings = halvings;
        for (int k = 0; k < qc_arity_of(node); k++)
            marks[node->arguments[k]] = true;
    }
    return true;
}

static qc_status shape_pointwise(qc_parser *parser, const char *at, qc_node *node) {
    qc_formula *formula = parser->formula;
    node->halvings = ANY_WIDTH;
    for (int k = 0; k < qc_arity_of(node); k++) {
        const qc_node *argument = &formula->nodes[node->arguments[k]];
        node->grain = common_grain(node->grain, argument->grain);
        if (argument->grain.cols != QC_WHOLE_AXIS && argument->halvings != ANY_WIDTH)
            node->halvings = argument->halvings;
    }
    for (int k = 0; k < qc_arity_of(node) && node->halvings != ANY_WIDTH; k++)
        if (!settle_width(formula, node->arguments[k], node->halvings))
            return MISTAKE(parser, at, "these values have different numbers of columns: only one is halved");
    if (node->rounding == QC_ROUND_STOCHASTIC && !qc_same_extent(node->grain, (qc_extent){1, 1}))
        return MISTAKE(parser, at, "stochastic rounding needs a value for each element");
    if (node->function == QC_FN_POW2_ROUND) {
        const qc_node *bits = &formula->nodes[node->arguments[1]];
        if (bits->function != QC_FN_NUMBER || !(bits->number >= 0 && bits->number < F32_FRACTION_BITS) ||
            bits->number != (float)(int)bits->number)
            return MISTAKE(parser, at, "pow2_round takes a count of mantissa bits, written as 0 to 22");
    }
    return QC_OK;
}

/* The argument of a reduction or a selection runs along the columns, or is taken to span all of in.x's. */
static int width_of_argument(qc_formula *formula, const qc_node *node) {
    const qc_node *argument = &formula->nodes[node->arguments[0]];
    for (int halvings = 0; argument->grain.cols != QC_WHOLE_AXIS && halvings <= QC_FORMULA_MAX_HALVINGS; halvings++)
        if (argument->halvings == halvings)
            return halvings;
    return settle_width(formula, node->arguments[0], 0) ? 0 : ANY_WIDTH;
}

static qc_status shape_reduction(qc_parser *parser, const char *at, qc_node *node) {
    qc_formula *formula = parser->formula;
    if (!node->names_extent)
        node->grain = formula->block;
    if (formula->nodes[node->arguments[0]].grain.cols == QC_WHOLE_AXIS)
        node->halvings = ANY_WIDTH;
    if (node->function != QC_FN_ROW_SUM)
        return QC_OK;
    if (formula->row_sum >= 0)
        return MISTAKE(parser, at, "a formula has at most one row_sum; give it a name to use it twice");
    formula->row_sum = formula->node_count;
    node->grain = (qc_extent){1, QC_WHOLE_AXIS};
    node->after_row_sum = true;
    return QC_OK;
}

static qc_status shape_selection(qc_parser *parser, const char *at, qc_node *node) {
    if (++node->halvings > QC_FORMULA_MAX_HALVINGS)
        return MISTAKE(parser, at, "columns can be halved at most %d times", QC_FORMULA_MAX_HALVINGS);
    node->grain = (qc_extent){parser->formula->nodes[node->arguments[0]].grain.rows, 1};
    return QC_OK;
}

qc_status qc_add_node(qc_parser *parser, const char *at, qc_node node, int *index) {
    qc_formula *formula = parser->formula;
    if (formula->node_count == QC_FORMULA_MAX_NODES)
        return MISTAKE(parser, at, "a formula has at most %d numbers, inputs and operations", QC_FORMULA_MAX_NODES);
    for (int k = 0; k < qc_arity_of(&node); k++)
        node.after_row_sum |= formula->nodes[node.arguments[k]].after_row_sum;
    qc_function_kind kind = qc_kind_of(&node);
    if (kind == QC_KIND_REDUCTION || kind == QC_KIND_SELECTION) {
        node.halvings = width_of_argument(formula, &node);
        if (node.halvings == ANY_WIDTH)
            return MISTAKE(parser, at, "this value's parts have different numbers of columns");
        TRY((kind == QC_KIND_REDUCTION ? shape_reduction : shape_selection)(parser, at, &node));
    } else if (kind != QC_KIND_LEAF) {
        TRY(shape_pointwise(parser, at, &node));
    }
    *index = formula->node_count++;
    formula->nodes[*index] = node;
    return QC_OK;
}

/* Whether a value takes a reduction over some extent that it names, and none over the block. */
static bool reduces_elsewhere(const qc_formula *formula, int root) {
    bool marks[QC_FORMULA_MAX_NODES] = {0};
    qc_mark_sources(formula, root, false, marks);
    bool elsewhere = false;
    for (int i = 0; i <= root; i++)
        if (marks[i] && qc_kind_of(&formula->nodes[i]) == QC_KIND_REDUCTION) {
            if (!formula->nodes[i].names_extent && formula->nodes[i].function != QC_FN_ROW_SUM)
                return false;
            elsewhere |= formula->nodes[i].names_extent;
        }
    return elsewhere;
}

qc_status qc_shape_output(qc_parser *parser, const char *at, qc_symbol *output) {
    qc_formula *formula = parser->formula;
    const qc_node *value = &formula->nodes[output->node];
    output->format = value->function == QC_FN_CONVERT ? value->format : qc_format_find("f32");
    if (value->halvings == ANY_WIDTH && !settle_width(formula, output->node, 0))
        return MISTAKE(parser, at, "this value's parts have different numbers of columns");
    if (!output->declared) {
        output->follows_block = qc_same_extent(common_grain(value->grain, formula->block), formula->block) &&
                                !reduces_elsewhere(formula, output->node);
        output->extent = output->follows_block ? formula->block : value->grain;
    }
    if (!qc_same_extent(common_grain(value->grain, output->extent), output->extent))
        return MISTAKE(parser, at, "%s has more values than its declaration gives it room for", output->name);
    if (strcmp(output->name, "out.q") == 0 && !qc_same_extent(output->extent, (qc_extent){1, 1}))
        return MISTAKE(parser, at, "out.q needs a value for each element, so it must use in.x outside a reduction");
    return QC_OK;
}

int qc_symbol_halvings(const qc_formula *formula, const qc_symbol *symbol) {
    const qc_node *value = &formula->nodes[symbol->node];
    if (value->grain.cols != QC_WHOLE_AXIS)
        return value->halvings;
    const qc_node *elements = &formula->nodes[qc_formula_symbol(formula, "out.q")->node];
    return elements->grain.cols == QC_WHOLE_AXIS ? 0 : elements->halvings;
}
