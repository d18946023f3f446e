/* A case whose tensors lie in files of their own: .npy, hex or raw bytes. */
#ifndef LOOSE_H
#define LOOSE_H

#include "base/text.h"
#include "files/tensor_file.h"

/* Whether it starts with in. or out., in any letter case. */
bool names_a_tensor(const char *word);

/* Gathers the pairs of NAME=PATH into one vector file, in memory. */
bool open_loose(const char *id, const strings *pairs, tensor_file *file, qc_error *error);

#endif
