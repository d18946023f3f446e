/* Reading text, whichever system or editor saved it. Messages start with the path. */
#ifndef READING_H
#define READING_H

#include "base/lines.h"

/* As split_lines, with only one line in memory at a time. */
bool read_lines(const char *path, int64_t most_bytes, line_handler handle, void *context, qc_error *error);

/* All of a file, without its BOM. */
bool read_text_file(const char *path, int64_t most_bytes, text *contents, qc_error *error);

#endif
