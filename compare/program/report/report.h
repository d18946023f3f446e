/* The files that are drawn from a run's results. */
#ifndef REPORT_H
#define REPORT_H

#include "cases/case.h"
#include "files/results.h"

#define PAGE_NAME "index.html"
#define JUNIT_NAME "junit.xml"
#define FAILURES_NAME "failures"

bool write_run_page(const results *run, const char *folder, qc_error *error);

/* Reports that say only why the run did not start. Those that cannot be written are left out. */
void write_unstarted_reports(const char *folder, const char *reason);

void render_junit(const results *run, text *xml);
void render_unstarted_junit(const char *reason, text *xml);
void render_run(const results *run, text *body);

bool write_into(const char *folder, const char *name, const text *contents, qc_error *error);

/* The page's frame and style around a body. */
bool write_page(const char *folder, const char *title, const text *body, qc_error *error);

/* Sections of a run's page. Each adds nothing if the results have nothing for it. */
void render_failures(const results *run, text *html);
void render_inconclusive(const results *run, text *html);
void render_known_failures(const results *run, text *html);
void render_op_tables(const results *run, text *html);
void render_case_list(const results *run, text *html);
void render_skipped(const results *run, text *html);
void render_provenance(const results *run, text *html);
void render_format_error(const results *run, text *html);
void render_throughput(const results *run, text *html);
void render_gemm(const results *run, text *html);
void render_gemm_judges(const results *run, text *html);
void render_peers(const results *run, text *html);
void render_benchmarks(const results *run, text *html);
void render_timings(const results *run, text *html);

/* How a page sorts a result. Its outcome is the verdict, or "known", or for a pass its evidence. Its kind is its
 * recipe, layout, scaling or element, which the caller frees. */
const char *outcome_name(const json_t *result);
char *kind_of_case(const json_t *result);

/* Whether its shape is M x N x K, in groups or not. */
bool is_product(const test_case *c);

#endif
