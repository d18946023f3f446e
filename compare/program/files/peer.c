/* peer.jsonl: the timings of libraries that are no backends, which a script has measured. */
#include "files/results.h"
#include "system/reading.h"

#define MAX_PEER_BYTES (64 << 20)
#define SPEEDS "speed_over"

json_t *speeds_over_peers(const json_t *result) {
    json_t *speeds = json_object();
    json_t *attached = json_object_get(result, SPEEDS);
    if (get_number(result, "peer_seconds") > 0 && get_number(result, "seconds") > 0)
        put_number(speeds, get_string(result, "peer"),
                   get_number(result, "peer_seconds") / get_number(result, "seconds"));
    for (void *entry = json_object_iter(attached); entry; entry = json_object_iter_next(attached, entry))
        if (json_number_value(json_object_iter_value(entry)) > 0)
            json_object_set(speeds, json_object_iter_key(entry), json_object_iter_value(entry));
    return speeds;
}

double speed_over_fastest_peer(const json_t *result) {
    json_t *speeds = speeds_over_peers(result);
    double least = 0;
    for (void *entry = json_object_iter(speeds); entry; entry = json_object_iter_next(speeds, entry)) {
        double speed = json_number_value(json_object_iter_value(entry));
        least = least == 0 || speed < least ? speed : least;
    }
    json_decref(speeds);
    return least;
}

static void attach_timing(json_t *result, const json_t *timing) {
    double own = get_number(timing, "own_seconds");
    double speed = get_number(timing, "seconds") / (own > 0 ? own : get_number(result, "seconds"));
    double least = speed_over_fastest_peer(result);
    json_t *speeds = speeds_over_peers(result);
    put_number(speeds, get_string(timing, "peer"), speed);
    json_object_set_new(result, SPEEDS, speeds);
    if (least == 0 || speed < least) {
        put_string(result, "peer", get_string(timing, "peer"));
        put_number(result, "peer_seconds", get_number(timing, "seconds"));
    }
}

static bool take_timing(const line *next, void *by_case, qc_error *error) {
    json_t *timing = parse_json_object(next->chars, next->length, error);
    if (!timing)
        return false;
    bool whole = get_number(timing, "seconds") > 0 && *get_string(timing, "peer") && *get_string(timing, "case");
    json_t *result = json_object_get(by_case, get_string(timing, "case"));
    if (whole && get_number(result, "seconds") > 0)
        attach_timing(result, timing);
    json_decref(timing);
    return whole || FAIL(error, "a timing needs case, peer and seconds");
}

bool attach_peer_timings(results *run, const char *path, qc_error *error) {
    json_t *by_case = results_by_case(run);
    bool read = read_lines(path, MAX_PEER_BYTES, take_timing, by_case, error);
    json_decref(by_case);
    return read;
}
