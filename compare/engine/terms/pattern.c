#include "terms/pattern.h"

#include <stdio.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

typedef struct reader {
    term_pool *pool;
    const char *at;
} reader;

static term *read_value(reader *r);

static bool take(reader *r, const char *sign) {
    r->at += strspn(r->at, " ");
    if (!starts_with(r->at, sign))
        return false;
    r->at += strlen(sign);
    return true;
}

static term *call_named(reader *r, const char *name, term *const *arguments) {
    const operation *op = find_operation(r->pool, name);
    for (int i = 0; op && i < op->arity; i++)
        if (!arguments[i])
            return NULL;
    return op ? call_term(r->pool, op, arguments) : NULL;
}

/* strtof would follow the locale's decimal point, so it gets none. */
static term *read_number(reader *r) {
    const char *whole = r->at;
    int whole_digits = (int)strspn(whole, DIGITS);
    const char *fraction = whole + whole_digits + (whole[whole_digits] == '.');
    int fraction_digits = (int)strspn(fraction, DIGITS);
    r->at = fraction + fraction_digits;
    char *end = NULL;
    long exponent = *r->at == 'e' ? strtol(r->at + 1, &end, 10) : 0;
    r->at = end ? end : r->at;
    char plain[64];
    snprintf(plain, sizeof plain, "%.*s%.*se%ld", whole_digits, whole, fraction_digits, fraction,
             exponent - fraction_digits);
    return number_term(r->pool, strtof(plain, NULL));
}

static term *read_factor(reader *r) {
    if (take(r, "-"))
        return call_named(r, "neg", (term *[MAX_ARGUMENTS]){read_factor(r)});
    if (take(r, "?"))
        return r->pool->hole;
    if (take(r, "(")) {
        term *inner = read_value(r);
        return take(r, ")") ? inner : NULL;
    }
    if (strspn(r->at, DIGITS))
        return read_number(r);
    char name[32];
    int length = (int)strspn(r->at, NAME_CHARACTERS);
    snprintf(name, sizeof name, "%.*s", length, r->at);
    r->at += length;
    if (!take(r, "("))
        return same(name, "Q") ? number_term(r->pool, qc_format_largest(r->pool->element))
                               : leaf_term(r->pool, name, NULL, 0);
    term *arguments[MAX_ARGUMENTS] = {read_value(r)};
    for (int i = 1; i < MAX_ARGUMENTS && take(r, ","); i++)
        arguments[i] = read_value(r);
    return take(r, ")") ? call_named(r, name, arguments) : NULL;
}

static term *read_chain(reader *r, const char *one, const char *other, term *(*read_operand)(reader *)) {
    term *left = read_operand(r);
    for (const char *sign; (sign = take(r, one) ? one : take(r, other) ? other : NULL);)
        left = call_named(r, sign, (term *[MAX_ARGUMENTS]){left, read_operand(r)});
    return left;
}

static term *read_product(reader *r) {
    return read_chain(r, "*", "/", read_factor);
}

static term *read_sum(reader *r) {
    return read_chain(r, "+", "-", read_product);
}

static term *read_value(reader *r) {
    return read_chain(r, "==", "<", read_sum);
}

term *read_pattern(term_pool *pool, const char *pattern) {
    return read_value(&(reader){pool, pattern});
}

static bool is_blank(const term *t) {
    return t->name && !t->values;
}

bool match_pattern(const term *pattern, term *t, blanks *with) {
    if (is_blank(pattern)) {
        term **filled = &with->BLANK(pattern->name[0]);
        if (pattern->name[0] == 'N' && t->varies)
            return false;
        *filled = *filled ? *filled : t;
        return *filled == t;
    }
    if (!pattern->op || pattern->op != t->op)
        return pattern == t;
    for (int i = 0; i < t->op->arity; i++)
        if (!match_pattern(pattern->arguments[i], t->arguments[i], with))
            return false;
    return true;
}

term *fill_pattern(term_pool *pool, term *pattern, const blanks *with) {
    if (!pattern || !pattern->op)
        return pattern && is_blank(pattern) ? with->BLANK(pattern->name[0]) : pattern;
    term *arguments[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < pattern->op->arity; i++)
        if (!(arguments[i] = fill_pattern(pool, pattern->arguments[i], with)))
            return NULL;
    return call_term(pool, pattern->op, arguments);
}

term *build_term(term_pool *pool, const char *pattern, term *a, term *b) {
    return fill_pattern(pool, read_pattern(pool, pattern), &(blanks){{a, b}});
}
