/* The `name=value` pairs after a heading in a definitions file, on any number of lines. */
#ifndef SECTION_FIELDS_H
#define SECTION_FIELDS_H

#include "base/text.h"

/* Starts as {name}. */
typedef struct section_field {
    const char *name;
    char *value; /* in lower case, with no comment; NULL if the section lacks it */
    int line;
} section_field;

/* `fields` ends with a NULL name. Free them whether or not this succeeds. Messages start with the line. */
bool read_section_fields(const char *body, int first_line, section_field *fields, qc_error *error);
void free_section_fields(section_field *fields);

#define FAIL_AT(error, line, ...) (set_error(error, __VA_ARGS__), FAIL_WITHIN(error, "line %d", line))

#endif
