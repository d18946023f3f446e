/* Explanations in words and pictures: one failure's, and a whole run's, grouped by cause. */
#ifndef CAUSES_H
#define CAUSES_H

#include "files/results.h"

/* Unless `whole`, it leaves out the counts, and says where the mismatches lie only if no class was found. */
void describe_explanation(const json_t *result, const char *indent, bool whole, text *to);

/* The map of wrong elements. */
void describe_map(const json_t *result, const char *indent, text *to);
void render_map(const json_t *result, text *html);

/* What failures are grouped by: their classes, or else what is known of them. The caller frees it. */
char *cause_of(const json_t *result);

void describe_causes(const results *run, text *to);
void render_causes(const results *run, text *html);

/* What the cases in the array `failures` have in common that those which passed do not. Adds nothing if nothing. */
void describe_pattern(const json_t *failures, const results *run, text *to);

#endif
