#include "system/output.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK_WITHIN 512

bool has_our_mark(FILE *existing) {
    char start[MARK_WITHIN + 1] = "";
    return fread(start, 1, MARK_WITHIN, existing) > 0 && strstr(start, OWNER_MARK) != NULL;
}

bool is_our_file(const char *path, ownership is_ours) {
    struct stat status;
    FILE *stream = lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!stream)
        return false;
    bool ours = is_ours(stream);
    fclose(stream);
    return ours;
}

bool may_replace(const char *path, ownership is_ours, qc_error *error) {
    struct stat status;
    if (lstat(path, &status) != 0 || is_our_file(path, is_ours))
        return true;
    return FAIL(error, "%s exists, and %s; move it, or choose another --out", path,
                S_ISLNK(status.st_mode)   ? "is a link"
                : S_ISDIR(status.st_mode) ? "is a folder"
                                          : "quantcheck did not write it as this output, or it has been edited");
}

bool output_open(output_file *file, const char *path, ownership is_ours, qc_error *error) {
    if (!may_replace(path, is_ours, error))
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

bool write_text_file(const char *path, ownership is_ours, const text *contents, qc_error *error) {
    output_file file;
    if (!output_open(&file, path, is_ours, error))
        return false;
    fwrite(text_chars(contents), 1, contents->length, file.stream);
    return output_finish(&file, error);
}
