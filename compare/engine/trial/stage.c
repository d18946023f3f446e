#include "trial/stage.h"

#include "base/scope.h"

#define GUARD INT64_C(4096)
#define BULKY_FROM (INT64_C(1) << 20)
#define VERIFIED_PIECE (INT64_C(32) << 20)

/* 0xFF is a NaN and 0x7B is huge in every float type, so an amax shows one or the other. */
const poison poisons[2] = {{0xA5, 0xFF, 0x00}, {0x5A, 0x7B, 0xFF}};

/* An operand with its guards, as the host holds it. Where rows lie far apart, only a guard on each side of each row
 * is kept, and each row travels alone. A large operand without gaps keeps only its guards: a fresh copy of it would
 * cost more in page faults than all the rest of its case. */
typedef struct image {
    uint8_t *bytes;
    int64_t size, lead, rows, row_bytes, stride;
    uint8_t *remote;
    int64_t remote_stride;
    int64_t left_out; /* the bytes between the guards that `bytes` does not hold */
} image;

static image describe_image(const stage *staged, size_t index) {
    const operand *item = &staged->set.items[index];
    image im = {.lead = staged->lead[index],
                .rows = item->tensor.rows,
                .row_bytes = qc_row_bytes(item->format, item->tensor.cols),
                .remote = staged->memory[index],
                .remote_stride = item->tensor.stride};
    im.stride = min_i64(im.remote_stride, im.lead + im.row_bytes + GUARD);
    im.size = im.lead + (im.rows ? (im.rows - 1) * im.stride + im.row_bytes : 0) + GUARD;
    if (im.remote_stride == im.row_bytes && im.rows * im.row_bytes >= BULKY_FROM)
        im.left_out = im.rows * im.row_bytes;
    return im;
}

qc_status stage_open(stage *staged, const backend *on, const test_case *c, const operands *shapes,
                     qc_error *error) {
    *staged = (stage){on, *shapes};
    for (size_t i = 0; i < shapes->count; i++) {
        operand *item = &staged->set.items[i];
        item->tensor.stride = staged_stride(c, item);
        staged->lead[i] = GUARD + (item->is_data ? qc_row_bytes(item->format, c->offset) : 0);
        image im = describe_image(staged, i);
        int64_t span = im.size + max_i64(im.rows - 1, 0) * (im.remote_stride - im.stride);
        qc_status status = on->api.allocate(on->state, (size_t)span, &staged->memory[i], error);
        if (status != QC_OK) {
            staged->memory[i] = NULL;
            return status;
        }
        note_backend_memory(on->api.release, on->state, staged->memory[i]);
        item->tensor.data = (char *)staged->memory[i] + staged->lead[i];
    }
    for (size_t i = 0; i < shapes->count; i++)
        if (shapes->items[i].overwritten) {
            staged->initial_output = shapes->items[i].tensor.data;
            staged->set.items[i].tensor = main_output(&staged->set)->tensor;
        }
    return QC_OK;
}

void stage_close(stage *staged) {
    for (size_t i = 0; i < staged->set.count; i++)
        if (staged->memory[i]) {
            forget_backend_memory(staged->memory[i]);
            staged->on->api.release(staged->on->state, staged->memory[i]);
        }
    staged->set.count = 0;
}

static qc_status move_bytes(const backend *on, uint8_t *here, uint8_t *there, int64_t bytes, bool upward,
                            qc_error *error) {
    return upward ? on->api.upload(on->state, there, here, (size_t)bytes, error)
                  : on->api.download(on->state, here, there, (size_t)bytes, error);
}

