/* Files of tensors: safetensors, .npy and .npz. Opening one reads its headers alone, unless it is compressed. */
#ifndef TENSOR_FILE_H
#define TENSOR_FILE_H

#include "base/text.h"
#include "cases/tensors.h"
#include "system/json.h"

typedef struct tensor_file {
    char *path;
    int descriptor;
    int64_t size;
    stored_tensor *tensors; /* in the order of their names */
    size_t count;
    json_t *metadata; /* may be NULL */
    bool is_npy, is_npz;
    bool is_in_memory; /* the descriptor is not that of the path */
    bool is_parked;
} tensor_file;

/* Tells the kinds apart by their contents. Messages start with the path. */
bool tensor_file_open(const char *path, tensor_file *file, qc_error *error);

/* The same, but its tensor may be `unreadable`. */
bool tensor_file_open_any(const char *path, tensor_file *file, qc_error *error);
void tensor_file_close(tensor_file *file);

/* As find_files. A folder that holds none of those gives its .npz files, which beside others are most often a copy.
 */
bool find_tensor_files(const char *path, const char *const *suffixes, strings *found, qc_error *error);

/* Gives up the descriptor, of which a process has few. Each read then opens the file again. */
void tensor_file_park(tensor_file *file);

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
bool parse_npz(tensor_file *file, qc_error *error);

/* A .npy file that lies between two places in another. */
#define NPY_MAGIC "\x93NUMPY"
bool parse_array(const tensor_file *file, int64_t start, int64_t end, stored_tensor *tensor, qc_error *error);

bool write_safetensors(const char *path, const json_t *metadata, const named_tensor *tensors, size_t count,
                       qc_error *error);

/* The ownership of such a file: quantcheck wrote it, and its data have not changed since. */
bool is_our_safetensors(FILE *existing);

#endif
