/* The settings of a grouped GEMM. The case's shape gives every group's m, n and k, unless a key lists them. */
#ifndef GROUPS_H
#define GROUPS_H

#include "product/product.h"

#define MAX_GROUPS 512

typedef struct size_list {
    int32_t listed; /* how many sizes the key has, which are repeated as often as it takes */
    bool random;    /* anything from 0 up to the case's own */
} size_list;

/* Which list the call has: in.groups, in.counts, or for the last two, in.row_groups. */
typedef enum group_form {
    FORM_SIZES,
    FORM_MASKED,
    FORM_CONTIGUOUS,
    FORM_SHUFFLED
} group_form;

typedef struct grouping {
    product shared;
    group_form form;
    int64_t align; /* contiguous: each expert's rows start at a multiple of this */
    int64_t count;
    size_list lists[3];
    int32_t sizes[MAX_GROUPS][3]; /* m, n and k */
} grouping;

static inline const grouping *groups_of(const test_case *c) {
    return (const grouping *)c->settings;
}

static inline grouping *edit_groups(test_case *c) {
    return (grouping *)c->settings;
}

static inline bool has_experts(const test_case *c) {
    return groups_of(c)->form != FORM_SIZES;
}

static inline bool has_row_groups(const test_case *c) {
    return groups_of(c)->form == FORM_CONTIGUOUS || groups_of(c)->form == FORM_SHUFFLED;
}

extern const key_table group_keys;

/* Works out every group's sizes. */
bool finish_groups(test_case *c, qc_error *error);

/* Takes the lists from a user's in.groups. */
bool infer_groups(test_case *c, const tensor_list *given, qc_error *error);

double count_grouped_products(const test_case *c);

/* For an explainer. */
void mark_empty_groups(const test_case *c, bool after_empty_group, uint8_t *mask);
int64_t group_of_output(const test_case *c, int64_t element);

#endif
