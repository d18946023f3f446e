/* The coverage of some results, added up by unit. Each adds nothing if no result has any. */
#ifndef REPORT_COVERAGE_H
#define REPORT_COVERAGE_H

#include "files/results.h"

void describe_coverage(const results *run, text *words);
void render_coverage(const results *run, text *html);

/* One sentence for the top of a page. */
void summarise_coverage(const results *run, text *words);

#endif
