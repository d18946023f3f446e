/* A case: one op with all its settings. It prints to and parses from an id, `op:key=value,key=value`. */
#ifndef CASE_H
#define CASE_H

#include <quantcheck/gemm.h>

#include "base/text.h"

#define MAX_ID_BYTES (1 << 20)
#define MAX_TENSOR_NAME 512
#define MAX_GROUPS 512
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

/* One size for each group, repeated as often as it takes. An empty list means the case's own M, N or K. */
typedef struct size_list {
    int32_t count;
    bool random; /* anything from 0 up to the case's own */
    int32_t sizes[MAX_GROUPS];
} size_list;

typedef unsigned __int128 key_set;

typedef struct test_case {
    const struct op *op;
    key_set given; /* a bit for each key that the id names */
    qc_recipe recipe;
    const char *input, *out; /* formats */
    padding_policy padding;
    qc_shape shape;
    row_stride stride, out_stride;
    int64_t offset;
    const char *pattern;
    int64_t chunk;
    char tensor[MAX_TENSOR_NAME];

    qc_gemm gemm;
    qc_arithmetic arithmetic;
    const char *a, *b, *bias_type; /* formats */

    int64_t groups;
    size_list group_lists[3];
    int32_t group_sizes[MAX_GROUPS][3]; /* m, n and k, worked out from the lists */
} test_case;

/* Splits "op:key=value,..." into the op's name and the "key=value" pairs. */
bool split_case_id(const char *id, char **op_name, strings *pairs, qc_error *error);

/* Reads the keys. The shape may still be missing, and the keys may still contradict each other. */
bool case_parse(const char *id, test_case *parsed, qc_error *error);

/* Sets one key, as if the id had named it. */
bool case_set(test_case *c, const char *key, const char *value, qc_error *error);
bool case_has(const test_case *c, const char *key);
void case_forget(test_case *c, const char *key);

/* Checks that the case can run. Call it after the last case_set. */
bool case_finish(test_case *c, qc_error *error);

/* Both steps. */
bool case_from_id(const char *id, test_case *c, qc_error *error);

/* Keys in a fixed order: those that were given, and those that every id shows. The caller frees it. */
char *case_id(const test_case *c);

/* The same, with every key that has an effect. */
char *case_full_id(const test_case *c);

/* One key's value as an id would show it. The caller frees it. */
char *case_value(const test_case *c, const char *key);

/* Leading dimensions count as rows. */
int64_t case_rows(const test_case *c);
int64_t case_cols(const test_case *c);

const char *case_op_name(const test_case *c);

/* A short name for what a result's matrix groups by: the recipe, the layout or the element. */
const char *case_family(const test_case *c);

#endif