static qc_status transfer(const backend *on, const image *im, bool upward, qc_error *error) {
    if (im->left_out) {
        qc_status status = move_bytes(on, im->bytes, im->remote, im->lead, upward, error);
        return status != QC_OK
                   ? status
                   : move_bytes(on, im->bytes + im->lead, im->remote + im->size - GUARD, GUARD, upward, error);
    }
    int64_t pieces = im->stride == im->remote_stride ? 1 : max_i64(im->rows, 1);
    int64_t bytes = pieces == 1 ? im->size : im->stride;
    qc_status status = QC_OK;
    for (int64_t i = 0; i < pieces && status == QC_OK; i++)
        status =
            move_bytes(on, im->bytes + i * im->stride, im->remote + i * im->remote_stride, bytes, upward, error);
    return status;
}

static void copy_rows(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, const image *im) {
    if (to_stride == from_stride) {
        parallel_copy(to, from, im->rows * im->row_bytes);
        return;
    }
#pragma omp parallel for if (im->size > PARALLEL_FROM)
    for (int64_t row = 0; row < im->rows; row++)
        memcpy(to + row * to_stride, from + row * from_stride, (size_t)im->row_bytes);
}

/* `rows` is NULL for an image of nothing but filler. */
static qc_status upload_image(const stage *staged, size_t index, const void *rows, uint8_t filler,
                              qc_error *error) {
    const backend *on = staged->on;
    image im = describe_image(staged, index);
    if (!rows && on->api.fill && im.stride == im.remote_stride)
        return on->api.fill(on->state, im.remote, filler, (size_t)im.size, error);
    if (!rows)
        im.left_out = 0;
    if (!(im.bytes = allocate_data(im.size - im.left_out, error)))
        return QC_UNSUPPORTED;
    parallel_fill(im.bytes, filler, im.size - im.left_out);
    if (rows && !im.left_out)
        copy_rows(im.bytes + im.lead, im.stride, rows, im.row_bytes, &im);
    qc_status status = transfer(on, &im, true, error);
    if (status == QC_OK && im.left_out)
        status = on->api.upload(on->state, im.remote + im.lead, rows, (size_t)im.left_out, error);
    free(im.bytes);
    return status;
}

qc_status stage_upload_inputs(const stage *staged, const operands *host, poison with, qc_error *error) {
    qc_status status = QC_OK;
    for (size_t i = 0; i < host->count && status == QC_OK; i++)
        if (!host->items[i].is_output && !host->items[i].overwritten)
            status = upload_image(staged, i, host->items[i].tensor.data, with.around_input, error);
    return status;
}

qc_status stage_poison_outputs(const stage *staged, poison with, qc_error *error) {
    qc_status status = QC_OK;
    for (size_t i = 0; i < staged->set.count && status == QC_OK; i++)
        if (staged->set.items[i].is_output)
            status = upload_image(staged, i, staged->initial_output, with.output, error);
    return status;
}

/* The distance to the first byte that is not `filler`, or -1. */
static int64_t find_change(const uint8_t *bytes, int64_t count, uint8_t filler) {
    if (count == 0 || (bytes[0] == filler && memcmp(bytes, bytes + 1, (size_t)count - 1) == 0))
        return -1;
    int64_t at = 0;
    while (bytes[at] == filler)
        at++;
    return at;
}

static void inspect_guards(const image *im, const char *name, uint8_t filler, text *damage) {
    int64_t at = find_change(im->bytes, im->lead, filler);
    if (at >= 0 && damage->length == 0)
        text_printf(damage, "the guard before %s was written, %" PRId64 " bytes before its start", name,
                    im->lead - at);
    for (int64_t row = im->stride == im->row_bytes ? max_i64(im->rows - 1, 0) : 0; row < max_i64(im->rows, 1);
         row++) {
        int64_t end = im->lead + (im->rows ? row * im->stride + im->row_bytes : 0);
        bool last = row + 1 >= im->rows;
        at = find_change(im->bytes + end - im->left_out, last ? GUARD : im->stride - im->row_bytes, filler);
        if (at >= 0 && damage->length == 0)
            text_printf(damage, "the %s row %" PRId64 " of %s was written, from its byte %" PRId64,
                        last ? "guard after the last" : "gap after", row, name, at);
    }
}

