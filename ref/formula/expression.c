/* The grammar of expressions. Its recursion ends at QC_FORMULA_MAX_NESTING. */
#include <math.h>

#include "formula/parser.h"

/* -1 if the token is no sign of this kind that stands between two values. */
static int sign_named(qc_token token, qc_function_kind kind) {
    const qc_function_traits *traits;
    for (int i = 0; (traits = qc_function_traits_of((qc_function)i)); i++)
        if (traits->kind == kind && traits->arity == 2 && qc_token_is(token, traits->name))
            return i;
    return -1;
}

static int callable_named(const qc_parser *parser, qc_token name) {
    const qc_function_traits *traits;
    for (int i = 0; (traits = qc_function_traits_of((qc_function)i)); i++)
        if (traits->arity > 0 && qc_token_is(name, traits->name))
            return i;
    return qc_format_named(parser, name) ? QC_FN_CONVERT : -1;
}

const qc_format *qc_format_named(const qc_parser *parser, qc_token name) {
    char whole[QC_FORMULA_MAX_NAME + 1] = "";
    if (name.length <= QC_FORMULA_MAX_NAME)
        memcpy(whole, name.start, (size_t)name.length);
    const qc_format *format = qc_format_find(whole);
    for (size_t i = 0; !format && name.kind == TOKEN_NAME && i < parser->alias_count; i++)
        if (qc_token_is_in_any_case(name, parser->aliases[i].name))
            format = parser->aliases[i].format;
    return format;
}

bool qc_is_reserved(qc_token name) {
    return qc_token_is(name, "cols") || qc_token_is(name, "inf") || qc_token_is(name, "nan") ||
           qc_token_is(name, "block");
}

static int accept_one_of(qc_parser *parser, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (qc_accept_word(parser, words[i]))
            return i;
    return -1;
}

static qc_status read_modes(qc_parser *parser, qc_node *conversion) {
    conversion->overflow = qc_usual_overflow(conversion->format);
    bool has_rounding = false;
    bool has_overflow = false;
    while (qc_accept(parser, ",")) {
        const char *at = parser->token.start;
        int rounding = accept_one_of(parser, qc_rounding_words);
        int overflow = rounding < 0 ? accept_one_of(parser, qc_overflow_words) : -1;
        if (rounding < 0 && overflow < 0)
            return UNEXPECTED(parser, "nearest-even, nearest-away, nearest-zero, toward-zero, up, down, "
                                      "stochastic, saturate or nonfinite");
        bool *said = rounding < 0 ? &has_overflow : &has_rounding;
        if (*said)
            return MISTAKE(parser, at, "a conversion takes one rounding mode and one kind of overflow");
        *said = true;
        if (rounding >= 0)
            conversion->rounding = (qc_rounding)rounding;
        else
            conversion->overflow = (qc_overflow)overflow;
        if (overflow == QC_OVERFLOW_NONFINITE && conversion->format && !qc_format_has_nan(conversion->format))
            return MISTAKE(parser, at, "%s has neither Inf nor NaN, so it can only saturate",
                           conversion->format->name);
    }
    return QC_OK;
}

static qc_status read_comparison(qc_parser *parser, int *node) {
    qc_node comparison = {0};
    TRY(qc_read_expression(parser, &comparison.arguments[0]));
    qc_token sign = parser->token;
    int function = sign_named(sign, QC_KIND_COMPARISON);
    if (function < 0)
        return UNEXPECTED(parser, "==, !=, <, <=, > or >=");
    comparison.function = (qc_function)function;
    qc_advance(parser);
    TRY(qc_read_expression(parser, &comparison.arguments[1]));
    return qc_add_node(parser, sign.start, comparison, node);
}

static qc_status wrong_count(const qc_parser *parser, qc_token name, int arity) {
    return MISTAKE(parser, parser->token.start, "%.*s takes %d argument%s", name.length, name.start, arity,
                   arity == 1 ? "" : "s");
}

