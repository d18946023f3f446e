/* peer.jsonl: the timings of a library that is no backend, which a script has measured. */
#include "files/results.h"
#include "system/reading.h"

#define MAX_PEER_BYTES (64 << 20)

static bool take_timing(const line *next, void *by_case, qc_error *error) {
    json_t *timing = parse_json_object(next->chars, next->length, error);
    if (!timing)
        return false;
    bool whole = get_number(timing, "seconds") > 0 && *get_string(timing, "peer") && *get_string(timing, "case");
    json_t *result = json_object_get(by_case, get_string(timing, "case"));
    if (whole && result) {
        put_string(result, "peer", get_string(timing, "peer"));
        put_number(result, "peer_seconds", get_number(timing, "seconds"));
    }
    json_decref(timing);
    return whole || FAIL(error, "a timing needs case, peer and seconds");
}

bool attach_peer_timings(results *run, const char *path, qc_error *error) {
    json_t *by_case = results_by_case(run);
    bool read = read_lines(path, MAX_PEER_BYTES, take_timing, by_case, error);
    json_decref(by_case);
    return read;
}
