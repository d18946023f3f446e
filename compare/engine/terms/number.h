/* How constants are spelled. Of the many that fit some bytes, a person would have written the roundest. */
#ifndef TERMS_NUMBER_H
#define TERMS_NUMBER_H

#include "terms/term.h"

/* The shortest constant from `low` to `high`, which are not negative: a number, 1 / n, or one of those rounded. */
term *roundest_constant(term_pool *pool, float low, float high);

#endif
