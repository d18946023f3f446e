/* What a user defines by name in a file. A definition travels in the id of each case that uses it, a formula as one
 * more key and anything else after its name, so nothing else needs the file. */
#ifndef DEFINITIONS_H
#define DEFINITIONS_H

#include "cases/case.h"

struct key;

/* The name of a formula that has none of its own. */
#define UNNAMED_FORMULA "formula"

/* Starts as {0}. The three lists run side by side. */
typedef struct definitions {
    strings kinds, names;
    strings values; /* as an id holds them */
} definitions;

/* Adds the sections of a file's contents. Messages start with `path`. */
bool read_definitions(const char *path, const char *contents, definitions *to, qc_error *error);
void free_definitions(definitions *known);

/* Whether the op can carry the definitions that this key names. */
bool takes_definitions(const struct op *o, const char *key_name);
bool names_formats_or_layouts(const char *key_name);

/* Whether the key is one that may name the definition at `index`. */
bool is_named_by(const definitions *known, size_t index, const char *key_name);

/* Adds the names that `*` gains from them. `known` may be NULL, here and below. */
void add_defined_names(const definitions *known, const struct op *o, const struct key *k, strings *names);

/* False if the id carries a format or a layout that is known otherwise by the same name, in a formula too. */
bool check_same_definitions(const definitions *known, const char *id, qc_error *error);

/* The same for the definitions that `id` carries. */
bool check_same_names(const char *id, const char *stored_id, qc_error *error);

/* The id, with each definition that it names and does not carry yet. The caller frees it. */
char *with_definitions(const definitions *known, const char *id);

/* The value that an id gives to a key, as it is written, or NULL. The caller frees it. */
char *value_in_id(const char *id, const char *key_name);

/* Whether a user's definition may have this name, if no built-in one does. */
bool is_plain_name(const char *name);

/* A formula's text as the value of the key `formula`, and back. The caller frees each. Decoding gives NULL for a
 * NUL. */
char *encode_formula(const char *formula);
char *decode_formula(const char *value);

/* The same for a valid formula, in the one form that ids show. */
char *formula_in_id(const char *formula);

/* In its usual form, or `tightly` on one line, as also when the usual form is too long. The caller frees it. */
char *written_formula(const qc_formula *formula, bool tightly);

/* The id that a bare formula stands for, or NULL if `words` are not one. The caller frees it. */
char *id_of_bare_formula(const char *words);

#endif
