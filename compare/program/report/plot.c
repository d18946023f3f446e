/* Plots, by running gnuplot. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/html.h"
#include "system/output.h"
#include "system/paths.h"
#include "system/reading.h"

#define MAX_PICTURE_BYTES (64 << 20)

/* gnuplot expands nothing inside a data block. There, only a line's end, a tab and quotes have a meaning. */
void add_plot_label(text *data, const char *label) {
    text_add(data, "\"");
    for (; *label; label++)
        if (*label == '"')
            text_add(data, "\xE2\x80\x9D");
        else if (*label == '\\')
            text_add(data, "\xE2\x88\x96");
        else
            text_add_bytes(data, (unsigned char)*label < ' ' ? " " : label, 1);
    text_add(data, "\"");
}

static bool spawn_gnuplot(int script, int picture, int remarks, qc_error *error) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return FAIL(error, "out of memory");
    pid_t child = 0;
    int failure = posix_spawn_file_actions_adddup2(&actions, script, STDIN_FILENO);
    failure = failure ? failure : posix_spawn_file_actions_adddup2(&actions, picture, STDOUT_FILENO);
    failure = failure ? failure : posix_spawn_file_actions_adddup2(&actions, remarks, STDERR_FILENO);
    failure = failure ? failure
                      : posix_spawnp(&child, "gnuplot", &actions, NULL, (char *[]){"gnuplot", "-d", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return FAIL(error, "%s", failure == ENOENT ? "gnuplot is not installed" : strerror(failure));
    int status = -1;
    char said[256] = "";
    /* Its warnings, of crowded labels and the like, matter only if it failed. */
    return (waitpid(child, &status, 0) == child && status == 0) ||
           FAIL(error, "gnuplot failed%s%s", pread(remarks, said, sizeof said - 1, 0) > 0 ? ": " : "", said);
}

static bool run_gnuplot(const char *source, text *svg, qc_error *error) {
    int script = memfd_create("script", MFD_CLOEXEC);
    int picture = memfd_create("picture", MFD_CLOEXEC);
    int remarks = memfd_create("remarks", MFD_CLOEXEC);
    char *picture_path = format_string("/proc/self/fd/%d", picture);
    bool ready = script >= 0 && picture >= 0 && remarks >= 0 && dprintf(script, "%s", source) > 0 &&
                 lseek(script, 0, SEEK_SET) == 0;
    bool drawn = (ready || FAIL(error, "%s", strerror(errno))) && spawn_gnuplot(script, picture, remarks, error) &&
                 read_text_file(picture_path, MAX_PICTURE_BYTES, svg, error);
    free(picture_path);
    if (script >= 0)
        close(script);
    if (picture >= 0)
        close(picture);
    if (remarks >= 0)
        close(remarks);
    return drawn;
}

/* As an image, a picture can run no script, and its ids cannot clash with another's. */
static void add_data_url(text *html, const char *svg) {
    text_add(html, "data:image/svg+xml,");
    for (; *svg; svg++)
        if (*svg == '\t' || *svg == '\n')
            text_add(html, ends_with(html->chars + html->length - 1, " ") ? "" : " ");
        else if (strchr("%#\"<>&", *svg) || (unsigned char)*svg < ' ' || (*svg & 0x80))
            text_printf(html, "%%%02X", (unsigned char)*svg);
        else
            text_add_bytes(html, svg, 1);
}

/* Marks the picture as ours, and keeps a browser from blurring a heat map's cells. */
static void finish_picture(text *svg) {
    const char *tag = strstr(text_chars(svg), "<svg");
    if (!tag)
        return;
    text finished = {0};
    text_add_bytes(&finished, svg->chars, (size_t)(tag - svg->chars));
    text_printf(&finished, "<!-- " OWNER_MARK " -->\n<svg style=\"image-rendering:pixelated\"%s",
                tag + strlen("<svg"));
    text_free(svg);
    *svg = finished;
}

text add_and_keep_plot(text *html, const char *name, const text *data, const char *variables,
                       const char *description) {
    char *path = format_string("reports/plots/%s.gp", name);
    char *source = format_string("$data << END_OF_DATA\n%sEND_OF_DATA\n%s\n%s\n%s", text_chars(data),
                                 embedded_file("reports/plots/style.gp"), variables, embedded_file(path));
    text svg = {0};
    qc_error error;
    if (run_gnuplot(source, &svg, &error)) {
        finish_picture(&svg);
        text_add(html, "\n<img alt=\"");
        text_add_markup(html, description);
        text_add(html, "\" src=\"");
        add_data_url(html, text_chars(&svg));
        text_add(html, "\">\n");
    } else {
        add_elementf(html, "p class=note",
                     "No plot: %s. `quantcheck report` draws it later, on any machine with gnuplot.",
                     error.message);
    }
    free(source);
    free(path);
    return svg;
}

void add_plot(text *html, const char *name, const text *data, const char *variables, const char *description) {
    text svg = add_and_keep_plot(html, name, data, variables, description);
    text_free(&svg);
}
