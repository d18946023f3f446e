#include "base/lines.h"

#include <ctype.h>

/* Files that were joined have a BOM inside. */
static char *trim(char *chars) {
    chars += starts_with(chars, BOM) ? strlen(BOM) : 0;
    while (isspace((unsigned char)*chars))
        chars++;
    for (size_t end = strlen(chars); end > 0 && isspace((unsigned char)chars[end - 1]);)
        chars[--end] = '\0';
    return chars;
}

bool finish_line(splitter *s, bool is_cut, qc_error *error) {
    const char *chars = s->pending.length ? trim(s->pending.chars) : "";
    line next = {chars, strlen(chars), is_cut};
    s->finished++;
    s->pending.length = 0;
    return !*chars || *chars == '#' || s->handle(&next, s->context, error) ||
           (s->names_lines && FAIL_WITHIN(error, "line %" PRId64, s->finished));
}

bool split_piece(splitter *s, const char *piece, qc_error *error) {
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

bool split_lines(const char *path, const char *contents, line_handler handle, void *context, qc_error *error) {
    splitter s = {handle, context, path != NULL};
    bool read = split_piece(&s, contents, error) && finish_line(&s, true, error);
    text_free(&s.pending);
    return read || (path && FAIL_WITHIN(error, "%s", path));
}

char *with_plain_lines(const char *contents) {
    text plain = {0};
    for (const char *at = contents; *at;) {
        at += starts_with(at, BOM) ? strlen(BOM) : 0;
        size_t length = strcspn(at, "\r\n");
        text_add_bytes(&plain, at, length);
        at += length;
        text_add(&plain, *at ? "\n" : "");
        at += starts_with(at, "\r\n") ? 2 : *at != '\0';
    }
    return text_release(&plain);
}
