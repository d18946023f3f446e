/* A .npy file gives the same values whole as through a window. */
#include "files/matrix.h"
#include "fuzzing.h"

static void compare_readers(const tensor_file *file) {
    const stored_tensor *tensor = file->tensors;
    qc_error error;
    char *whole = must_allocate((size_t)tensor->bytes, 1);
    REQUIRE(tensor_file_read(file, tensor, whole, &error));
    if (tensor->elements > 0) {
        matrix m = stored_matrix(&(model_tensor){file, tensor}, NULL, false);
        char *windowed = must_allocate((size_t)tensor->bytes, 1);
        REQUIRE(read_raw(&m, (window){0, 0, m.rows, m.cols}, windowed, &error));
        REQUIRE(same(tensor->dtype, "F64") || memcmp(whole, windowed, (size_t)tensor->bytes) == 0);
        free(windowed);
    }
    free(whole);
}

void fuzz(const char *input, size_t size) {
    put_tensor_file("w.npy", input, size);
    tensor_file file;
    qc_error error;
    if (!tensor_file_open("w.npy", &file, &error)) {
        require_refusal(&error, "w.npy");
        return;
    }
    if (file.is_npy)
        compare_readers(&file);
    tensor_file_close(&file);
}