static qc_status read_call(qc_parser *parser, qc_token name, int *node) {
    int function = callable_named(parser, name);
    if (function < 0)
        return MISTAKE(parser, name.start, "unknown function '%.*s'", name.length, name.start);
    qc_node call = {(qc_function)function, .format = qc_format_named(parser, name)};
    int arity = qc_arity_of(&call);
    for (int i = 0; i < arity; i++) {
        if (qc_token_is(parser->token, ")"))
            return wrong_count(parser, name, arity);
        if (i > 0 && !qc_accept(parser, ","))
            return UNEXPECTED(parser, "','");
        TRY((function == QC_FN_WHERE && i == 0 ? read_comparison : qc_read_expression)(parser, &call.arguments[i]));
    }
    if (function == QC_FN_CONVERT)
        TRY(read_modes(parser, &call));
    if (qc_kind_of(&call) == QC_KIND_REDUCTION && function != QC_FN_ROW_SUM && qc_accept(parser, ",")) {
        call.names_extent = true;
        TRY(qc_read_extent(parser, &call.grain));
    }
    if (qc_token_is(parser->token, ","))
        return wrong_count(parser, name, arity);
    if (!qc_accept(parser, ")"))
        return UNEXPECTED(parser, "')'");
    return qc_add_node(parser, name.start, call, node);
}

static qc_status read_operand(qc_parser *parser, int *node);

static qc_status read_negation(qc_parser *parser, const char *at, int *node) {
    qc_node negation = {QC_FN_NEGATE};
    bool of_a_number = parser->token.kind == TOKEN_NUMBER;
    TRY(read_operand(parser, &negation.arguments[0]));
    if (!of_a_number)
        return qc_add_node(parser, at, negation, node);
    *node = negation.arguments[0];
    parser->formula->nodes[*node].number = -parser->formula->nodes[*node].number;
    return QC_OK;
}

static qc_status read_unnested(qc_parser *parser, int *node) {
    qc_token token = parser->token;
    qc_node leaf = {QC_FN_NUMBER};
    if (qc_accept(parser, "-"))
        return read_negation(parser, token.start, node);
    if (qc_accept(parser, "(")) {
        TRY(qc_read_expression(parser, node));
        return qc_accept(parser, ")") ? QC_OK : UNEXPECTED(parser, "')'");
    }
    if (token.kind == TOKEN_NUMBER) {
        TRY(qc_read_number(parser, &leaf.number));
    } else if (qc_accept(parser, "inf") || qc_accept(parser, "nan")) {
        leaf.number = *token.start == 'i' ? INFINITY : NAN;
    } else if (qc_accept(parser, "cols")) {
        leaf.function = QC_FN_COLS;
    } else if (token.kind == TOKEN_NAME) {
        qc_advance(parser);
        if (qc_accept(parser, "("))
            return read_call(parser, token, node);
        if (!qc_symbol_named(parser, token) && callable_named(parser, token) >= 0)
            return MISTAKE(parser, token.start, "the function %.*s needs its arguments", token.length, token.start);
        return qc_use_name(parser, token, node);
    } else {
        return UNEXPECTED(parser, "a value");
    }
    return qc_add_node(parser, token.start, leaf, node);
}

static qc_status read_operand(qc_parser *parser, int *node) {
    if (parser->nesting > QC_FORMULA_MAX_NESTING)
        return MISTAKE(parser, parser->token.start, "an expression nests at most %d deep", QC_FORMULA_MAX_NESTING);
    parser->nesting++;
    qc_status status = read_unnested(parser, node);
    parser->nesting--;
    return status;
}

/* Operands joined by operators that bind tighter than `precedence`, from left to right. */
static qc_status read_chain(qc_parser *parser, int precedence, int *node) {
    TRY(read_operand(parser, node));
    for (;;) {
        qc_token sign = parser->token;
        int function = sign_named(sign, QC_KIND_OPERATOR);
        int binding = function < 0 ? 0 : qc_function_traits_of((qc_function)function)->precedence;
        if (binding <= precedence)
            return QC_OK;
        qc_advance(parser);
        qc_node operation = {(qc_function)function, {*node}};
        TRY(read_chain(parser, binding, &operation.arguments[1]));
        TRY(qc_add_node(parser, sign.start, operation, node));
    }
}

qc_status qc_read_expression(qc_parser *parser, int *node) {
    return read_chain(parser, 0, node);
}
