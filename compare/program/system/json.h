/* Short ways to read and write members of Jansson's objects. */
#ifndef JSON_HELPERS_H
#define JSON_HELPERS_H

#include <jansson.h>

#include "base/base.h"

/* Makes Jansson end the program when memory runs out, as must_allocate does. */
void json_use_checked_allocation(void);

/* About the bytes that this text takes once it is parsed. The work on it needs JSON_HEADROOM times as many. */
double json_footprint(const char *source, size_t length);
#define JSON_HEADROOM 1.5

/* For a user's file. NULL with a message for anything but an object that fits in memory and has no key twice. */
json_t *parse_json_object(const char *source, size_t length, qc_error *error);

/* A missing member reads as "" or 0. */
const char *get_string(const json_t *object, const char *key);
int64_t get_integer(const json_t *object, const char *key);
double get_number(const json_t *object, const char *key);

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *string_value(const char *value);
void put_string(json_t *object, const char *key, const char *value);
void put_integer(json_t *object, const char *key, int64_t value);

/* Adds one to the member, and returns its new count. */
int64_t count_member(json_t *object, const char *key);

/* The member with the largest count; of equals, the first. "" if there is none. */
const char *most_common(json_t *counts);

/* A path between processes, in hex, since it may be any bytes. The caller frees what it gets. */
void put_path(json_t *object, const char *key, const char *path);
char *get_path(const json_t *object, const char *key);

/* JSON has no Inf or NaN, so those are left out. */
void put_number(json_t *object, const char *key, double value);

/* The member, made empty if it is missing. */
json_t *member_array(json_t *object, const char *key);
json_t *member_object(json_t *object, const char *key);

/* One line, with its newline. The caller frees it. */
char *json_line(const json_t *value);

#endif
