#include "worker/plugin_digest.h"

#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "system/paths.h"
#include "system/reading.h"

/* A vendor's library can take gigabytes. Its start holds the linker's own hash of the rest. */
#define MOST_LIBRARY_BYTES (64 << 20)

static uint64_t digest_file(const char *path, int64_t most_bytes) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return 0;
    uint64_t digest = 0;
    char piece[1 << 16];
    for (size_t count = sizeof piece; most_bytes > 0 && count == sizeof piece; most_bytes -= (int64_t)count) {
        count = fread(piece, 1, sizeof piece, file);
        digest = XXH64(piece, count, digest);
    }
    fclose(file);
    return digest;
}

/* A line reads "addresses r-xp offset device inode path". */
static bool take_mapping(const line *next, void *files, qc_error *error) {
    (void)error;
    const char *path = strchr(next->chars, '/');
    if (path && strstr(next->chars, " r-xp "))
        strings_intern(files, path);
    return true;
}

static void add_code_files(int64_t process, strings *files) {
    char *maps = format_string("/proc/%" PRId64 "/maps", process);
    read_lines(maps, INT64_MAX, take_mapping, files, &(qc_error){0});
    free(maps);
}

/* These may differ among the machines of one sharded run. */
static bool belongs_to_the_system(const char *path) {
    return starts_with(path, "/lib") || starts_with(path, "/usr/lib") || starts_with(path, "/dev/") ||
           starts_with(base_name(path), "libcuda.so") || starts_with(base_name(path), "libnvidia-");
}

char *plugin_digest(const char *path, int64_t worker) {
    strings files = {0};
    char *resolved = realpath(path, NULL);
    strings_add(&files, resolved ? resolved : path);
    add_code_files(getpid(), &files);
    size_t first_library = files.count;
    add_code_files(worker, &files);
    uint64_t digest = digest_file(path, INT64_MAX);
    for (size_t i = first_library; i < files.count; i++)
        if (!belongs_to_the_system(files.items[i]))
            digest += digest_file(files.items[i], MOST_LIBRARY_BYTES);
    strings_free(&files);
    free(resolved);
    return format_string("%016" PRIx64, digest);
}
