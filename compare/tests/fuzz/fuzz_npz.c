/* A .npz file. An input that starts with PK is the file itself. Any other has a line for each member, with its name
 * and its header, and must read alike whether it is stored or deflated. That way a change need not mend a checksum.
 */
#include <zlib.h>

#include "files/tensor_file.h"
#include "fuzzing.h"

#define MOST_MEMBERS 8
#define DATA_BYTES 256

static void add_number(text *to, uint64_t value, size_t bytes) {
    text_add_bytes(to, &value, bytes);
}

static text array_of(const char *header) {
    text array = {0};
    text_add_bytes(&array, NPY_MAGIC "\2", sizeof NPY_MAGIC + 1);
    add_number(&array, strlen(header), 4);
    text_add(&array, header);
    for (size_t i = 0; i < DATA_BYTES; i++)
        add_number(&array, i * 37 + strlen(header), 1);
    return array;
}

/* zlib's own stream, less the two bytes before it and the four after. */
static void add_deflated(text *to, const text *from) {
    uLongf size = compressBound(from->length);
    Bytef *stream = must_allocate(size, 1);
    REQUIRE(compress2(stream, &size, (const Bytef *)from->chars, from->length, Z_BEST_SPEED) == Z_OK);
    text_add_bytes(to, stream + 2, size - 6);
    free(stream);
}

static void add_member(text *file, text *directory, const char *words, bool deflates) {
    size_t name_bytes = strcspn(words, " ");
    text array = array_of(words + name_bytes + (words[name_bytes] != '\0'));
    size_t offset = file->length;
    text_add_bytes(file, (const char[26]){"PK\3\4"}, 26);
    add_number(file, name_bytes, 4);
    text_add_bytes(file, words, name_bytes);
    size_t start = file->length;
    if (deflates)
        add_deflated(file, &array);
    else
        text_add_bytes(file, array.chars, array.length);

    text_add_bytes(directory, (const char[10]){"PK\1\2"}, 10);
    add_number(directory, deflates ? Z_DEFLATED : 0, 6);
    add_number(directory, crc32(0, (const Bytef *)array.chars, (uInt)array.length), 4);
    add_number(directory, file->length - start, 4);
    add_number(directory, array.length, 4);
    add_number(directory, name_bytes, 8);
    add_number(directory, 0, 6);
    add_number(directory, offset, 4);
    text_add_bytes(directory, words, name_bytes);
    text_free(&array);
}

static void put_archive(const char *path, const char *input, bool deflates) {
    strings lines = split(input, '\n');
    size_t count = (size_t)min_i64((int64_t)lines.count, MOST_MEMBERS);
    text file = {0};
    text directory = {0};
    for (size_t i = 0; i < count; i++)
        add_member(&file, &directory, lines.items[i], deflates);
    size_t start = file.length;
    text_add_bytes(&file, directory.chars, directory.length);
    text_add_bytes(&file, (const char[10]){"PK\5\6"}, 10);
    add_number(&file, count, 2);
    add_number(&file, directory.length, 4);
    add_number(&file, start, 6);
    put_file(path, file.chars, file.length);
    text_free(&directory);
    text_free(&file);
    strings_free(&lines);
}

/* Everything that the file holds, or nothing if it is refused. */
static text contents_of(const char *path) {
    text all = {0};
    tensor_file file;
    qc_error error;
    if (!tensor_file_open(path, &file, &error)) {
        require_refusal(&error, path);
        return all;
    }
    text_printf(&all, "case=%s", get_string(file.metadata, "case"));
    for (const stored_tensor *tensor = file.tensors; file.is_npz && tensor < file.tensors + file.count; tensor++) {
        text_printf(&all, ";%s %" PRId64, tensor->name, tensor->elements);
        if (tensor->unreadable)
            continue;
        char *bytes = must_allocate((size_t)tensor->bytes, 1);
        REQUIRE(tensor_file_read(&file, tensor, bytes, &error));
        text_add_bytes(&all, bytes, (size_t)tensor->bytes);
        free(bytes);
    }
    tensor_file_close(&file);
    return all;
}

void fuzz(const char *input, size_t size) {
    bool is_raw = starts_with(input, "PK");
    if (is_raw)
        put_file("w.npz", input, size);
    else
        put_archive("w.npz", input, false);
    text stored = contents_of("w.npz");
    if (!is_raw) {
        put_archive("w.npz", input, true);
        text deflated = contents_of("w.npz");
        REQUIRE(stored.length == deflated.length &&
                memcmp(text_chars(&stored), text_chars(&deflated), stored.length) == 0);
        text_free(&deflated);
    }
    text_free(&stored);
}
