/* Users put their own outputs into exported files and keep the metadata, mark and all. So the mark comes with a
 * digest of the data, and a file is ours only while the two agree. */
#include <xxhash.h>

#include "files/tensor_file.h"
#include "system/output.h"

#define OPENING "{\"__metadata__\":{\"generator\":\"" OWNER_MARK "\",\"digest\":\""
#define DIGEST_DIGITS 16

static uint64_t digest_of(const named_tensor *tensors, size_t count) {
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    for (size_t i = 0; i < count; i++)
        XXH64_update(&state, tensors[i].data, (size_t)tensors[i].bytes);
    return XXH64_digest(&state);
}

bool is_our_safetensors(FILE *existing) {
    uint64_t length;
    char start[sizeof OPENING + DIGEST_DIGITS] = "";
    if (fread(&length, sizeof length, 1, existing) != 1 || fread(start, sizeof start - 1, 1, existing) != 1 ||
        !starts_with(start, OPENING) || fseeko(existing, (off_t)(sizeof length + length), SEEK_SET) != 0)
        return false;
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    char piece[1 << 16];
    for (size_t count; (count = fread(piece, 1, sizeof piece, existing)) > 0;)
        XXH64_update(&state, piece, count);
    return XXH64_digest(&state) == strtoull(start + strlen(OPENING), NULL, 16);
}

static text make_header(const json_t *metadata, const named_tensor *tensors, size_t count) {
    json_t *header = json_object();
    put_string(member_object(header, "__metadata__"), "generator", OWNER_MARK);
    json_object_set_new(member_object(header, "__metadata__"), "digest",
                        json_sprintf("%016" PRIx64, digest_of(tensors, count)));
    json_object_update(member_object(header, "__metadata__"), (json_t *)metadata);
    int64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        json_t *entry = member_object(header, tensors[i].name);
        put_string(entry, "dtype", tensors[i].dtype);
        json_t *shape = member_array(entry, "shape");
        for (int d = 0; d < tensors[i].shape.rank; d++)
            json_array_append_new(shape, json_integer(tensors[i].shape.dims[d]));
        json_array_append_new(member_array(entry, "data_offsets"), json_integer(offset));
        json_array_append_new(member_array(entry, "data_offsets"), json_integer(offset += tensors[i].bytes));
    }
    char *line = json_line(header);
    text padded = {0};
    text_add_bytes(&padded, line, strlen(line) - 1);
    while (padded.length % 8)
        text_add(&padded, " ");
    free(line);
    json_decref(header);
    return padded;
}

bool write_safetensors(const char *path, const json_t *metadata, const named_tensor *tensors, size_t count,
                       qc_error *error) {
    output_file file;
    if (!output_open(&file, path, is_our_safetensors, error))
        return false;
    text header = make_header(metadata, tensors, count);
    uint64_t length = header.length;
    fwrite(&length, sizeof length, 1, file.stream);
    fwrite(header.chars, 1, header.length, file.stream);
    text_free(&header);
    for (size_t i = 0; i < count; i++)
        fwrite(tensors[i].data, 1, (size_t)tensors[i].bytes, file.stream);
    return output_finish(&file, error);
}
