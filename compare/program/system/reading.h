/* Reading text, whichever system or editor saved it. Messages start with the path. */
#ifndef READING_H
#define READING_H

#include "base/text.h"

#define MAX_LINE_BYTES (16 << 20)

/* Trimmed of white space and of a BOM. */
typedef struct line {
    const char *chars;
    size_t length;
    bool is_cut; /* the file ends before the line does */
} line;

typedef bool (*line_handler)(const line *next, void *context, qc_error *error);

/* Hands over each line that is neither blank nor a # comment, and adds its number to the handler's message.
 * Lines end in LF, CRLF or CR. Only one is in memory at a time. */
bool read_lines(const char *path, int64_t most_bytes, line_handler handle, void *context, qc_error *error);

/* The same for text in memory. With a NULL path, messages say nothing of the place. */
bool split_lines(const char *path, const char *contents, line_handler handle, void *context, qc_error *error);

/* All of a file, without its BOM. */
bool read_text_file(const char *path, int64_t most_bytes, text *contents, qc_error *error);

#endif
