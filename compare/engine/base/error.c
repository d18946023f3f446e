/* Messages. Each is one line, and a long one loses its middle, since the cause comes last. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/base.h"

#define DRAFT_BYTES (2 * PATH_MAX)
#define KEPT_START 300

static void store(qc_error *error, char *draft) {
    size_t length = strlen(draft);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)draft[i] < ' ')
            draft[i] = ' ';
    if (length < sizeof error->message) {
        memcpy(error->message, draft, length + 1);
        return;
    }
    const char *end = draft + length - (sizeof error->message - KEPT_START - sizeof "...");
    snprintf(error->message, sizeof error->message, "%.*s...%s", KEPT_START, draft, end);
}

void set_error(qc_error *error, const char *format, ...) {
    char draft[DRAFT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft, sizeof draft, format, arguments);
    va_end(arguments);
    store(error, draft);
}

void add_context(qc_error *error, const char *format, ...) {
    char context[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    set_error(error, "%s: %s", context, error->message);
}
