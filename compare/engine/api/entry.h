/* What the public functions share: the way into the engine, and users' arrays. */
#ifndef API_ENTRY_H
#define API_ENTRY_H

#include <quantcheck/engine.h>

#include "base/result.h"
#include "cases/definitions.h"
#include "cases/vector.h"

/* The arguments of any public function, and what it hands back. */
typedef struct request {
    qc_options options;
    const char *id;
    const char *sweep;
    definitions known; /* from the options */
    const qc_array *arrays;
    size_t count;
    const qc_case *of;
    const qc_tester *tester;

    void *bytes;
    qc_case *made;
    qc_result *result;
    strings ids;
} request;

/* Fails if the request is at fault, and has then freed what it made. */
typedef bool (*request_handler)(request *r, qc_error *error);

/* For a caller's pointer that is not set. `error` may be NULL too. */
qc_status refuse_null(qc_error *error);

/* Runs the handler in a scope and in IEEE's default mode. `is_complete` says whether the caller's pointers are set.
 */
qc_status serve(request *r, const qc_options *options, bool is_complete, request_handler handle, qc_error *error);

/* The same, for a handler that sets the request's result. */
qc_status serve_result(request *r, const qc_options *options, bool is_complete, request_handler handle,
                       qc_result **result, qc_error *error);

/* Takes `found`, and returns `succeeded`. */
bool hand_over(request *r, qc_result *found, bool succeeded);

/* The list points into the request's arrays. Free it whatever this returns. */
bool list_arrays(const request *r, tensor_list *list, qc_error *error);
void free_list(tensor_list *list);

/* Fills an array for each operand. */
void show_operands(const operands *set, qc_array *arrays);

#endif
