/* Files of tensors: safetensors and .npy. Opening one reads and checks its header alone. */
#ifndef TENSOR_FILE_H
#define TENSOR_FILE_H

#include "cases/tensors.h"
#include "system/json.h"

typedef struct tensor_file {
    char *path;
    int descriptor;
    int64_t size;
    stored_tensor *tensors; /* in the order of their names */
    size_t count;
    json_t *metadata; /* may be NULL */
    bool is_npy;
} tensor_file;

/* Tells the two kinds apart by their contents. Messages start with the path. */
bool tensor_file_open(const char *path, tensor_file *file, qc_error *error);

/* The same, but its tensor may be `unreadable`. */
bool tensor_file_open_any(const char *path, tensor_file *file, qc_error *error);
void tensor_file_close(tensor_file *file);

const stored_tensor *tensor_file_find(const tensor_file *file, const char *name);

/* For the engine. It points into the file. */
tensor_list tensors_in(const tensor_file *file);

/* Reads the whole tensor, row-major. F64 arrives as f32. */
bool tensor_file_read(const tensor_file *file, const stored_tensor *tensor, void *to, qc_error *error);

/* For the readers. */
void sort_tensors(tensor_file *file);
bool read_at(const tensor_file *file, int64_t offset, int64_t bytes, void *to, qc_error *error);
bool parse_safetensors(tensor_file *file, qc_error *error);
bool parse_npy(tensor_file *file, qc_error *error);

bool write_safetensors(const char *path, const json_t *metadata, const named_tensor *tensors, size_t count,
                       qc_error *error);

/* The ownership of such a file: quantcheck wrote it, and its data have not changed since. */
bool is_our_safetensors(FILE *existing);

#endif
