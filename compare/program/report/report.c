#include "report/report.h"

#include "report/html.h"
#include "system/output.h"
#include "system/paths.h"
#include "system/quoting.h"

bool write_into(const char *folder, const char *name, const text *contents, qc_error *error) {
    char *path = join_path(folder, name);
    bool written = write_text_file(path, has_our_mark, contents, error);
    free(path);
    return written;
}

bool write_page(const char *folder, const char *title, const text *body, qc_error *error) {
    const char *frame = embedded_file("reports/page.html");
    const char *title_at = strstr(frame, "{{title}}");
    const char *body_at = strstr(frame, "{{body}}");
    text page = {0};
    text_add_bytes(&page, frame, (size_t)(title_at - frame));
    text_add_markup(&page, title);
    title_at += strlen("{{title}}");
    text_add_bytes(&page, title_at, (size_t)(body_at - title_at));
    text_add(&page, text_chars(body));
    text_add(&page, body_at + strlen("{{body}}"));
    bool written = write_into(folder, PAGE_NAME, &page, error);
    text_free(&page);
    return written;
}

bool write_run_page(const results *run, const char *folder, qc_error *error) {
    text body = {0};
    render_run(run, &body);
    char *title = format_string("quantcheck: %s", get_string(run->header, "backend"));
    bool written = write_page(folder, title, &body, error);
    free(title);
    text_free(&body);
    return written;
}

void write_unstarted_reports(const char *folder, const char *reason) {
    text contents = {0};
    render_unstarted_junit(reason, &contents);
    write_into(folder, JUNIT_NAME, &contents, &(qc_error){0});
    text_free(&contents);
    text_add(&contents, "<header class=unsure><h1>Did not start</h1>");
    add_element(&contents, "p", reason);
    text_add(&contents, "</header>\n");
    write_page(folder, "quantcheck: did not start", &contents, &(qc_error){0});
    text_free(&contents);
}
