#include "files/zip.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

#define END_BYTES 22
#define LOCATOR_BYTES 20
#define LONG_END_BYTES 56
#define ENTRY_BYTES 46
#define LOCAL_HEADER_BYTES 30
#define LONGEST_FIELD UINT16_MAX
#define PIECE_BYTES (1 << 16)

#define DAMAGED "this zip archive is truncated or damaged"

/* A little-endian field. One that no file could reach comes out negative. */
static int64_t field(const uint8_t *record, size_t at, size_t bytes) {
    int64_t value = 0;
    memcpy(&value, record + at, bytes);
    return value;
}

static bool read_record(const tensor_file *archive, int64_t offset, const char *signature, uint8_t *to,
                        int64_t bytes) {
    return offset >= 0 && offset <= archive->size - bytes && read_at(archive, offset, bytes, to, &(qc_error){0}) &&
           memcmp(to, signature, 4) == 0;
}

/* The record that says where it is ends the file, but for a comment. A large archive has a longer one before it. */
static bool find_directory(const tensor_file *archive, int64_t *start, int64_t *count) {
    uint8_t record[LONG_END_BYTES];
    int64_t end = archive->size - END_BYTES;
    for (; !read_record(archive, end, "PK\5\6", record, END_BYTES); end--)
        if (end <= max_i64(archive->size - END_BYTES - LONGEST_FIELD, 0))
            return false;
    *count = field(record, 10, 2);
    *start = field(record, 16, 4);
    if (!read_record(archive, end - LOCATOR_BYTES, "PK\6\7", record, LOCATOR_BYTES))
        return true;
    if (!read_record(archive, field(record, 8, 8), "PK\6\6", record, LONG_END_BYTES))
        return false;
    *count = field(record, 32, 8);
    *start = field(record, 48, 8);
    return true;
}

/* A figure of all ones stands for the next 8 bytes of the extra field with the tag 1. */
static void widen_figures(const uint8_t *extra, size_t bytes, zip_member *member) {
    int64_t *figures[] = {&member->bytes, &member->stored_bytes, &member->offset};
    for (size_t at = 0; at + 4 <= bytes; at += 4 + (size_t)field(extra, at + 2, 2)) {
        size_t next = at + 4;
        for (size_t i = 0; field(extra, at, 2) == 1 && i < COUNT_OF(figures) && next + 8 <= bytes; i++)
            if (*figures[i] == UINT32_MAX) {
                *figures[i] = field(extra, next, 8);
                next += 8;
            }
    }
}

static bool locate_data(const tensor_file *archive, zip_member *member) {
    uint8_t header[LOCAL_HEADER_BYTES];
    if (!read_record(archive, member->offset, "PK\3\4", header, sizeof header))
        return false;
    member->offset += LOCAL_HEADER_BYTES + field(header, 26, 2) + field(header, 28, 2);
    return member->bytes >= 0 && member->stored_bytes >= 0 &&
           member->stored_bytes <= archive->size - member->offset &&
           (member->is_deflated || member->bytes == member->stored_bytes);
}

static bool take_entry(const tensor_file *archive, int64_t *at, member_handler handle, void *context,
                       qc_error *error) {
    uint8_t entry[ENTRY_BYTES];
    if (!read_record(archive, *at, "PK\1\2", entry, sizeof entry))
        return FAIL(error, DAMAGED);
    int64_t method = field(entry, 10, 2);
    if ((field(entry, 8, 2) & 1) || (method != 0 && method != Z_DEFLATED))
        return FAIL(error, "this zip archive is encrypted, or compressed by a method that NumPy does not use");
    int64_t name_bytes = field(entry, 28, 2);
    int64_t extra_bytes = field(entry, 30, 2);
    uint8_t *rest = must_allocate((size_t)(name_bytes + extra_bytes + 1), 1);
    zip_member member = {(const char *)rest,  field(entry, 42, 4),           field(entry, 20, 4),
                         field(entry, 24, 4), (uint32_t)field(entry, 16, 4), method != 0};
    bool taken = read_at(archive, *at + ENTRY_BYTES, name_bytes + extra_bytes, rest, error);
    widen_figures(rest + name_bytes, (size_t)extra_bytes, &member);
    rest[name_bytes] = 0;
    taken = taken && (locate_data(archive, &member) || FAIL(error, DAMAGED)) && handle(&member, context, error);
    free(rest);
    *at += ENTRY_BYTES + name_bytes + extra_bytes + field(entry, 32, 2);
    return taken;
}

bool walk_zip(const tensor_file *archive, member_handler handle, void *context, qc_error *error) {
    int64_t at;
    int64_t count;
    if (!find_directory(archive, &at, &count))
        return FAIL(error, DAMAGED);
    for (int64_t i = 0; i < count; i++)
        if (!take_entry(archive, &at, handle, context, error))
            return false;
    return true;
}

typedef struct extraction {
    int to;
    int64_t left;
    uLong checksum;
} extraction;

static bool emit(extraction *e, const uint8_t *bytes, size_t count, qc_error *error) {
    e->left -= (int64_t)count;
    e->checksum = crc32(e->checksum, bytes, (uInt)count);
    if (e->left < 0)
        return FAIL(error, DAMAGED);
    return write(e->to, bytes, count) == (ssize_t)count ||
           FAIL(error, "there is no room to unpack it: %s", strerror(errno));
}

static bool inflate_piece(z_stream *stream, extraction *e, qc_error *error) {
    uint8_t piece[PIECE_BYTES];
    do {
        stream->next_out = piece;
        stream->avail_out = sizeof piece;
        int status = inflate(stream, Z_NO_FLUSH);
        stream->next_out = NULL;
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
            return FAIL(error, DAMAGED);
        if (!emit(e, piece, sizeof piece - stream->avail_out, error))
            return false;
    } while (stream->avail_out == 0);
    return true;
}

bool extract_member(const tensor_file *archive, const zip_member *member, int to, qc_error *error) {
    z_stream stream = {0};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return FAIL(error, "not enough memory to unpack it");
    extraction e = {to, member->bytes};
    uint8_t piece[PIECE_BYTES];
    bool sound = true;
    for (int64_t done = 0; sound && done < member->stored_bytes; done += PIECE_BYTES) {
        stream.next_in = piece;
        stream.avail_in = (uInt)min_i64(PIECE_BYTES, member->stored_bytes - done);
        sound = read_at(archive, member->offset + done, stream.avail_in, piece, error) &&
                (member->is_deflated ? inflate_piece(&stream, &e, error) : emit(&e, piece, stream.avail_in, error));
    }
    inflateEnd(&stream);
    return sound && ((e.left == 0 && e.checksum == member->checksum) || FAIL(error, DAMAGED));
}
