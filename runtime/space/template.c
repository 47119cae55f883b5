/* Text with {expressions}: the names of kernels, functions and structs, and options. */
#include "base/hash.h"
#include "runtime/space/reader.h"

static const Expr *read_value(OpReader *reader, const Snippet *snippet, const char *open,
                              const char *close, const char *what, Uses allowed) {
    Reading *reading = reader->reading;
    Item *item = item_new(reading, ITEM_TEXT, snippet_place(snippet, open + 1),
                          reading_copy(reading, open + 1, (size_t)(close - open - 1)));
    item->exact = snippet->exact;
    return read_expr(reader, item, what, KIND_ANY, allowed);
}

Template read_template(OpReader *reader, Snippet snippet, const char *what, Uses allowed,
                       bool (*is_value)(const OpReader *, const char *open, const char *close)) {
    Reading *reading = reader->reading;
    const char *at = snippet.text + strspn(snippet.text, " "), *end = at + strlen(at);
    reading_spend(reading, (size_t)(end - at) * 4);
    while (end > at && (end[-1] == ' ' || end[-1] == '\n'))
        end--;
    Piece *pieces = NULL;
    int count = 0;
    while (at < end) {
        const char *open = strchr(at, '{');
        while (open && is_value && !is_value(reader, open, open + 1 + strcspn(open + 1, "{}")))
            open = strchr(open + 1, '{');
        const char *close = open ? strchr(open, '}') : NULL;
        if (open && !close)
            reading_fail(reading, snippet_place(&snippet, open), "this '{' is never closed");
        Piece piece = {reading_copy(reading, at, (size_t)((open ? open : end) - at)),
                       open ? read_value(reader, &snippet, open, close, what, allowed) : NULL};
        APPEND(reading, Piece, pieces, count, piece);
        at = open ? close + 1 : end;
    }
    return (Template){pieces, count};
}

Template read_cpp_name(OpReader *reader, const Item *item, const char *what, Uses allowed) {
    Reading *reading = reader->reading;
    Snippet name = item_snippet(reading, item, what);
    const char *at = name.text + strspn(name.text, " "), *end = at + strlen(at);
    if (!starts_word(*at) && *at != '{' && *at != ':')
        reading_fail(reading, name.place, "'%s' is not the name of a %s", name.text, what);
    while (end[-1] == ' ' || end[-1] == '\n')
        end--;
    for (bool in_braces = false; at < end; at++) {
        if (!in_braces && !continues_word(*at) && !strchr("{ :<>,*&()+-", *at))
            reading_fail(reading, snippet_place(&name, at),
                         "a %s's name holds only a C++ name, template arguments and {expressions}",
                         what);
        in_braces = *at == '{' || (in_braces && *at != '}');
    }
    return read_template(reader, name, what, allowed, NULL);
}

uint64_t template_hash(uint64_t hash, Template text) {
    for (int i = 0; i < text.count; i++) {
        for (const char *at = text.pieces[i].text; *at; at++)
            if (*at != ' ')
                hash = hash_word(hash, (unsigned char)*at);
        hash = hash_word(hash, text.pieces[i].value ? text.pieces[i].value->hash : 0);
    }
    return hash;
}
