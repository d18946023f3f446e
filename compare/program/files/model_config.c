/* What a Hugging Face model's config.json says of its quantization. It is a hint, so a bad one is passed over. */
#include "files/model.h"
#include "system/paths.h"
#include "system/reading.h"

#define MAX_CONFIG_BYTES (16 << 20)
#define LARGEST_SIDE 1024

static bool take_block(int64_t rows, int64_t cols, int64_t block[2]) {
    bool valid = rows > 0 && cols > 0 && rows <= LARGEST_SIDE && cols <= LARGEST_SIDE;
    block[0] = valid ? rows : 0;
    block[1] = valid ? cols : 0;
    return valid;
}

static bool take_pair(const json_t *pair, int64_t block[2]) {
    return take_block(json_integer_value(json_array_get(pair, 0)), json_integer_value(json_array_get(pair, 1)),
                      block);
}

/* Transformers' own key, then those of compressed-tensors. */
static void find_block(const json_t *quantization, int64_t block[2]) {
    if (take_pair(json_object_get(quantization, "weight_block_size"), block))
        return;
    const char *name;
    json_t *group;
    json_object_foreach(json_object_get(quantization, "config_groups"), name, group) {
        const json_t *weights = json_object_get(group, "weights");
        if (take_pair(json_object_get(weights, "block_structure"), block) ||
            take_block(1, get_integer(weights, "group_size"), block))
            return;
    }
}

void read_stated_block(const char *path, int64_t block[2]) {
    char *folder = folder_of(path);
    char *config_path = join_path(folder, "config.json");
    text contents = {0};
    json_t *config = read_text_file(config_path, MAX_CONFIG_BYTES, &contents, &(qc_error){0})
                         ? parse_json_object(text_chars(&contents), contents.length, &(qc_error){0})
                         : NULL;
    find_block(json_object_get(config, "quantization_config"), block);
    json_decref(config);
    text_free(&contents);
    free(config_path);
    free(folder);
}
