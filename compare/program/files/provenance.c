/* What a results file says about the program and the machine that made it. */
#include <omp.h>
#include <sys/utsname.h>
#include <time.h>

#include "files/results.h"
#include "system/output.h"
#include "system/reading.h"
#include "version.h"

static void describe_processor(json_t *header) {
    text info = {0};
    if (!read_text_file("/proc/cpuinfo", 16 << 20, &info, &(qc_error){0}))
        return;
    const char *model = strstr(text_chars(&info), "model name");
    const char *colon = model ? strstr(model, ": ") : NULL;
    if (colon) {
        char *name = format_string("%.*s", (int)strcspn(colon + 2, "\n"), colon + 2);
        put_string(header, "processor", name);
        free(name);
    }
    text_free(&info);
}

json_t *results_header(const char *command) {
    json_t *header = json_object();
    put_integer(header, "format", RESULTS_FORMAT);
    put_string(header, "generator", OWNER_MARK);
    put_string(header, "version", QUANTCHECK_VERSION);
    put_string(header, "commit", QUANTCHECK_COMMIT);
    put_string(header, "command", command);

    char started[32] = "";
    time_t now = time(NULL);
    struct tm utc;
    if (gmtime_r(&now, &utc))
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &utc);
    put_string(header, "started", started);

    struct utsname system;
    char *machine =
        uname(&system) == 0 ? format_string("%s %s", system.sysname, system.machine) : must_copy("unknown");
    put_string(header, "machine", machine);
    free(machine);
    describe_processor(header);
    put_integer(header, "threads", omp_get_max_threads());
    return header;
}
