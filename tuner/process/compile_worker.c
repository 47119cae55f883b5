#include "tuner/process/compile_worker.h"

#include "base/arena.h"
#include "runtime/cuda/toolkit.h"
#include "tuner/process/child.h"

#include <stdlib.h>
#include <sys/resource.h>

static void put_file(Buffer *message, const MemoryFile *file) {
    message_put_text(message, file->path);
    buffer_append(message, &file->length, sizeof file->length);
    buffer_append(message, file->text, file->length + 1);
}

static void take_file(MessageReader *reader, MemoryFile *file) {
    file->path = message_take_text(reader);
    message_take(reader, &file->length, sizeof file->length);
    file->text = reader->at;
    reader->at += file->length + 1;
}

static void put_texts(Buffer *message, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        message_put_text(message, texts[i]);
}

static int take_texts(MessageReader *reader, size_t count, Arena *arena,
                      const char *const **taken) {
    const char **texts = arena_alloc(arena, count + 1, sizeof *texts);
    if (!texts)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++)
        texts[i] = message_take_text(reader);
    *taken = texts;
    return SEGOPS_OK;
}

/* The structs go as they are, and then what each of their pointers leads to. */
void compile_order_write(const CompileOrder *order, const CompileRequest *request,
                         const char *temporary_folder, Buffer *message) {
    const Source *source = request->source;
    buffer_append(message, order, sizeof *order);
    buffer_append(message, request, sizeof *request);
    buffer_append(message, source, sizeof *source);
    message_put_text(message, temporary_folder);
    const char *const texts[] = {request->instance, request->kernel, request->layout,
                                 request->call_types};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i])
            message_put_text(message, texts[i]);
    put_texts(message, request->options, request->option_count);
    put_texts(message, request->defines, request->define_count);
    put_texts(message, source->options, source->option_count);
    put_texts(message, source->pre_includes, source->pre_include_count);
    put_file(message, &source->file);
    for (size_t i = 0; i < source->header_count; i++) {
        const Header *header = &source->headers[i];
        buffer_append(message, header, sizeof *header);
        message_put_text(message, header->spelling);
        if (header->includer)
            message_put_text(message, header->includer);
        put_file(message, &header->file);
    }
}

static int read_order(MessageReader *reader, Arena *arena, CompileOrder *order,
                      CompileRequest *request, Source *source) {
    message_take(reader, order, sizeof *order);
    message_take(reader, request, sizeof *request);
    message_take(reader, source, sizeof *source);
    const char *temporary_folder = message_take_text(reader);
    if (*temporary_folder)
        setenv("TMPDIR", temporary_folder, 1);
    request->source = source;
    const char **texts[] = {&request->instance, &request->kernel, &request->layout,
                            &request->call_types};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i])
            *texts[i] = message_take_text(reader);
    TRY(take_texts(reader, request->option_count, arena, &request->options));
    TRY(take_texts(reader, request->define_count, arena, &request->defines));
    TRY(take_texts(reader, source->option_count, arena, &source->options));
    TRY(take_texts(reader, source->pre_include_count, arena, &source->pre_includes));
    take_file(reader, &source->file);
    Header *headers = arena_alloc(arena, source->header_count + 1, sizeof *headers);
    if (!headers)
        return FAIL_MEMORY();
    for (size_t i = 0; i < source->header_count; i++) {
        message_take(reader, &headers[i], sizeof *headers);
        headers[i].spelling = message_take_text(reader);
        if (headers[i].includer)
            headers[i].includer = message_take_text(reader);
        take_file(reader, &headers[i].file);
    }
    source->headers = headers;
    return SEGOPS_OK;
}

static void serve_order(int socket, const Buffer *message) {
    Arena arena = {0};
    CompileOrder order;
    CompileRequest request;
    Source source;
    CompileReply reply = {
        .error = read_order(&(MessageReader){message->data}, &arena, &order, &request, &source)};
    if (order.newest_major)
        toolkit_limit_major(order.newest_major);
    Buffer binary = {0};
    if (!reply.error)
        reply.error = compiler_version(source.compiler, &reply.compiler_version);
    if (!reply.error)
        reply.error = compile_cached(&request, order.key, &binary, &reply.reused);
    if (reply.error) {
        buffer_clear(&binary);
        message_put_text(&binary, segops_last_error());
    }
    message_send(socket, &reply, sizeof reply);
    message_send(socket, binary.data, binary.length);
    buffer_free(&binary);
    arena_free(&arena);
}

int compile_worker_serve(int socket) {
    setpriority(PRIO_PROCESS, 0, 19); /* whoever feeds the GPU goes first */
    Buffer message = {0};
    while (message_receive(socket, &message) == RECEIVED)
        serve_order(socket, &message);
    buffer_free(&message);
    return SEGOPS_OK;
}
