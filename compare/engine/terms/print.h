/* Terms as the text of formulas, which the reference prints. */
#ifndef TERMS_PRINT_H
#define TERMS_PRINT_H

#include "terms/term.h"

/* Terms that are printed by name. */
typedef struct term_names {
    term_list terms;
    char names[MAX_SUBTERMS][QC_FORMULA_MAX_NAME + 1];
} term_names;

void name_term(term_names *names, term *t, const char *name);

/* It must have one. */
const char *name_of_term(const term_names *names, const term *t);

/* The term itself is written out even if it has a name. An operation outside the notation stands as its name. */
void add_term(text *to, term *t, const term_names *names);

/* The whole formula from `block=` on: a line for each output, and one for each term that is used more than once. */
void add_formula(text *to, qc_extent block, term *const *outputs, const char *const *output_names, size_t count);

#endif
