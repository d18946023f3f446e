#include "system/paths.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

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
        if (ends_with_any_case(name, *suffixes))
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

bool in_one_folder(const char *a, const char *b) {
    size_t length = (size_t)(base_name(a) - a);
    return length == (size_t)(base_name(b) - b) && strncmp(a, b, length) == 0;
}
