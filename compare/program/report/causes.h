/* A run's failures, grouped by cause. */
#ifndef CAUSES_H
#define CAUSES_H

#include "files/results.h"

void describe_causes(const results *run, text *to);
void render_causes(const results *run, text *html);

/* What the cases in the array `failures` have in common that those which passed do not. Adds nothing if nothing. */
void describe_pattern(const json_t *failures, const results *run, text *to);

#endif
