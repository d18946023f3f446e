/* Loading a small checkpoint, changing it, and asking `accuracy` about it. */
#ifndef CHECKPOINTS_H
#define CHECKPOINTS_H

#include "files/tensor_file.h"
#include "support.h"

#define CHECKPOINTS FIXTURES "/checkpoints/"
#define ACCURACY "quantcheck accuracy --out out "
#define ORIGINAL " --original '" CHECKPOINTS "original.safetensors'"

typedef struct checkpoint {
    named_tensor tensors[5];
    size_t count;
    double sqnr; /* by the decoder of the tool that wrote it */
} checkpoint;

static inline checkpoint load_file(const char *path) {
    tensor_file file;
    qc_error error;
    EXPECT(tensor_file_open(path, &file, &error), "%s", error.message);
    checkpoint loaded = {.count = file.count, .sqnr = strtod(get_string(file.metadata, "layer.weight"), NULL)};
    for (size_t i = 0; i < file.count; i++) {
        const stored_tensor *stored = &file.tensors[i];
        void *data = scratch((size_t)stored->bytes);
        EXPECT(tensor_file_read(&file, stored, data, &error), "%s", error.message);
        loaded.tensors[i] =
            (named_tensor){printed("%s", stored->name), stored->dtype, stored_shape(stored), data, stored->bytes};
    }
    tensor_file_close(&file);
    return loaded;
}

static inline checkpoint load(const char *name) {
    return load_file(printed(CHECKPOINTS "%s.safetensors", name));
}

static inline void save(const char *path, const checkpoint *what) {
    qc_error error;
    EXPECT(write_safetensors(path, NULL, what->tensors, what->count, &error), "%s", error.message);
}

static inline named_tensor *ending_in(checkpoint *in, const char *ending) {
    size_t i = 0;
    while (i < in->count && !ends_with(in->tensors[i].name, ending))
        i++;
    EXPECT(i < in->count, "no tensor ends in %s", ending);
    return &in->tensors[i];
}

static inline void drop(checkpoint *from, named_tensor *tensor) {
    *tensor = from->tensors[--from->count];
}

static inline void expect_fault(const checkpoint *broken, const char *words) {
    save("broken.safetensors", broken);
    outcome ran = expect_exit(1, ACCURACY "broken.safetensors" ORIGINAL);
    expect_text(ran.out, words);
    expect_last_line(ran, "0 passed, 1 failed, 0 skipped");
    expect_text(read_file("out/index.html").bytes, words);
}

#endif
