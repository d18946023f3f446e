#include "api/entry.h"

#include "base/float_modes.h"
#include "base/scope.h"

/* The library is linked with --wrap=free, so that a call which runs out of memory knows what it still holds. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __real_free(void *memory);
void __wrap_free(void *memory);

void __wrap_free(void *memory) {
    forget_allocation(memory);
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* Every public function opens a scope, so this is out of reach. */
void end_without_memory(void) {
    __builtin_trap();
}

typedef struct service {
    request *r;
    request_handler handle;
    qc_error *error;
    bool succeeded;
} service;

static void run_handler(void *context) {
    service *s = context;
    request *r = s->r;
    const char *contents = r->options.definitions;
    r->options.definitions = NULL; /* a case keeps its options, and may outlive the text */
    s->succeeded = !contents || read_definitions("the definitions", contents, &r->known, s->error);
    char *whole = contents && s->succeeded && r->id ? with_definitions(&r->known, r->id) : NULL;
    r->id = whole ? whole : r->id;
    s->succeeded =
        s->succeeded && (!whole || check_same_definitions(&r->known, whole, s->error)) && s->handle(r, s->error);
    free(whole);
    free_definitions(&r->known);
}

static qc_status read_options(const qc_options *given, qc_options *options, qc_error *error) {
    if (!given)
        return QC_OK;
    if (given->size != sizeof *given) {
        set_error(error, "the options must start with their size");
        return QC_INVALID;
    }
    *options = *given;
    for (size_t i = 0; i < COUNT_OF(given->reserved); i++)
        if (given->reserved[i]) {
            set_error(error, "the options set a field that is newer than this library");
            return QC_UNSUPPORTED;
        }
    return QC_OK;
}

qc_status refuse_null(qc_error *error) {
    if (error)
        set_error(error, "an argument is NULL");
    return QC_INVALID;
}

qc_status serve(request *r, const qc_options *options, bool is_complete, request_handler handle, qc_error *error) {
    qc_error unread;
    service s = {r, handle, error ? error : &unread};
    qc_status status = read_options(options, &r->options, s.error);
    if (status != QC_OK)
        return status;
    if (!is_complete)
        return refuse_null(error);
    take_float_modes();
    bool finished = run_in_scope((scope_settings){r->options.memory_limit, .cleans_up = true}, run_handler, &s);
    return_float_modes();
    if (!finished)
        set_error(s.error, "out of memory");
    return !finished ? QC_FAILED : s.succeeded ? QC_OK : QC_INVALID;
}

qc_status serve_result(request *r, const qc_options *options, bool is_complete, request_handler handle,
                       qc_result **result, qc_error *error) {
    qc_status status = serve(r, options, is_complete && result, handle, error);
    if (result)
        *result = status == QC_OK ? r->result : NULL;
    return status;
}

bool hand_over(request *r, qc_result *found, bool succeeded) {
    if (!succeeded) {
        free_result(found);
        return false;
    }
    r->result = must_allocate(1, sizeof *found);
    *r->result = *found;
    return true;
}

void qc_result_free(qc_result *result) {
    if (result)
        free_result(result);
    free(result);
}
