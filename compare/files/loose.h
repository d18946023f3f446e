/* A case whose tensors lie in files of their own: .npy, hex or raw bytes. */
#ifndef LOOSE_H
#define LOOSE_H

#include "files/tensor_file.h"

/* Holds the case id in a folder of loose files, each of which is named after its tensor. */
#define CASE_FILE "case.txt"

/* Whether it starts with in. or out., in any letter case. */
bool names_a_tensor(const char *word);

/* Opens, as one vector file, the source's `loose` pairs of NAME=PATH, or its `file`: a vector file or a CASE_FILE.
 * Its `case`, unless that is empty, replaces the stored id. */
bool open_source(const json_t *source, tensor_file *file, qc_error *error);

#endif
