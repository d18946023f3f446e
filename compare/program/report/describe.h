/* Results in words, for the terminal and for the reports. */
#ifndef DESCRIBE_H
#define DESCRIBE_H

#include "files/results.h"

/* Why a result is not a pass, what differs, and how to run it again. Each line starts with `indent`. */
void describe_failure(const json_t *result, const char *indent, text *to);

/* What a verdict rests on, beyond its name: the keys that were found, the bound, and outputs that were left out. */
void describe_evidence(const json_t *result, const char *indent, text *to);

/* Such as "3 exact, 1 identified, 2 bounded, 0 sampled". Nothing if no judge passed a case. */
void describe_passes(const tally *counts, text *to);

/* Why a result is not a pass, in one line. */
void summarise_failure(const json_t *result, text *to);

/* A line with the commonest reason for skipping, if any case was unsupported. */
void describe_skips(const results *run, text *to);

/* The backend and its device, and for the CPU that no GPU was tested. */
void describe_backend(const json_t *header, text *to);

/* A benchmark's figures in columns, and their heading. */
void describe_timing(const json_t *result, text *to);
extern const char timing_heading[];

/* Such as "12,345" and "3m05s". */
void add_count(text *to, int64_t count);
void add_duration(text *to, double seconds);

#endif
