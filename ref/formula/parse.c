/* The grammar of a formula's lines. */
#include "formula/parser.h"

static qc_status end_line(qc_parser *parser) {
    if (parser->token.kind != TOKEN_BREAK && parser->token.kind != TOKEN_END)
        return UNEXPECTED(parser, "the end of the line");
    while (parser->token.kind == TOKEN_BREAK)
        qc_advance(parser);
    return QC_OK;
}

static qc_status read_input_type(qc_parser *parser, qc_symbol *input) {
    input->format = qc_format_find("f32");
    if (qc_accept(parser, "T")) {
        input->format = NULL;
    } else if (qc_format_named(parser, parser->token)) {
        input->format = qc_format_named(parser, parser->token);
        qc_advance(parser);
    }
    input->positive = qc_accept(parser, "positive");
    if (parser->token.kind == TOKEN_NAME)
        return UNEXPECTED(parser, "a type, then positive, or the end of the line");
    return QC_OK;
}

/* in.NAME: EXTENT [TYPE] [positive], or out.NAME: EXTENT */
static qc_status read_declaration(qc_parser *parser, qc_token name) {
    if (qc_role_of(name) == QC_SYMBOL_LOCAL || qc_token_is(name, "in.x"))
        return MISTAKE(parser, name.start, "only outputs, and inputs other than in.x, can be declared");
    if (qc_symbol_named(parser, name))
        return MISTAKE(parser, name.start, "%.*s is declared once, before its first use", name.length, name.start);
    qc_symbol *operand;
    TRY(qc_add_symbol(parser, name, &operand));
    operand->declared = true;
    operand->follows_block = qc_accept(parser, "block");
    operand->extent = parser->formula->block;
    if (!operand->follows_block)
        TRY(qc_read_extent(parser, &operand->extent));
    if (operand->role == QC_SYMBOL_OUTPUT)
        return QC_OK;
    TRY(read_input_type(parser, operand));
    return qc_add_input_node(parser, name.start, operand);
}

/* A declared output moves behind the names that its value uses, so that symbols are in the order of their lines. */
static qc_symbol *move_to_end(qc_parser *parser, qc_symbol *symbol) {
    qc_formula *formula = parser->formula;
    int from = (int)(symbol - formula->symbols);
    qc_symbol moved = *symbol;
    for (int i = from; i + 1 < formula->symbol_count; i++) {
        formula->symbols[i] = formula->symbols[i + 1];
        parser->named_at[i] = parser->named_at[i + 1];
        if (formula->symbols[i].role == QC_SYMBOL_INPUT)
            formula->nodes[formula->symbols[i].node].symbol = i;
    }
    formula->symbols[formula->symbol_count - 1] = moved;
    return &formula->symbols[formula->symbol_count - 1];
}

static qc_status read_assignment(qc_parser *parser, qc_token name) {
    if (qc_role_of(name) == QC_SYMBOL_INPUT)
        return MISTAKE(parser, name.start, "%.*s is an input, and cannot be given a value", name.length,
                       name.start);
    qc_symbol *symbol = qc_symbol_named(parser, name);
    if (symbol && symbol->node >= 0)
        return MISTAKE(parser, name.start, "%.*s already has a value", name.length, name.start);
    int node;
    TRY(qc_read_expression(parser, &node));
    if (symbol)
        symbol = move_to_end(parser, symbol);
    else
        TRY(qc_add_symbol(parser, name, &symbol));
    symbol->node = node;
    return symbol->role == QC_SYMBOL_OUTPUT ? qc_shape_output(parser, name.start, symbol) : QC_OK;
}

static qc_status read_line(qc_parser *parser) {
    qc_token name = parser->token;
    if (name.kind != TOKEN_NAME)
        return UNEXPECTED(parser, "a name");
    qc_advance(parser);
    if (qc_accept(parser, ":"))
        return read_declaration(parser, name);
    return qc_accept(parser, "=") ? read_assignment(parser, name) : UNEXPECTED(parser, "'='");
}

static qc_status finish(qc_parser *parser) {
    qc_formula *formula = parser->formula;
    for (int i = 0; i < formula->symbol_count; i++)
        if (formula->symbols[i].node < 0)
            return MISTAKE(parser, parser->named_at[i], "%s is declared, and gets no value",
                           formula->symbols[i].name);
    if (!qc_formula_symbol(formula, "out.q"))
        return MISTAKE(parser, parser->last_line, "the formula ends, and no line has given out.q a value");
    for (int i = 0; i < formula->node_count; i++)
        if (formula->nodes[i].halvings == ANY_WIDTH)
            formula->nodes[i].halvings = 0;
    return QC_OK;
}

qc_status qc_parse_formula(const char *text, int first_line, qc_formula *formula, qc_error *error) {
    return qc_parse_aliased_formula(text, first_line, NULL, 0, formula, error);
}

qc_status qc_parse_aliased_formula(const char *text, int first_line, const qc_format_alias *aliases, size_t count,
                                   qc_formula *formula, qc_error *error) {
    if (!text || !formula)
        return REFUSE(error, "the formula or its text is missing");
    for (size_t i = 0; i < count; i++)
        if (!aliases || !aliases[i].name || !aliases[i].format)
            return REFUSE(error, "an alias needs a name and a format");
    qc_parser parser = {text,           first_line,         {TOKEN_BREAK, text, 0}, .formula = formula,
                        .error = error, .aliases = aliases, .alias_count = count};
    for (size_t i = 0; text[i]; i++)
        if (i == QC_FORMULA_MAX_TEXT)
            return MISTAKE(&parser, text + i, "a formula has at most %d bytes", QC_FORMULA_MAX_TEXT);
    memset(formula, 0, sizeof *formula);
    formula->row_sum = -1;
    int x;
    TRY(qc_use_name(&parser, (qc_token){TOKEN_NAME, "in.x", 4}, &x));
    TRY(end_line(&parser));
    parser.last_line = parser.token.start;
    if (!qc_accept(&parser, "block") || !qc_accept(&parser, "="))
        return UNEXPECTED(&parser, "block=, which starts a formula");
    TRY(qc_read_extent(&parser, &formula->block));
    TRY(end_line(&parser));
    while (parser.token.kind != TOKEN_END) {
        parser.last_line = parser.token.start;
        TRY(read_line(&parser));
        TRY(end_line(&parser));
    }
    return finish(&parser);
}
