/* What the libFuzzer targets share. Each fuzz_NAME.c gives its input to one reader, and what that accepts to the
 * code that relies on it. scripts/fuzz builds and runs them. */
#ifndef FUZZING_H
#define FUZZING_H

#include "base/text.h"
#include "system/json.h"

/* Each target defines this. The input has a NUL after it, and the current folder is the target's own. */
void fuzz(const char *input, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fail_requirement(#condition, __FILE__, __LINE__))
_Noreturn void fail_requirement(const char *condition, const char *file, int line_number);

/* A refusal is one line that starts with the file's name. */
void require_refusal(const qc_error *error, const char *path);

void put_file(const char *path, const void *bytes, size_t size);

/* An input that starts with '{' is a header, a newline and data that repeat, so that a change to the header need
 * not mend its length, its offsets or the file's size. Any other input is the file itself. */
void put_tensor_file(const char *path, const char *input, size_t size);

#endif
