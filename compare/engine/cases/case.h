/* A case: one op with all its settings. It prints to and parses from an id, `op:key=value,key=value`. */
#ifndef CASE_H
#define CASE_H

#include <quantcheck/formula.h>

#include "base/text.h"

#define MAX_ID_BYTES (1 << 20)
#define MAX_TENSOR_NAME 512
#define MAX_RECIPE_NAME 64
#define MAX_OWN_NAMES 4
#define OP_SETTINGS_BYTES 7168
#define EVERY_CHUNK (-1)

typedef enum padding_policy {
    PADDING_ZERO,
    PADDING_ANY
} padding_policy;

/* In elements: the whole stride, or with `relative` what it has beyond the row. */
typedef struct row_stride {
    int64_t elements;
    bool relative;
} row_stride;

typedef unsigned __int128 key_set;

/* A plain value: a copy needs no freeing, and is a case of its own. */
typedef struct test_case {
    const struct op *op;
    key_set given;                  /* a bit for each of the op's keys that the id names */
    qc_recipe recipe;               /* it cannot point to the texts below: case_recipe gives one that does */
    char own_name[MAX_RECIPE_NAME]; /* of a user's formula */
    char own_formula[QC_FORMULA_MAX_TEXT + 2]; /* a user's, or a built-in one with another block */
    qc_own_name own_names[MAX_OWN_NAMES + 1];  /* of a user's formats and layout */
    const char *input, *out;                   /* formats */
    padding_policy padding;
    bool backend_needs_zero_padding;
    qc_shape shape;
    row_stride stride, out_stride;
    int64_t offset;
    const char *pattern;
    int64_t chunk;
    char tensor[MAX_TENSOR_NAME];
    _Alignas(max_align_t) unsigned char settings[OP_SETTINGS_BYTES]; /* a struct that only the op knows */
} test_case;

/* Splits "op:key=value,..." into the op's name and the "key=value" pairs. A bare formula counts as an id. */
bool split_case_id(const char *id, char **op_name, strings *pairs, qc_error *error);

/* Reads the keys. The shape may still be missing, and the keys may still contradict each other. */
bool case_parse(const char *id, test_case *parsed, qc_error *error);

/* Sets one key, as if the id had named it. */
bool case_set(test_case *c, const char *key, const char *value, qc_error *error);

/* Whether the id names the key. False if the op has no such key. */
bool case_has(const test_case *c, const char *key);
void case_mark(test_case *c, const char *key, bool given);

/* Whether the op has the key, and the key would have an effect in this case. */
bool case_takes(const test_case *c, const char *key);

/* True of an op with recipes whose case names none, which is what `identify` starts from. */
bool case_lacks_recipe(const test_case *c);

/* Checks that the case can run. Call it after the last case_set. */
bool case_finish(test_case *c, qc_error *error);

/* Both steps. */
bool case_from_id(const char *id, test_case *c, qc_error *error);

/* Keys in a fixed order: those that were given, and those that every id shows. The caller frees it. */
char *case_id(const test_case *c);

/* The same, with every key that has an effect. */
char *case_full_id(const test_case *c);

/* A short name for the recipe and what it overrides, such as "mx e2m1 rule=rceil". The caller frees it. */
char *scheme_name(const test_case *c);

/* One key's value as an id would show it, or "" if the op has no such key. The caller frees it. */
char *case_value(const test_case *c, const char *key);

/* The user's name for what the key holds, which points into the case, or else `value`. */
const char *short_value(const test_case *c, const char *key, const char *value);

/* The recipe as the reference and backends take it. It may point into the case. */
qc_recipe case_recipe(const test_case *c);

/* Leading dimensions count as rows. */
int64_t case_rows(const test_case *c);
int64_t case_cols(const test_case *c);

/* How many multiplications the op does. 0 for one whose cost is that of its bytes. */
double case_products(const test_case *c);

const char *case_op_name(const test_case *c);

/* A short name for what a result's matrix groups by: the recipe, the layout or the element. */
const char *case_family(const test_case *c);

#endif
