#include "system/reading.h"

#include <errno.h>
#include <stdio.h>

#define PIECE_BYTES (1 << 16)

typedef bool (*piece_handler)(const char *piece, void *context, qc_error *error);

static bool read_pieces(const char *path, int64_t most_bytes, piece_handler handle, void *context,
                        qc_error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL(error, "%s: %s", path, strerror(errno));
    char piece[PIECE_BYTES + 1];
    bool read = true;
    for (size_t count, total = 0; read && (count = fread(piece, 1, PIECE_BYTES, stream)) > 0; total += count) {
        piece[count] = '\0';
        if (strlen(piece) < count)
            read = FAIL(error, "this is not UTF-8 text (it may be UTF-16, or binary)");
        else if ((int64_t)(total + count) > most_bytes)
            read = FAIL(error, "the file is larger than the limit of %" PRId64 " MB", most_bytes >> 20);
        else
            read = handle(piece + (total == 0 && starts_with(piece, BOM) ? strlen(BOM) : 0), context, error);
    }
    if (read && ferror(stream))
        read = FAIL(error, "%s", strerror(errno));
    fclose(stream);
    return read || FAIL_WITHIN(error, "%s", path);
}

static bool keep_piece(const char *piece, void *context, qc_error *error) {
    text *contents = context;
    text_add(contents, piece);
    return fits_in_memory("reading it", 4 * (double)contents->length, error);
}

bool read_text_file(const char *path, int64_t most_bytes, text *contents, qc_error *error) {
    bool read = read_pieces(path, most_bytes, keep_piece, contents, error);
    if (!read)
        text_free(contents);
    return read;
}

static bool split_next(const char *piece, void *context, qc_error *error) {
    return split_piece(context, piece, error);
}

bool read_lines(const char *path, int64_t most_bytes, line_handler handle, void *context, qc_error *error) {
    splitter s = {handle, context, true};
    bool read = read_pieces(path, most_bytes, split_next, &s, error) &&
                (finish_line(&s, true, error) || FAIL_WITHIN(error, "%s", path));
    text_free(&s.pending);
    return read;
}
