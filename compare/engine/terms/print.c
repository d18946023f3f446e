#include "terms/print.h"

#include <stdio.h>

/* MAX_SUBTERMS keeps the nodes within a formula's limit. */
typedef struct exporter {
    qc_formula formula;
    term_list terms; /* one for each node */
    const term_names *names;
} exporter;

void name_term(term_names *names, term *t, const char *name) {
    if (names->terms.count == MAX_SUBTERMS || list_has(&names->terms, t))
        return;
    snprintf(names->names[names->terms.count], sizeof names->names[0], "%s", name);
    names->terms.items[names->terms.count++] = t;
}

static int index_in(const term_list *list, const term *t) {
    int index = 0;
    while ((size_t)index < list->count && list->items[index] != t)
        index++;
    return index;
}

const char *name_of_term(const term_names *names, const term *t) {
    return names->names[index_in(&names->terms, t)];
}

static int add_symbol(exporter *e, const char *name, qc_symbol_role role, int node) {
    e->formula.symbol_count -= e->formula.symbol_count == QC_FORMULA_MAX_SYMBOLS;
    qc_symbol *symbol = &e->formula.symbols[e->formula.symbol_count];
    *symbol = (qc_symbol){.role = role, .node = node};
    snprintf(symbol->name, sizeof symbol->name, "%s", name);
    return e->formula.symbol_count++;
}

static int export_term(exporter *e, term *t, bool by_name) {
    if (list_has(&e->terms, t))
        return index_in(&e->terms, t);
    const char *name = by_name && e->names && list_has(&e->names->terms, t) ? name_of_term(e->names, t)
                       : t->op && t->op->own                                ? t->op->name
                                                                            : t->name;
    qc_node node = name ? (qc_node){QC_FN_INPUT} : t->op ? t->op->node : (qc_node){.number = t->number};
    for (int i = 0; !name && t->op && i < t->op->arity; i++)
        node.arguments[i] = export_term(e, t->arguments[i], true);
    if (e->terms.count == MAX_SUBTERMS)
        return 0;
    int index = e->formula.node_count++;
    if (name)
        node.symbol = add_symbol(e, name, QC_SYMBOL_INPUT, index);
    if (name && name == t->name && t->varies & BY_BLOCK) {
        qc_symbol *input = &e->formula.symbols[node.symbol];
        input->declared = input->follows_block = input->positive = true;
        input->format = qc_format_find("f32");
    }
    e->formula.nodes[index] = node;
    e->terms.items[e->terms.count++] = t;
    return index;
}

void add_term(text *to, term *t, const term_names *names) {
    exporter *e = must_allocate(1, sizeof *e);
    e->names = names;
    char printed[QC_FORMULA_MAX_TEXT];
    qc_print_node(&e->formula, export_term(e, t, false), printed, sizeof printed);
    text_add(to, printed);
    free(e);
}

static int count_uses(const term_list *all, const term *t) {
    int uses = 0;
    for (size_t i = 0; i < all->count; i++)
        for (int n = 0; n < MAX_ARGUMENTS; n++)
            uses += all->items[i]->arguments[n] == t;
    return uses;
}

/* g for half of a row, v for other elements, a for an amax and s for the rest, numbered from their second use. */
static void add_local(exporter *e, term *t, int *used) {
    const term *core = t;
    while (is_call(core, "max") || is_call(core, "min") || is_conversion(core))
        core = core->arguments[0];
    int kind = !core->op && t->varies & BY_ELEMENT ? 0 : t->varies & BY_ELEMENT ? 1 : is_reduction(core) ? 2 : 3;
    char name[16] = {"gvas"[kind]};
    if (used[kind]++)
        snprintf(name + 1, sizeof name - 1, "%d", used[kind]);
    add_symbol(e, name, QC_SYMBOL_LOCAL, export_term(e, t, false));
}

void add_formula(text *to, qc_extent block, term *const *outputs, const char *const *output_names, size_t count) {
    exporter *e = must_allocate(1, sizeof *e);
    e->formula.block = block;
    term_list all = {0};
    for (size_t n = 0; n < count; n++)
        list_subterms(outputs[n], NULL, &all);
    term_list done = {0};
    int used[4] = {0};
    for (size_t n = 0; n < count; n++) {
        size_t first = done.count;
        list_subterms(outputs[n], NULL, &done);
        for (size_t i = first; i < done.count; i++) {
            term *t = done.items[i];
            bool is_long = t->op ? t->varies != 0 : t->name && strchr(t->name, '(');
            if (t != outputs[n] && is_long && count_uses(&all, t) > 1)
                add_local(e, t, used);
        }
        add_symbol(e, output_names[n], QC_SYMBOL_OUTPUT, export_term(e, outputs[n], false));
    }
    char printed[QC_FORMULA_MAX_TEXT];
    qc_print_formula(&e->formula, printed, sizeof printed);
    text_add(to, printed);
    free(e);
}
