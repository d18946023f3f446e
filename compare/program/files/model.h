/* The tensors of several files as one collection: a sharded model, or a folder of .npy files. */
#ifndef MODEL_H
#define MODEL_H

#include "base/text.h"
#include "files/tensor_file.h"

typedef struct model_tensor {
    const tensor_file *file;
    const stored_tensor *stored;
    char *label;      /* its name, after its file's where another file has the same name */
    int64_t block[2]; /* the rows and columns under one scale, if a config.json beside its file says. Else zeros */
} model_tensor;

/* Starts as {0}. */
typedef struct model {
    tensor_file *files;
    size_t file_count;
    model_tensor *tensors; /* in the order of their names, with numbers by their value */
    size_t count;
    strings notes;              /* on files that were left out, or are missing */
    const char *missing_shards; /* the first such note on shards, or NULL */
    json_t *last_words;         /* has a member for what follows the last dot of each name */
} model;

/* A path is a file, a model.safetensors.index.json with its shards, or a folder. Only headers are read.
 * Free the model whether or not it opened. */
bool model_open(model *m, const char *const *paths, size_t count, qc_error *error);
void model_free(model *m);

/* The first half of model_open: it fills `files` and `notes`. */
bool open_model_files(model *m, const char *const *paths, size_t count, qc_error *error);

/* The block that the config.json in this file's folder states, or zeros. */
void read_stated_block(const char *path, int64_t block[2]);

/* Reads the integers and raw bytes of .npy files as this format, where the width fits. */
bool model_assume_type(const model *m, const char *format_name, qc_error *error);

/* Of several with this name: the one in `near`'s file, else in its folder, else none. Never one that lies closer to
 * another tensor of `near`'s name. `near` may be NULL. */
const model_tensor *model_find(const model *m, const char *name, const model_tensor *near);

/* Whether some tensor is called this, or a dot and this ends its name. */
bool model_has_kind(const model *m, const char *last_word);

/* Folds the names, the shapes and a sample of the data into the header's `inputs`. Paths are no part of it. */
bool model_stamp(const model *m, json_t *header, qc_error *error);

#endif
