#include "base/paths.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK_WITHIN 512
#define DEEPEST_FOLDER 16

char *join_path(const char *folder, const char *name) {
    return format_string("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *folder_of(const char *path) {
    int length = (int)(base_name(path) - path);
    return length ? format_string("%.*s", length, path) : must_copy(".");
}

char *program_path(void) {
    char path[PATH_MAX] = "";
    return must_copy(readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? path : "quantcheck");
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

bool make_folders(const char *path, qc_error *error) {
    if (!*path)
        return FAIL(error, "the folder's name is empty");
    char *partial = join_path(path, "");
    bool made = true;
    for (char *slash = strchr(partial + 1, '/'); made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && !is_folder(partial))
            made = FAIL(error, "%s: cannot make this folder: %s", partial, strerror(errno));
        *slash = '/';
    }
    free(partial);
    return made;
}

static bool has_suffix(const char *name, const char *const *suffixes) {
    for (; *suffixes; suffixes++)
        if (strlen(name) >= strlen(*suffixes) &&
            strcasecmp(name + strlen(name) - strlen(*suffixes), *suffixes) == 0)
            return true;
    return false;
}

static bool search_folder(const char *path, const char *const *suffixes, int depth, strings *found,
                          qc_error *error) {
    if (depth > DEEPEST_FOLDER)
        return FAIL(error, "%s: folders are nested too deeply, or links form a loop", path);
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL(error, "%s: %s", path, strerror(errno));
    strings entries = {0};
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (entry->d_name[0] != '.')
            strings_take(&entries, join_path(path, entry->d_name));
    closedir(folder);
    strings_sort(&entries);

    bool searched = true;
    for (size_t i = 0; searched && i < entries.count; i++)
        if (is_folder(entries.items[i]))
            searched = search_folder(entries.items[i], suffixes, depth + 1, found, error);
        else if (has_suffix(entries.items[i], suffixes))
            strings_add(found, entries.items[i]);
    strings_free(&entries);
    return searched;
}

bool find_files(const char *path, const char *const *suffixes, strings *found, qc_error *error) {
    if (access(path, R_OK) != 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (!is_folder(path)) {
        strings_add(found, path);
        return true;
    }
    size_t before = found->count;
    if (!search_folder(path, suffixes, 0, found, error))
        return false;
    return found->count > before || FAIL(error, "%s: this folder holds no %s file", path, suffixes[0]);
}

bool read_text_file(const char *path, int64_t limit, text *contents, qc_error *error) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return FAIL(error, "%s: %s", path, strerror(errno));
    char piece[1 << 16];
    bool read = true;
    for (size_t count; read && (count = fread(piece, 1, sizeof piece, stream)) > 0;) {
        text_add_bytes(contents, piece, count);
        if (memchr(piece, '\0', count))
            read = FAIL(error, "%s: this is not UTF-8 text (it may be UTF-16, or binary)", path);
        else if ((int64_t)contents->length > limit)
            read = FAIL(error, "%s: the file is larger than the limit of %" PRId64 " MB", path, limit >> 20);
    }
    if (read && ferror(stream))
        read = FAIL(error, "%s: %s", path, strerror(errno));
    fclose(stream);
    if (!read)
        text_free(contents);
    return read;
}

bool is_our_file(const char *path) {
    struct stat status;
    FILE *stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!stream)
        return false;
    char start[MARK_WITHIN];
    size_t count = fread(start, 1, sizeof start, stream);
    fclose(stream);
    return memmem(start, count, OWNER_MARK, strlen(OWNER_MARK)) != NULL;
}

bool may_replace(const char *path, qc_error *error) {
    return !path_exists(path) || is_our_file(path) ||
           FAIL(error, "%s exists, and quantcheck did not write it; move it, or choose another --out", path);
}

bool output_open(output_file *file, const char *path, qc_error *error) {
    if (!may_replace(path, error))
        return false;
    char *temporary = format_string("%s.%ld.partial", path, (long)getpid());
    FILE *stream = fopen(temporary, "wbxe");
    if (!stream) {
        set_error(error, "%s: cannot write it: %s", path, strerror(errno));
        free(temporary);
        return false;
    }
    *file = (output_file){stream, must_copy(path), temporary};
    return true;
}

bool output_finish(output_file *file, qc_error *error) {
    bool written = !ferror(file->stream);
    written = fclose(file->stream) == 0 && written && rename(file->temporary, file->path) == 0;
    if (!written) {
        set_error(error, "%s: cannot write it: %s", file->path, strerror(errno));
        unlink(file->temporary);
    }
    free(file->path);
    free(file->temporary);
    return written;
}

bool write_text_file(const char *path, const text *contents, qc_error *error) {
    output_file file;
    if (!output_open(&file, path, error))
        return false;
    fwrite(text_chars(contents), 1, contents->length, file.stream);
    return output_finish(&file, error);
}
