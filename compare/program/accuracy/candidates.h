/* The recipes that may have made a stored weight, and how far the bytes of each lie from it. */
#ifndef CANDIDATES_H
#define CANDIDATES_H

#include "accuracy/coded.h"

#define MOST_CANDIDATES 32

typedef struct differences {
    int64_t scales, codes;
    int64_t zero_signs; /* codes that differ only as +0 does from -0; not among `codes` */
} differences;

/* For a weight that `recipe` decodes. The plainest come first, and the first of those that fit is reported. */
bool list_candidates(const qc_recipe *recipe, schemes *list, qc_error *error);

void count_differences(const tile *t, const coded_tile *stored, const coded_tile *made, differences *to);

#endif
