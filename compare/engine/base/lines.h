/* Cutting text into lines, whichever system or editor saved it. Lines end in LF, CRLF or CR. */
#ifndef LINES_H
#define LINES_H

#include "base/text.h"

#define MAX_LINE_BYTES (16 << 20)
#define BOM "\xEF\xBB\xBF"

/* Trimmed of white space and of a BOM. */
typedef struct line {
    const char *chars;
    size_t length;
    bool is_cut; /* the text ends before the line does */
} line;

typedef bool (*line_handler)(const line *next, void *context, qc_error *error);

/* Hands over each line that is neither blank nor a # comment, and adds `path` and the line's number to the
 * handler's message. With a NULL path, messages say nothing of the place. */
bool split_lines(const char *path, const char *contents, line_handler handle, void *context, qc_error *error);

/* A copy whose lines end in LF and start with no BOM, for a reader that needs every line. The caller frees it. */
char *with_plain_lines(const char *contents);

/* The same as split_lines for text that comes in pieces. After the last, finish the line and free `pending`. */
typedef struct splitter {
    line_handler handle;
    void *context;
    bool names_lines;
    text pending;
    int64_t finished; /* lines */
    bool after_return;
} splitter;

bool split_piece(splitter *s, const char *piece, qc_error *error);
bool finish_line(splitter *s, bool is_cut, qc_error *error);

#endif
