/* What is drawn from an accuracy run's results. */
#ifndef ACCURACY_REPORT_H
#define ACCURACY_REPORT_H

#include "accuracy/summary.h"
#include "report/table.h"

#define ERRORS_CSV_NAME "accuracy.csv"
#define CHECKPOINT_CSV_NAME "checkpoint.csv"
#define MAIN_PLOT_NAME "sqnr.svg"

/* The page, its main plot as a file, and the CSV files. */
bool write_accuracy_reports(const results *run, const char *folder, qc_error *error);
bool write_accuracy_csv(const summary *s, const char *folder, qc_error *error);

/* For the terminal. `verbose` adds every variant and every tensor. */
void describe_accuracy(const results *run, bool verbose, text *to);

void add_megabytes(text *to, double megabytes);

/* The caller frees each. They hold at most `most` tensors. */
table choices_table(const summary *s);
table recipes_table(const summary *s, bool with_variants);
table tensors_table(const summary *s, size_t most);
table quantized_table(const summary *s, size_t most);

/* Sections of the page. The first returns its picture. */
text render_frontier(const summary *s, text *html);
void render_heat_map(const summary *s, text *html);
void render_variants(const summary *s, text *html);
void render_histograms(const summary *s, text *html);

#endif
