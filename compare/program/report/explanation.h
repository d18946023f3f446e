/* One failure's explanation, in words and as a picture. */
#ifndef EXPLANATION_H
#define EXPLANATION_H

#include "files/results.h"

/* Unless `whole`, it leaves out the counts, and says where the mismatches lie only if no class was found. */
void describe_explanation(const json_t *result, const char *indent, bool whole, text *to);

/* The map of wrong elements. */
void describe_map(const json_t *result, const char *indent, text *to);
void render_map(const json_t *result, text *html);

/* What failures are grouped by: their classes, or else what is known of them. The caller frees it. */
char *cause_of(const json_t *result);

#endif
