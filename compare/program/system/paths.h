/* Paths, folders, and the files in them. */
#ifndef PATHS_H
#define PATHS_H

#include "base/text.h"

char *join_path(const char *folder, const char *name);
const char *base_name(const char *path);
char *folder_of(const char *path);
bool in_one_folder(const char *a, const char *b);
char *program_path(void);
bool is_folder(const char *path);
bool path_exists(const char *path);
bool make_folders(const char *path, qc_error *error);

/* Adds the file itself, or the files under a folder that end in one of the suffixes, in order. NULL ends them. */
bool find_files(const char *path, const char *const *suffixes, strings *found, qc_error *error);

/* A file of reports/ that the build has put into the program, by its path there. NULL if there is none. */
const char *embedded_file(const char *name);

#endif
