/* The keys of a case id, and how each kind of value is read and written. The tables lie with what they describe. */
#ifndef KEYS_H
#define KEYS_H

#include "cases/case.h"

typedef struct key key;

/* Where a key's value lives in one case. */
typedef struct key_site {
    const key *key;
    const struct op *op;
    void *field;
} key_site;

typedef struct key_kind {
    const char *syntax; /* for messages and help; NULL where the values are listed instead */
    bool (*parse)(const key_site *site, const char *value);
    void (*print)(const key_site *site, text *to);
} key_kind;

struct key {
    const char *name;
    const key_kind *kind;
    size_t offset; /* in a test_case */
    const char *help;
    const char *const *choices;                          /* of an enum, ended by NULL */
    const char *(*name_at)(const struct op *, size_t);   /* of a table's rows; NULL past the last, "" to skip one */
    bool (*applies)(const test_case *c);                 /* NULL for always */
    const char *needs;                                   /* what `applies` asks for, in words */
    bool (*set_defaults)(test_case *c, qc_error *error); /* of other keys, once this one is set */
    bool (*in_wildcard)(const char *value);              /* NULL if `*` means every value */
    bool defines;                                        /* what another key may then name */
    bool always_shown;
    bool is_arithmetic; /* a backend declares it */
};

/* For a key's `offset` and its `choices`. */
#define CASE_FIELD(member) offsetof(test_case, member)
#define SETTINGS_FIELD(type, member) (offsetof(test_case, settings) + offsetof(type, member))
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

extern const key_kind choice_kind, name_kind, int32_kind, count_kind, seed_kind, float_kind, block_kind, shape_kind,
    stride_kind, tensor_name_kind, variant_kind;

/* A choice that is held in one byte. */
extern const key_kind small_choice_kind;

typedef struct key_table {
    const key *keys;
    size_t count;
    bool (*finish)(test_case *c, qc_error *error); /* optional: checks these keys against each other */
} key_table;

/* The keys that an op takes from one table: all, or some by their names, which spaces separate. */
typedef struct key_group {
    const key_table *table;
    const char *only, *except;
} key_group;

/* For an op's `keys`, in the order that its ids show them. They may hold 128 keys together. */
#define KEY_GROUPS(...) ((const key_group[]){__VA_ARGS__, {NULL}})

/* Goes through an op's keys: `for (key_walk w = {op}; next_key(&w);)`. */
typedef struct key_walk {
    const struct op *op;
    const key *key;
    key_set bit; /* in test_case.given */
    size_t group, row;
} key_walk;

bool next_key(key_walk *w);

/* Its key is NULL and its bit is 0 if the op has no such key. */
key_walk find_key(const struct op *o, const char *name);
bool op_has_key(const struct op *o, const char *name);

/* NULL with a message if the op does not take the key. */
const key *op_key(const struct op *o, const char *name, qc_error *error);

/* The names that the key takes under this op. Empty for numbers and shapes. */
strings key_values(const key *k, const struct op *op);

/* For a key's `name_at`: a format's name if it has one of these uses. */
const char *format_name(size_t index, unsigned uses);

/* Whether `name` is among the `names`, which spaces separate. */
bool is_listed(const char *names, const char *name);

/* The pieces between x or X. */
strings split_dimensions(const char *value);

/* A tensor's name as the value of `tensor`. */
void add_percent_encoded(text *to, const char *name);

#endif
