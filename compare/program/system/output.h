/* Writing files, without harm to any that quantcheck did not write. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <stdio.h>

#include "base/text.h"

/* Every file that quantcheck writes has this near its start. */
#define OWNER_MARK "written-by-quantcheck"

/* Whether a file, open at its start, is an earlier output of the kind that is about to be written. */
typedef bool (*ownership)(FILE *existing);

/* For text whose name says what it is. */
bool has_our_mark(FILE *existing);

/* A link is never ours. */
bool is_our_file(const char *path, ownership is_ours);

/* Fails if the path holds anything else. */
bool may_replace(const char *path, ownership is_ours, qc_error *error);

/* A file that takes its name only when it is whole, so a full disk or a kill leaves the old one. */
typedef struct output_file {
    FILE *stream;
    char *path, *temporary;
} output_file;

bool output_open(output_file *file, const char *path, ownership is_ours, qc_error *error);
bool output_finish(output_file *file, qc_error *error);
bool write_text_file(const char *path, ownership is_ours, const text *contents, qc_error *error);

#endif
