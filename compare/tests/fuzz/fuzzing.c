#include "fuzzing.h"

#include <omp.h>
#include <stdio.h>
#include <sys/resource.h>

/* Small, so that the inputs that are accepted also run quickly. */
#define MEMORY_BYTES (4 << 20)
#define DATA_BYTES 16384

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

static void put_framed(const char *path, const char *magic, size_t magic_bytes, size_t length_bytes,
                       const char *input, size_t size) {
    if (*input != '{') {
        put_file(path, input, size);
        return;
    }
    uint64_t length = strcspn(input, "\n");
    text file = {0};
    text_add_bytes(&file, magic, magic_bytes);
    text_add_bytes(&file, &length, length_bytes);
    text_add_bytes(&file, input, length);
    size_t period = size - length;
    for (size_t end = file.length + DATA_BYTES; file.length < end;)
        text_add_bytes(&file, input + length + (period > 1), period > 1 ? period - 1 : 1);
    put_file(path, file.chars, file.length);
    text_free(&file);
}

void put_safetensors(const char *path, const char *input, size_t size) {
    put_framed(path, "", 0, sizeof(uint64_t), input, size);
}

void put_npy(const char *path, const char *input, size_t size) {
    put_framed(path, "\x93NUMPY\2\0", 8, sizeof(uint32_t), input, size);
}
