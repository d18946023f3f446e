#include "fuzzing.h"

#include <omp.h>
#include <stdio.h>
#include <sys/resource.h>

#include "files/tensor_file.h"

/* Small, so that the inputs that are accepted also run quickly. */
#define MEMORY_BYTES (4 << 20)
#define DATA_BYTES 16384
#define MAGIC_BYTES 8

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    json_use_checked_allocation();
    omp_set_num_threads(1);
    /* Linux does not enforce this limit, so it binds quantcheck and leaves the sanitizers alone. */
    REQUIRE(setrlimit(RLIMIT_RSS, &(struct rlimit){MEMORY_BYTES, MEMORY_BYTES}) == 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *input = memcpy(must_allocate(size + 1, 1), data, size);
    fuzz(input, size);
    free(input);
    return 0;
}

_Noreturn void fail_requirement(const char *condition, const char *file, int line_number) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line_number, condition);
    abort();
}

void require_refusal(const qc_error *error, const char *path) {
    if (!starts_with(error->message, path) || strchr(error->message, '\n'))
        fail_requirement(error->message, "a refusal names its file, on one line", 0);
}

void put_file(const char *path, const void *bytes, size_t size) {
    /* File systems flush a file that is emptied and written again. */
    remove(path);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void put_framed(const char *path, const char *magic, size_t length_bytes, const char *header,
                       const char *data, size_t size) {
    uint64_t length = strlen(header);
    text file = {0};
    text_add_bytes(&file, magic, *magic ? MAGIC_BYTES : 0);
    text_add_bytes(&file, &length, length_bytes);
    text_add(&file, header);
    for (size_t end = file.length + DATA_BYTES; file.length < end;)
        text_add_bytes(&file, data + (size > 1), size > 1 ? size - 1 : 1);
    put_file(path, file.chars, file.length);
    text_free(&file);
}

/* Takes the header, and gives data_offsets to the tensors that have none. */
static char *with_offsets(char *header) {
    json_t *entries = json_loads(header, 0, NULL);
    if (!entries)
        return header;
    free(header);
    int64_t offset = 0;
    const char *name;
    json_t *entry;
    json_object_foreach(entries, name, entry) {
        stored_tensor tensor = {0};
        qc_error error;
        const json_t *shape = json_object_get(entry, "shape");
        bool valid =
            !json_object_get(entry, "data_offsets") && set_dtype(&tensor, get_string(entry, "dtype"), &error);
        for (size_t i = 0; valid && i < json_array_size(shape); i++)
            valid = add_dimension(&tensor, json_integer_value(json_array_get(shape, i)), &error);
        int64_t end = offset + (valid ? min_i64(tensor.elements * tensor.bits / 8, DATA_BYTES) : 0);
        if (valid)
            json_object_set_new(entry, "data_offsets", json_pack("[II]", (json_int_t)offset, (json_int_t)end));
        offset = end;
    }
    header = json_line(entries);
    json_decref(entries);
    return header;
}

void put_tensor_file(const char *path, const char *input, size_t size) {
    size_t length = strcspn(input, "\n");
    char *header = format_string("%.*s", (int)length, input);
    if (*input != '{')
        put_file(path, input, size);
    else if (ends_with(path, ".npy"))
        put_framed(path, "\x93NUMPY\2", sizeof(uint32_t), header, input + length, size - length);
    else
        put_framed(path, "", sizeof(uint64_t), header = with_offsets(header), input + length, size - length);
    free(header);
}
