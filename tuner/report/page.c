#include "tuner/report/page.h"

#include "tuner/report/json_text.h"
#include "tuner/report/summary.h"
#include "tuner/store/listing.h"

#include <string.h>

extern const Bundle tuner_files;

enum { MAX_DATA_BYTES = 3 << 20, MAX_PLAIN_BYTES = 1 << 18, DIGITS = 4 };

/* From the most to the least. The first that fits is used. */
static const Detail details[] = {
    {.dots = 600, .leaders = 8, .examples = 3, .values = 40},
    {.dots = 100, .leaders = 4, .examples = 1, .values = 12},
    {.dots = 24, .leaders = 1, .examples = 1, .values = 0},
};

/* In the order in which they must run. */
static const char *const scripts[] = {"tuner/report/format.js", "tuner/report/spread.js",
                                      "tuner/report/map.js", "tuner/report/panels.js",
                                      "tuner/report/page.js"};

static void put_file(Buffer *html, const char *path) {
    for (size_t i = 0; i < tuner_files.count; i++)
        if (strcmp(tuner_files.files[i].path, path) == 0)
            buffer_append(html, tuner_files.files[i].text, tuner_files.files[i].length);
}

static void put_escaped(Buffer *html, const char *text) {
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            buffer_printf(html, "&#%d;", *text);
        else
            buffer_append(html, text, 1);
}

static void add_param_names(NameList *names, const Setting *settings, size_t count) {
    for (size_t i = 0; i < count; i++)
        name_list_add(names, settings[i].name);
}

/* The siblings at the start of `studies`. */
static size_t count_siblings(const Study *studies, size_t count) {
    size_t siblings = 1;
    while (siblings < count && studies_are_siblings(studies, &studies[siblings]))
        siblings++;
    return siblings;
}

/* One op on one GPU, with every `stride`th bucket. Returns how many those are. */
static size_t put_section(Buffer *data, const Study *studies, size_t count, const Detail *detail,
                          size_t stride) {
    NameList params = {0};
    for (const Study *study = studies; study < studies + count; study++) {
        if (study->trial_count > 0)
            add_param_names(&params, study->trials[0]->params, study->trials[0]->param_count);
        if (study->winner)
            add_param_names(&params, study->winner->params, study->winner->param_count);
    }
    json_t *names = json_array(), *buckets = json_array();
    for (int i = 0; i < params.count; i++)
        json_array_append_new(names, json_string(params.names[i]));
    for (size_t i = 0; i < count; i += stride)
        data->failed |=
            json_array_append_new(buckets, summarize(&studies[i], &params, detail)) != 0;
    size_t shown = json_array_size(buckets);
    json_text_append(data,
                     json_pack("{ss ss si si sb sI so so}", "op", studies->op, "gpu", studies->gpu,
                               "cc", studies->cc, "sms", studies->sms, "exact", studies->exact,
                               "total", (json_int_t)count, "params", names, "buckets", buckets),
                     DIGITS);
    return shown;
}

/* Returns the number of buckets that fit. */
static size_t put_sections(Buffer *data, const Study *studies, size_t count, const Detail *detail,
                           size_t stride, bool *complete) {
    size_t shown = 0, first = 0;
    buffer_clear(data);
    while (first < count && data->length <= MAX_DATA_BYTES) {
        size_t siblings = count_siblings(studies + first, count - first);
        buffer_printf(data, "%s", first ? ",\n" : "");
        shown += put_section(data, studies + first, siblings, detail, stride);
        first += siblings;
    }
    *complete = data->length <= MAX_DATA_BYTES;
    return shown;
}

static size_t put_data(Buffer *data, const Study *studies, size_t count) {
    enum { LEAST_BUCKET_BYTES = 300 };
    size_t shown = 0, stride = 1 + count * LEAST_BUCKET_BYTES / MAX_DATA_BYTES;
    bool fits = false;
    for (size_t i = 0; !fits && stride == 1 && i + 1 < COUNT_OF(details); i++)
        shown = put_sections(data, studies, count, &details[i], stride, &fits);
    for (; !fits && stride <= 2 * count; stride *= 2)
        shown = put_sections(data, studies, count, &details[COUNT_OF(details) - 1], stride, &fits);
    return shown;
}

static void put_plain_row(Buffer *html, const Record *record) {
    const char *const cells[] = {record->gpu, record->op, record->bucket};
    buffer_printf(html, "<tr>");
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        buffer_printf(html, "<td>");
        put_escaped(html, cells[i]);
    }
    buffer_printf(html, "<td>%.4g<td>%.4g<td>%.4g<td>", record->time_us, record->default_us,
                  record->baseline_us);
    for (size_t i = 0; i < record->param_count; i++) {
        put_escaped(html, record->params[i].name);
        buffer_printf(html, "=");
        put_escaped(html, record->params[i].value);
        buffer_printf(html, " ");
    }
    buffer_printf(html, "\n");
}

/* For viewers that run no scripts, such as those of build servers. */
static void put_plain_table(Buffer *html, const Study *studies, size_t count) {
    buffer_printf(html, "<noscript><p>The charts need JavaScript.<table><tr><th>GPU<th>op<th>bucket"
                        "<th>winner, µs<th>default, µs<th>baseline, µs<th>parameters\n");
    size_t limit = html->length + MAX_PLAIN_BYTES, at = 0;
    for (; at < count && html->length < limit; at++)
        if (studies[at].winner)
            put_plain_row(html, studies[at].winner);
    buffer_printf(html, "</table>%s</noscript>\n",
                  at < count ? "<p>The list is cut short; segtune show prints all of it." : "");
}

int page_write(const char *title, const Study *studies, size_t count, Buffer *html, size_t *shown) {
    buffer_printf(html,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                  "<title>segtune report</title>\n<style>\n");
    put_file(html, "tuner/report/page.css");
    buffer_printf(html, "</style>\n</head>\n<body>\n");
    put_plain_table(html, studies, count);
    Buffer data = {0};
    *shown = put_data(&data, studies, count);
    buffer_printf(html, "<script id=\"data\" type=\"application/json\">{\"about\":");
    json_text_append(html,
                     json_pack("{so ss sI}", "title", json_of_bytes(title), "version",
                               SEGOPS_VERSION, "omitted", (json_int_t)(count - *shown)),
                     DIGITS);
    buffer_printf(html, ",\"sections\":[\n%s]}</script>\n<script>\n\"use strict\";\n",
                  buffer_text(&data));
    html->failed |= data.failed;
    buffer_free(&data);
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        put_file(html, scripts[i]);
    buffer_printf(html, "</script>\n</body>\n</html>\n");
    return buffer_check(html);
}
