/* The keys of a case id, and how each kind of value is read and written. */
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
    const char *const *choices;                        /* of an enum, ended by NULL */
    const char *(*name_at)(const struct op *, size_t); /* of a table's rows; NULL past the last, "" to skip one */
    bool (*applies)(const test_case *c);               /* NULL for always */
    const char *needs;                                 /* what `applies` asks for, in words */
    bool always_shown;
    bool is_arithmetic; /* a backend declares it */
};

extern const key_kind choice_kind, name_kind, int32_kind, count_kind, seed_kind, float_kind, block_kind, shape_kind,
    stride_kind, tensor_name_kind, size_list_kind, variant_kind;

/* NULL past the last, or for an unknown name. A key's index is its bit in test_case.given. */
const key *key_at(size_t index);
const key *key_find(const char *name);
key_set key_bit(const key *k);

/* The names that the key takes under this op. Empty for numbers and shapes. */
strings key_values(const key *k, const struct op *op);

/* The pieces between x or X. */
strings split_dimensions(const char *value);

/* A tensor's name as the value of `tensor`. */
void add_percent_encoded(text *to, const char *name);

#endif
