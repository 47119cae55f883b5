/* The hash of one source file's tokens, apart from any space. */
#include "runtime/space/ctokens.h"
#include "runtime/space/files.h"

typedef struct {
    Reading reading;
    const char *text;
    uint64_t digest;
} Job;

static void digest_file(void *context) {
    Job *job = context;
    Reading *reading = &job->reading;
    if (!job->text) {
        const MemoryFile *file =
            files_load(&(Files){.reading = reading}, reading->file, (Place){reading->file, 1, 1});
        if (!file)
            reading_escape(reading, FAIL(SEGOPS_ERR_NOT_FOUND, "%s is missing", reading->file));
        job->text = file->text;
    }
    job->digest = ctokens_hash(0, ctokens_split(reading, job->text));
}

int source_digest(const char *path, const char *text, uint64_t *digest) {
    Job job = {.reading.file = path, .text = text};
    int error = reading_try(&job.reading, digest_file, &job);
    reading_free(&job.reading);
    *digest = job.digest;
    return error;
}
