/* A sharded model's index. */
#include "files/model.h"
#include "fuzzing.h"

void fuzz(const char *input, size_t size) {
    /* A shard's name could lead out of this folder. */
    if (strchr(input, '/') || strcasestr(input, "\\u002f"))
        return;
    const char *shard = "{\"w\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,8]}}\n01234567";
    put_tensor_file("a.safetensors", shard, strlen(shard));
    put_tensor_file("b.safetensors", shard, strlen(shard));
    const char *path = "model.safetensors.index.json";
    put_file(path, input, size);
    model m = {0};
    qc_error error;
    json_t *header = json_object();
    if (model_open(&m, &path, 1, &error))
        REQUIRE(m.count > 0 && model_stamp(&m, header, &error));
    else
        require_refusal(&error, path);
    json_decref(header);
    model_free(&m);
}
