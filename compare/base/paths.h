/* Files and folders. */
#ifndef PATHS_H
#define PATHS_H

#include <stdio.h>

#include "base/text.h"

/* Every file that quantcheck writes has this near its start. It replaces no file without it. */
#define OWNER_MARK "written-by-quantcheck"

char *join_path(const char *folder, const char *name);
const char *base_name(const char *path);
char *folder_of(const char *path);
char *program_path(void);
bool is_folder(const char *path);
bool path_exists(const char *path);
bool make_folders(const char *path, qc_error *error);

/* Adds the file itself, or the files under a folder that end in one of the suffixes, in order. NULL ends them. */
bool find_files(const char *path, const char *const *suffixes, strings *found, qc_error *error);

/* A text file of at most `limit` bytes, with no NUL in it. */
bool read_text_file(const char *path, int64_t limit, text *contents, qc_error *error);

bool is_our_file(const char *path);

/* Fails if the path holds a file that someone else wrote. */
bool may_replace(const char *path, qc_error *error);

/* A file that takes its name only when it is whole, so a full disk or a kill leaves the old one. */
typedef struct output_file {
    FILE *stream;
    char *path, *temporary;
} output_file;

bool output_open(output_file *file, const char *path, qc_error *error);
bool output_finish(output_file *file, qc_error *error);
bool write_text_file(const char *path, const text *contents, qc_error *error);

/* A file of the source tree that the build has put into the program, by its path there. NULL if there is none. */
const char *embedded_file(const char *name);

#endif
