#include "tuner/replay/gzip.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS };

bool is_gzip(const void *bytes, size_t length) {
    return length >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

/* Returns zlib's code, which is Z_OK if it stopped at the limit. */
static int inflate_members(z_stream *stream, size_t limit, Buffer *contents) {
    int code = Z_OK;
    while (code == Z_OK && contents->length <= limit && !contents->failed) {
        unsigned char chunk[16 << 10];
        stream->next_out = chunk;
        stream->avail_out = sizeof chunk;
        code = inflate(stream, Z_NO_FLUSH);
        buffer_append(contents, chunk, sizeof chunk - stream->avail_out);
        if (code == Z_STREAM_END && is_gzip(stream->next_in, stream->avail_in))
            code = inflateReset(stream);
    }
    return contents->failed ? Z_MEM_ERROR : code;
}

int gzip_unpack(const char *origin, const void *bytes, size_t length, size_t limit,
                Buffer *contents) {
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)length};
    int code = inflateInit2(&stream, GZIP_WINDOW);
    if (code == Z_OK)
        code = inflate_members(&stream, limit, contents);
    const char *cause = stream.msg ? stream.msg : "it is cut short";
    inflateEnd(&stream);
    if (code == Z_MEM_ERROR)
        return FAIL_MEMORY();
    if (contents->length > limit)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s unpacks to over the limit of %zu bytes", origin,
                    limit);
    return code == Z_STREAM_END
               ? SEGOPS_OK
               : FAIL(SEGOPS_ERR_ARGUMENT, "%s is damaged gzip: %s", origin, cause);
}
