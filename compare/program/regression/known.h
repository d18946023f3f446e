/* A file of known failures: on each line a case id or a glob, then the reason. */
#ifndef KNOWN_H
#define KNOWN_H

#include "files/results.h"

/* Starts as {0}, which knows no failure. */
typedef struct known_failures {
    strings globs, reasons;
    json_t *ids;      /* from each plain id, in lower case, to its first index in those */
    json_t *patterns; /* the indexes of the others, which have to be tried one by one */
} known_failures;

/* Free it whether or not it loaded. */
bool known_load(const char *path, known_failures *known, qc_error *error);
void known_free(known_failures *known);

/* Sets the result's `known` to the reason of the first line that matches it, or removes it. If that line
 * excuses only other verdicts, the reason goes into `known_otherwise`. */
void known_mark(const known_failures *known, json_t *result);

/* Says how many known failures failed, names those that pass, and those lines that matched nothing. */
void known_describe(const known_failures *known, const results *run, text *to);

#endif
