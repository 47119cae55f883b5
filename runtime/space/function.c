/* The key `code`: an op that its own program launches and checks. */
#include "base/hash.h"
#include "runtime/space/reader.h"

void read_function(OpReader *reader) {
    static const char *const kernel_keys[] = {
        "source", "compiler", "options",   "include", "macros",    "args",         "scratch",
        "launch", "data",     "reference", "compare", "libraries", "tune_compiler"};
    Reading *reading = reader->reading;
    for (size_t i = 0; i < COUNT_OF(kernel_keys); i++) {
        const Entry *entry = item_entry(reader->keys, kernel_keys[i]);
        if (entry)
            reading_fail(reading, entry->key->place,
                         "an op with 'code' is launched by its program, so it takes no '%s'",
                         kernel_keys[i]);
    }
    const char *code = item_text(reading, item_get(reader->keys, "code"), "code");
    Source *source = NEW_ARRAY(reading, Source, 1);
    *source = (Source){.file = {reading->file, code, strlen(code)}, .hash = hash_string(0, code)};
    Op *op = reader->op;
    op->launch.source = source;
    op->fingerprint = op_fingerprint(op, 0);
    read_reference(reader, NULL); /* for the tolerance */
    op->reference.kind = REFERENCE_CALLBACK;
    read_data(reader, NULL);
}
