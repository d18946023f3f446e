#include "system/reading.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#define BOM "\xEF\xBB\xBF"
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

typedef struct splitter {
    line_handler handle;
    void *context;
    bool names_lines;
    text pending;
    int64_t finished; /* lines */
    bool after_return;
} splitter;

/* Files that were joined have a BOM inside. */
static char *trim(char *chars) {
    chars += starts_with(chars, BOM) ? strlen(BOM) : 0;
    while (isspace((unsigned char)*chars))
        chars++;
    for (size_t end = strlen(chars); end > 0 && isspace((unsigned char)chars[end - 1]);)
        chars[--end] = '\0';
    return chars;
}

static bool finish_line(splitter *s, bool is_cut, qc_error *error) {
    const char *chars = s->pending.length ? trim(s->pending.chars) : "";
    line next = {chars, strlen(chars), is_cut};
    s->finished++;
    s->pending.length = 0;
    return !*chars || *chars == '#' || s->handle(&next, s->context, error) ||
           (s->names_lines && FAIL_WITHIN(error, "line %" PRId64, s->finished));
}

static bool split_piece(const char *piece, void *context, qc_error *error) {
    splitter *s = context;
    while (*piece) {
        size_t length = strcspn(piece, "\r\n");
        bool ends_crlf = s->after_return && *piece == '\n';
        s->after_return = piece[length] == '\r';
        text_add_bytes(&s->pending, piece, length);
        if (s->pending.length > MAX_LINE_BYTES)
            return FAIL(error, "line %" PRId64 " is longer than %d MB", s->finished + 1, MAX_LINE_BYTES >> 20);
        if (piece[length] && !ends_crlf && !finish_line(s, false, error))
            return false;
        piece += length + (piece[length] != '\0');
    }
    return true;
}

bool read_lines(const char *path, int64_t most_bytes, line_handler handle, void *context, qc_error *error) {
    splitter s = {handle, context, true};
    bool read = read_pieces(path, most_bytes, split_piece, &s, error) &&
                (finish_line(&s, true, error) || FAIL_WITHIN(error, "%s", path));
    text_free(&s.pending);
    return read;
}

bool split_lines(const char *path, const char *contents, line_handler handle, void *context, qc_error *error) {
    splitter s = {handle, context, path != NULL};
    bool read = split_piece(contents, &s, error) && finish_line(&s, true, error);
    text_free(&s.pending);
    return read || (path && FAIL_WITHIN(error, "%s", path));
}
