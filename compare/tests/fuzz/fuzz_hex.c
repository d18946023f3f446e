/* A folder from `export --hex`. The input is case.txt, in.x.hex and out.q.hex, with a '~' between them. */
#include "files/source.h"
#include "files/vector.h"
#include "fuzzing.h"

void fuzz(const char *input, size_t size) {
    static const char *const names[] = {CASE_FILE, "in.x.hex", "out.q.hex"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *end = memchr(input, '~', size);
        size_t length = end ? (size_t)(end - input) : size;
        put_file(names[i], input, length);
        input += length + (end != NULL);
        size -= length + (end != NULL);
    }
    json_t *source = json_object();
    put_path(source, "file", CASE_FILE);
    tensor_file file;
    vector v;
    qc_error error;
    bool opened = open_source(source, &file, &error);
    if (opened && vector_from_tensors(&file, NULL, true, &v, &error))
        vector_free(&v);
    else
        require_refusal(&error, CASE_FILE);
    if (opened)
        tensor_file_close(&file);
    json_decref(source);
}
