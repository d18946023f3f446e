/* Enough of zip for NumPy's archives: members that are stored or deflated, of any size. */
#ifndef ZIP_H
#define ZIP_H

#include "files/tensor_file.h"

typedef struct zip_member {
    const char *name;
    int64_t offset, stored_bytes, bytes;
    uint32_t checksum;
    bool is_deflated;
} zip_member;

typedef bool (*member_handler)(const zip_member *member, void *context, qc_error *error);

/* Hands over each member, in the order of the archive's directory. */
bool walk_zip(const tensor_file *archive, member_handler handle, void *context, qc_error *error);

/* Appends the member's contents to an open file, and checks their length and checksum. */
bool extract_member(const tensor_file *archive, const zip_member *member, int to, qc_error *error);

#endif
