/* A file of known failures: on each line a case id or a glob, then the reason. */
#ifndef KNOWN_H
#define KNOWN_H

#include "files/results.h"

/* Starts as {0}, which knows no failure. */
typedef struct known_failures {
    strings globs, reasons;
} known_failures;

bool known_parse(const char *contents, known_failures *known, qc_error *error);
bool known_load(const char *path, known_failures *known, qc_error *error);
void known_free(known_failures *known);

/* Sets the result's `known` to the reason of the first line that matches it, or removes it. */
void known_mark(const known_failures *known, json_t *result);

/* Says how many known failures failed, names those that pass, and those lines that matched nothing. */
void known_describe(const known_failures *known, const results *run, text *to);

#endif
