/* The names in a formula. */
#include "formula/parser.h"

/* The inputs that need no declaration. */
static const struct {
    const char *name;
    qc_extent extent;
    bool is_a_scale; /* a positive f32 */
} usual_inputs[] = {
    {"in.x", {1, 1}},
    {"in.residual", {1, 1}},
    {"in.weight", {QC_WHOLE_AXIS, 1}},
    {"in.scale", {QC_WHOLE_AXIS, QC_WHOLE_AXIS}, true},
    {"in.bound", {QC_WHOLE_AXIS, QC_WHOLE_AXIS}, true},
    {"in.global_scale", {QC_WHOLE_AXIS, QC_WHOLE_AXIS}, true},
    {"in.global_divisor", {QC_WHOLE_AXIS, QC_WHOLE_AXIS}, true},
};

const qc_symbol *qc_formula_symbol(const qc_formula *formula, const char *name) {
    for (int i = 0; i < formula->symbol_count; i++)
        if (strcmp(formula->symbols[i].name, name) == 0)
            return &formula->symbols[i];
    return NULL;
}

qc_symbol *qc_symbol_named(const qc_parser *parser, qc_token name) {
    for (int i = 0; i < parser->formula->symbol_count; i++)
        if (qc_token_is(name, parser->formula->symbols[i].name))
            return &parser->formula->symbols[i];
    return NULL;
}

qc_symbol_role qc_role_of(qc_token name) {
    if (strncmp(name.start, "in.", 3) == 0)
        return QC_SYMBOL_INPUT;
    return strncmp(name.start, "out.", 4) == 0 ? QC_SYMBOL_OUTPUT : QC_SYMBOL_LOCAL;
}

static qc_status check_name(const qc_parser *parser, qc_token name) {
    static const int prefix_lengths[] = {[QC_SYMBOL_INPUT] = 3, [QC_SYMBOL_LOCAL] = 0, [QC_SYMBOL_OUTPUT] = 4};
    int prefix = prefix_lengths[qc_role_of(name)];
    if (name.length > QC_FORMULA_MAX_NAME)
        return MISTAKE(parser, name.start, "a name has at most %d characters", QC_FORMULA_MAX_NAME);
    if (name.length == prefix || memchr(name.start + prefix, '.', (size_t)(name.length - prefix)))
        return MISTAKE(parser, name.start, "'%.*s' is not a name: those look like v, in.v or out.v", name.length,
                       name.start);
    if (qc_is_reserved(name))
        return MISTAKE(parser, name.start, "%.*s has a meaning of its own", name.length, name.start);
    if (qc_token_is(name, "in.counts") || qc_token_is(name, QC_GIVEN_SUMS))
        return MISTAKE(parser, name.start, "%.*s may come with any formula, and is not used inside one",
                       name.length, name.start);
    return QC_OK;
}

static qc_status check_room(const qc_parser *parser, qc_token name) {
    const qc_formula *formula = parser->formula;
    qc_symbol_role role = qc_role_of(name);
    int alike = 0;
    for (int i = 0; i < formula->symbol_count; i++)
        alike += formula->symbols[i].role == role;
    if (role == QC_SYMBOL_INPUT && alike == QC_FORMULA_MAX_INPUTS)
        return MISTAKE(parser, name.start, "a formula has at most %d inputs", QC_FORMULA_MAX_INPUTS);
    if (role == QC_SYMBOL_OUTPUT && alike == QC_FORMULA_MAX_OUTPUTS)
        return MISTAKE(parser, name.start, "a formula has at most %d outputs", QC_FORMULA_MAX_OUTPUTS);
    if (formula->symbol_count == QC_FORMULA_MAX_SYMBOLS)
        return MISTAKE(parser, name.start, "a formula has at most %d names", QC_FORMULA_MAX_SYMBOLS);
    return QC_OK;
}

qc_status qc_add_symbol(qc_parser *parser, qc_token name, qc_symbol **symbol) {
    TRY(check_name(parser, name));
    TRY(check_room(parser, name));
    qc_formula *formula = parser->formula;
    parser->named_at[formula->symbol_count] = name.start;
    *symbol = &formula->symbols[formula->symbol_count++];
    **symbol = (qc_symbol){.role = qc_role_of(name), .node = -1};
    memcpy((*symbol)->name, name.start, (size_t)name.length);
    return QC_OK;
}

qc_status qc_add_input_node(qc_parser *parser, const char *at, qc_symbol *input) {
    qc_node node = {QC_FN_INPUT, .symbol = (int)(input - parser->formula->symbols), .grain = input->extent};
    bool is_as_wide_as_x = node.symbol == 0 || (!input->declared && input->extent.rows == 1);
    node.halvings = is_as_wide_as_x ? 0 : ANY_WIDTH;
    return qc_add_node(parser, at, node, &input->node);
}

static qc_status add_usual_input(qc_parser *parser, qc_token name, qc_symbol **input) {
    for (size_t i = 0; i < COUNT_OF(usual_inputs); i++)
        if (qc_token_is(name, usual_inputs[i].name)) {
            TRY(qc_add_symbol(parser, name, input));
            (*input)->extent = usual_inputs[i].extent;
            (*input)->positive = usual_inputs[i].is_a_scale;
            (*input)->format = usual_inputs[i].is_a_scale ? qc_format_find("f32") : NULL;
            return qc_add_input_node(parser, name.start, *input);
        }
    TRY(check_name(parser, name));
    return MISTAKE(parser, name.start, "unknown input %.*s: declare it on an earlier line, as in `%.*s: column`",
                   name.length, name.start, name.length, name.start);
}

qc_status qc_use_name(qc_parser *parser, qc_token name, int *node) {
    qc_symbol *symbol = qc_symbol_named(parser, name);
    if (!symbol && qc_role_of(name) == QC_SYMBOL_INPUT)
        TRY(add_usual_input(parser, name, &symbol));
    if (!symbol || symbol->node < 0)
        return MISTAKE(parser, name.start, "unknown name '%.*s': no earlier line gives it a value", name.length,
                       name.start);
    *node = symbol->node;
    return QC_OK;
}
