#include "cases/keys.h"

#include "cases/op.h"

bool is_listed(const char *names, const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(names, name); at; at = strstr(at + 1, name))
        if ((at == names || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

/* Moves on to the next row of the op's tables, whether or not the op takes it. */
static bool next_row(key_walk *w) {
    for (; w->op->keys[w->group].table; w->group++, w->row = 0) {
        const key_table *table = w->op->keys[w->group].table;
        if (w->row < table->count) {
            w->bit = w->key ? w->bit << 1 : 1;
            w->key = &table->keys[w->row++];
            return true;
        }
    }
    return false;
}

static bool is_taken(const key_walk *w) {
    const key_group *group = &w->op->keys[w->group];
    return (!group->only || is_listed(group->only, w->key->name)) &&
           (!group->except || !is_listed(group->except, w->key->name));
}

bool next_key(key_walk *w) {
    while (next_row(w))
        if (is_taken(w))
            return true;
    return false;
}

key_walk find_key(const op *o, const char *name) {
    for (key_walk w = {o}; next_row(&w);)
        if ((*w.key->name | ' ') == (*name | ' ') && strcasecmp(w.key->name, name) == 0 && is_taken(&w))
            return w;
    return (key_walk){o};
}

bool op_has_key(const op *o, const char *name) {
    return find_key(o, name).key != NULL;
}

const key *op_key(const op *o, const char *name, qc_error *error) {
    const key *k = find_key(o, name).key;
    if (k)
        return k;
    for (size_t i = 0; op_at(i); i++)
        if ((k = find_key(op_at(i), name).key)) {
            set_error(error, "%s does not take the key '%s'", o->name, k->name);
            return NULL;
        }
    strings known = {0};
    for (key_walk w = {o}; next_key(&w);)
        strings_add(&known, w.key->name);
    fail_unknown(error, "key", name, &known);
    strings_free(&known);
    return NULL;
}

const char *format_name(size_t index, unsigned uses) {
    const qc_format *format = qc_format_at(index);
    return !format ? NULL : format->uses & uses ? format->name : "";
}

strings key_values(const key *k, const op *o) {
    strings values = {0};
    for (size_t i = 0; k->choices && k->choices[i]; i++)
        strings_add(&values, k->choices[i]);
    for (size_t i = 0; k->name_at && k->name_at(o, i); i++)
        if (*k->name_at(o, i))
            strings_add(&values, k->name_at(o, i));
    return values;
}
