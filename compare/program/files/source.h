/* One thing that `check` or `explain` judges, however it is stored. */
#ifndef SOURCE_H
#define SOURCE_H

#include "files/tensor_file.h"

/* Holds the case id in a folder of loose files, each of which is named after its tensor. */
#define CASE_FILE "case.txt"

/* Opens, as one vector file, the source's `loose` pairs of NAME=PATH, or its `file`: a vector file or a CASE_FILE.
 * Its `case`, unless that is empty, replaces the stored id. */
bool open_source(const json_t *source, tensor_file *file, qc_error *error);

#endif