static bool rows_match(const image *im, const uint8_t *rows) {
    if (im->stride == im->row_bytes)
        return parallel_equal(im->bytes + im->lead, rows, im->rows * im->row_bytes);
    for (int64_t row = 0; row < im->rows; row++)
        if (memcmp(im->bytes + im->lead + row * im->stride, rows + row * im->row_bytes, (size_t)im->row_bytes) != 0)
            return false;
    return true;
}

static qc_status read_output(const backend *on, const image *im, uint8_t *rows, qc_error *error) {
    if (!im->left_out) {
        copy_rows(rows, im->row_bytes, im->bytes + im->lead, im->stride, im);
        return QC_OK;
    }
    /* Every thread helps to fault the pages in, which a download would do on one. */
    parallel_fill(rows, im->bytes[0], im->left_out);
    return move_bytes(on, rows, im->remote + im->lead, im->left_out, false, error);
}

static qc_status verify_input(const backend *on, const image *im, const operand *item, text *damage,
                              qc_error *error) {
    const uint8_t *rows = item->tensor.data;
    bool intact = im->left_out || rows_match(im, rows);
    uint8_t *piece = allocate_data(min_i64(im->left_out, VERIFIED_PIECE), error);
    qc_status status = piece ? QC_OK : QC_UNSUPPORTED;
    for (int64_t at = 0; at < im->left_out && status == QC_OK && intact; at += VERIFIED_PIECE) {
        int64_t bytes = min_i64(im->left_out - at, VERIFIED_PIECE);
        status = move_bytes(on, piece, im->remote + im->lead + at, bytes, false, error);
        intact = status != QC_OK || parallel_equal(piece, rows + at, bytes);
    }
    free(piece);
    if (!intact && damage->length == 0)
        text_printf(damage, "the input %s was changed", item->name);
    return status;
}

static qc_status inspect_side(const stage *staged, const operands *host, bool outputs, uint8_t filler, text *damage,
                              qc_error *error) {
    qc_status status = QC_OK;
    for (size_t i = 0; i < host->count && status == QC_OK; i++) {
        const operand *item = &host->items[i];
        image im = describe_image(staged, i);
        if (item->is_output != outputs || item->overwritten)
            continue;
        status = (im.bytes = allocate_data(im.size - im.left_out, error)) ? transfer(staged->on, &im, false, error)
                                                                          : QC_UNSUPPORTED;
        if (status == QC_OK) {
            inspect_guards(&im, item->name, filler, damage);
            status = outputs ? read_output(staged->on, &im, item->tensor.data, error)
                             : verify_input(staged->on, &im, item, damage, error);
        }
        free(im.bytes);
    }
    return status;
}

qc_status stage_download_outputs(const stage *staged, const operands *host, poison with, text *damage,
                                 qc_error *error) {
    return inspect_side(staged, host, true, with.output, damage, error);
}

qc_status stage_verify_inputs(const stage *staged, const operands *host, poison with, text *damage,
                              qc_error *error) {
    return inspect_side(staged, host, false, with.around_input, damage, error);
}

qc_status stage_fetch_outputs(const stage *staged, const operands *host, poison next, qc_error *error) {
    const backend *on = staged->on;
    qc_status status = QC_OK;
    for (size_t i = 0; i < host->count && status == QC_OK; i++) {
        if (!host->items[i].is_output)
            continue;
        void *remote = staged->set.items[i].tensor.data;
        size_t bytes = (size_t)operand_bytes(&host->items[i]);
        status = on->api.download(on->state, host->items[i].tensor.data, remote, bytes, error);
        if (status == QC_OK)
            status = on->api.fill ? on->api.fill(on->state, remote, next.output, bytes, error)
                                  : upload_image(staged, i, NULL, next.output, error);
    }
    return status;
}
