/* Terms with blanks, in which the grammar and the edits are written. A capital letter stands for any term, but N
 * for a constant alone. `?` stands for a constant to fit, and `Q` for the element's largest value. */
#ifndef TERMS_PATTERN_H
#define TERMS_PATTERN_H

#include "terms/term.h"

/* By letter. */
typedef struct blanks {
    term *filled['Z' - 'A' + 1];
} blanks;

#define BLANK(letter) filled[(letter) - 'A']

/* For the project's own tables. NULL if the pattern names an operation that the pool lacks. */
term *read_pattern(term_pool *pool, const char *pattern);

/* Fills the blanks that are still empty, so that the pattern becomes `t`. */
bool match_pattern(const term *pattern, term *t, blanks *with);

/* NULL if the pattern is NULL, or if one of its blanks is empty. */
term *fill_pattern(term_pool *pool, term *pattern, const blanks *with);

/* Reads a pattern and fills its A and B. */
term *build_term(term_pool *pool, const char *pattern, term *a, term *b);

#endif
