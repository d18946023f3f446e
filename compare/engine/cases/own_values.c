#include "cases/own_values.h"

#include <stdio.h>

#include "cases/definitions.h"

static bool is_function_of_formulas(const char *name) {
    for (int i = 0; qc_function_traits_of((qc_function)i); i++)
        if (strcasecmp(qc_function_traits_of((qc_function)i)->name, name) == 0)
            return true;
    return same(name, "cols") || same(name, "inf") || same(name, "nan") || same(name, "block") ||
           same(name, "positive");
}

/* A name that spells a definition, as int6 does, may stand for that one alone. */
bool is_reserved_for_format(const char *name, const char *definition) {
    const qc_format *format = qc_format_find(name);
    return format ? !is_own_format(format) || (definition && !same(name, definition))
                  : is_function_of_formulas(name);
}

bool is_reserved_for_layout(const char *name, const char *definition) {
    (void)definition;
    return qc_layout_find(name) != NULL;
}

bool is_own_format(const qc_format *format) {
    for (size_t i = 0; qc_format_at(i); i++)
        if (same(qc_format_at(i)->name, format->name))
            return false;
    return true;
}

bool has_own_element(const test_case *c) {
    const qc_format *element = qc_format_find(c->recipe.element);
    return element && is_own_format(element);
}

const char *stand_in_for(const char *definition) {
    const qc_format *format = qc_format_find(definition);
    if (!format)
        return "row-major";
    const qc_encoding_traits *traits = qc_encoding_traits_of(format->encoding);
    if (!is_own_format(format))
        return format->name;
    if (traits->is_integer)
        return traits->has_sign ? "int4" : "uint4";
    return qc_format_bits(format) == 8 ? "e5m2" : "e3m2";
}

static const qc_format *format_in_any_case(const char *name) {
    char lower[sizeof(qc_own_name){0}.name];
    snprintf(lower, sizeof lower, "%s", name);
    return qc_format_find(lower_case(lower));
}

bool is_own_value(const key *k, const char *value) {
    if (k->kind != &name_kind)
        return false;
    const qc_format *format = format_in_any_case(value);
    return (format && is_own_format(format)) || (strchr(value, ':') && names_formats_or_layouts(k->name));
}

static const char **field_of(const test_case *c, const key *k) {
    return (const char **)((char *)c + k->offset);
}

void forget_own_value(test_case *c, const key *k) {
    size_t kept = 0;
    for (size_t i = 0; c->own_names[i].key; i++)
        if (!same(c->own_names[i].key, k->name))
            c->own_names[kept++] = c->own_names[i];
    c->own_names[kept].key = NULL;
    if (k->offset == CASE_FIELD(recipe.layout))
        c->recipe.own_layout = (qc_own_layout){0};
}

static bool remember(test_case *c, const key *k, const char *name, const char *definition, qc_error *error) {
    qc_own_name *own = c->own_names;
    for (; own->key; own++)
        if (same(own->name, name) && !same(own->definition, definition) &&
            !qc_format_find(own->definition) == !qc_format_find(definition))
            return FAIL(error, "'%s' is both %s and %s", name, own->definition, definition);
    if (own == c->own_names + MAX_OWN_NAMES || strlen(definition) >= sizeof own->definition)
        return FAIL(error, "a case has room for %d definitions, of %zu characters each", MAX_OWN_NAMES,
                    sizeof own->definition - 1);
    *own = (qc_own_name){k->name};
    snprintf(own->name, sizeof own->name, "%s", name);
    snprintf(own->definition, sizeof own->definition, "%s", definition);
    own[1].key = NULL;
    return true;
}

static bool set_format(test_case *c, const key *k, const char *name, const char *definition, qc_error *error) {
    const qc_format *format = qc_format_find(definition);
    if (!format)
        return FAIL(error, "'%.100s' spells no format, as e3m4_ieee_b3 and int6 do", definition);
    if (!k->kind->parse(&(key_site){k, c->op, &(const char *){NULL}}, stand_in_for(definition)))
        return FAIL(error, "%s cannot be '%s' here", k->name, name);
    *field_of(c, k) = format->name;
    return same(name, definition) || remember(c, k, name, definition, error);
}

bool set_own_value(test_case *c, const key *k, const char *value, qc_error *error) {
    char *name = lower_case(must_copy(value));
    char *colon = strchr(name, ':');
    const char *definition = colon ? colon + 1 : name;
    if (colon)
        *colon = '\0';
    bool is_layout = k->offset == CASE_FIELD(recipe.layout);
    forget_own_value(c, k);
    bool set = false;
    if (!is_plain_name(name))
        set_error(error, "'%.100s' is not a name", name);
    else if ((is_layout ? is_reserved_for_layout : is_reserved_for_format)(name, definition))
        set_error(error, "'%s' is built in, and cannot be redefined; choose another name", name);
    else if (is_layout)
        set = (use_layout(definition, &c->recipe, error) || FAIL_WITHIN(error, "the layout '%s'", name)) &&
              remember(c, k, name, definition, error);
    else
        set = set_format(c, k, name, definition, error);
    free(name);
    return set;
}

/* Code that changes a case may have written the field itself, and the name then no longer applies. */
const qc_own_name *own_name_of(const test_case *c, const char *key_name) {
    for (const qc_own_name *own = c->own_names; own->key; own++) {
        const key *k = same(own->key, key_name) ? find_key(c->op, key_name).key : NULL;
        if (k && same(*field_of(c, k), k->offset == CASE_FIELD(recipe.layout) ? QC_OWN_LAYOUT : own->definition))
            return own;
    }
    return NULL;
}
