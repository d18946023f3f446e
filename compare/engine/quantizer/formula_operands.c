/* A formula's operands, and what follows from its shape. */
#include "quantizer/formula.h"

static role role_of(const qc_symbol *symbol) {
    static const struct {
        const char *name;
        role part;
    } roles[] = {{"q", ROLE_CODES},
                 {"q_columnwise", ROLE_CODES},
                 {"scale", ROLE_SCALES},
                 {"scale_columnwise", ROLE_SCALES},
                 {"global_scale", ROLE_GLOBAL_SCALE},
                 {"global_divisor", ROLE_GLOBAL_SCALE},
                 {"zero_point", ROLE_ZERO_POINTS},
                 {"residual", ROLE_RESIDUAL}};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (same(strchr(symbol->name, '.') + 1, roles[i].name))
            return roles[i].part;
    return strcmp(symbol->name, "in.x") == 0 ? ROLE_VALUES : ROLE_OTHER;
}

static size_t slot_of(const char *name) {
    qc_call call;
    const qc_tensor **field = qc_call_field(&call, name);
    return field ? (size_t)((char *)field - (char *)&call) : LISTED_BY_NAME;
}

static void add_symbol(const test_case *c, const qc_formula *formula, const qc_symbol *symbol, operands *set) {
    qc_recipe recipe = case_recipe(c);
    qc_tensor x = qc_dense_tensor(qc_format_find(c->input), NULL, case_rows(c), case_cols(c));
    qc_tensor stored = qc_formula_tensor(formula, symbol, &recipe, &x);
    if (strcmp(symbol->name, "in.weight") == 0 && formula_settings_of(c)->weight)
        stored.type = formula_settings_of(c)->weight;
    operand *item = add_operand(set, symbol->name, slot_of(symbol->name), role_of(symbol), stored.type, stored.rows,
                                stored.cols);
    item->second_direction = ends_with(symbol->name, "_columnwise");
    item->is_laid_out = recipe.layout && qc_takes_layout(symbol);
    item->is_data = symbol->extent.rows == 1 && symbol->extent.cols == 1 && !item->is_laid_out;
    if (item->is_laid_out) {
        item->placement = qc_formula_placement(formula, symbol, &recipe, &x);
    } else if (symbol->extent.rows == QC_WHOLE_AXIS) {
        item->shape = (qc_shape){1, {stored.cols}};
    } else if (symbol->extent.rows == 1 && stored.rows == x.rows && (item->is_data || c->shape.rank > 2)) {
        item->shape = c->shape;
        item->shape.dims[c->shape.rank - 1] = stored.cols;
    }
}

bool describe_formula(const test_case *c, operands *set, qc_error *error) {
    if (qc_check_layout(&c->recipe, error) != QC_OK)
        return false;
    qc_formula formula;
    parse_formula_of(c, &formula);
    for (int i = 0; i < formula.symbol_count; i++)
        if (formula.symbols[i].role == QC_SYMBOL_INPUT)
            add_symbol(c, &formula, &formula.symbols[i], set);
    if (formula_settings_of(c)->has_counts)
        ADD_OPERAND(set, in, counts, ROLE_SIZES, "i32", 1, c->shape.dims[0])->shape =
            (qc_shape){1, {c->shape.dims[0]}};
    const qc_symbol *codes = qc_formula_symbol(&formula, "out.q");
    add_symbol(c, &formula, codes, set);
    for (const qc_symbol *symbol = formula.symbols; symbol < formula.symbols + formula.symbol_count; symbol++)
        if (symbol->role == QC_SYMBOL_OUTPUT && symbol != codes)
            add_symbol(c, &formula, symbol, set);
    return true;
}

static bool is_reduction(const qc_node *node) {
    return qc_function_traits_of(node->function)->kind == QC_KIND_REDUCTION;
}

bool formula_rows_are_independent(const test_case *c) {
    qc_formula formula;
    parse_formula_of(c, &formula);
    bool independent = !c->recipe.layout && !c->recipe.packing && !formula_settings_of(c)->has_counts;
    for (const qc_node *node = formula.nodes; node < formula.nodes + formula.node_count; node++)
        independent &= node->rounding != QC_ROUND_STOCHASTIC && (!is_reduction(node) || node->grain.rows == 1);
    for (const qc_symbol *symbol = formula.symbols; symbol < formula.symbols + formula.symbol_count; symbol++)
        independent &= symbol->role == QC_SYMBOL_LOCAL || symbol->extent.rows == 1 ||
                       (symbol->role == QC_SYMBOL_INPUT && symbol->extent.rows == QC_WHOLE_AXIS);
    return independent;
}

int count_formula_reads(const test_case *c) {
    qc_formula formula;
    parse_formula_of(c, &formula);
    for (const qc_node *node = formula.nodes; node < formula.nodes + formula.node_count; node++)
        if (is_reduction(node) && node->grain.rows == QC_WHOLE_AXIS)
            return 2;
    return 1;
}

bool formula_only_quantizes(const test_case *c) {
    qc_formula formula;
    parse_formula_of(c, &formula);
    bool plain = formula.row_sum < 0 && !formula_settings_of(c)->has_counts;
    for (const qc_node *node = formula.nodes; node < formula.nodes + formula.node_count; node++) {
        bool is_exponential = node->function == QC_FN_EXPF || node->function == QC_FN_EX2_APPROX;
        plain &= node->halvings == 0 && !(is_exponential && node->grain.cols == 1);
        if (node->function == QC_FN_INPUT && node->grain.cols == 1)
            plain &= role_of(&formula.symbols[node->symbol]) == ROLE_VALUES ||
                     role_of(&formula.symbols[node->symbol]) == ROLE_SCALES;
    }
    return plain;
}
