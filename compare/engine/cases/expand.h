/* From one line with alternatives to the cases that it stands for.
 *
 *   a|b      each of these                 *        every value of the key that makes a valid case
 *   1..9:2   a range, with a step          @name    a list that the sweep has defined
 *   1/5x8    for shapes: 1x8 and 5x8       ~a|b     one of these, picked by a hash of the rest of the case */
#ifndef EXPAND_H
#define EXPAND_H

#include "cases/case.h"
#include "cases/definitions.h"

/* 2,000,000, or fewer where memory would not hold their results. */
int64_t most_cases(void);

typedef struct named_lists {
    strings names; /* in lower case */
    strings alternatives;
} named_lists;

typedef struct expansion {
    const named_lists *lists; /* may be NULL */
    const char *shapes;       /* alternatives that replace the line's own shapes; may be NULL */
    bool lenient;             /* combinations that make no valid case are dropped, as they are after a `*` */
    /* Gets each parsed case, and may change it before it is checked. */
    void (*adjust)(test_case *c, void *context);
    /* Gets each valid case. */
    bool (*accept)(const test_case *c, void *context, qc_error *error);
    void *context;
    const definitions *known; /* may be NULL */
} expansion;

/* Unless lenient, fails if the line gives no case at all. */
bool expand_line(const char *line, const expansion *how, qc_error *error);

#endif
