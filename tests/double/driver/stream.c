/* Streams, their capture into graphs, and events. */
#include "tests/double/driver/driver.h"

#include <stdlib.h>
#include <string.h>

static Stream *capturing;
/* Its address also stands for the thread. */
static _Thread_local CUstreamCaptureMode thread_mode;

static bool is_default(CUstream handle) {
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

static Stream *find_capture_that_blocks(CUstream handle) {
    if (!is_default(handle) || handle == CU_STREAM_PER_THREAD)
        return NULL;
    for (Stream *stream = capturing; stream; stream = stream->next_capturing)
        if (stream->blocking && stream->context == current_context())
            return stream;
    return NULL;
}

CUresult stream_resolve(CUstream handle, Stream **stream) {
    *stream = is_default(handle) ? NULL : handle;
    Stream *blocked = find_capture_that_blocks(handle);
    if (blocked) {
        blocked->invalidated = true;
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    if (!*stream)
        return CUDA_SUCCESS;
    if (handle->destroyed || handle->context != current_context())
        return CUDA_ERROR_INVALID_HANDLE;
    return handle->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static bool forbids_unsafe_calls(const Stream *stream) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
        stream->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return stream->capturing_thread == &thread_mode ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
            stream->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult capture_forbids(bool even_if_relaxed) {
    CUresult result = CUDA_SUCCESS;
    for (Stream *stream = capturing; stream; stream = stream->next_capturing) {
        if (forbids_unsafe_calls(stream) ||
            (even_if_relaxed && stream->context == current_context())) {
            stream->invalidated = true;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

_Thread_local unsigned graph_launch;

static unsigned next_correlation(void) {
    static _Atomic unsigned issued;
    return ++issued;
}

static unsigned streams_made;

static unsigned own_stream_id(void) {
    static _Thread_local unsigned id;
    return id ? id : (id = ++streams_made);
}

CUresult stream_submit(CUstream handle, Work work) {
    Stream *stream;
    CUresult result = stream_resolve(handle, &stream);
    if (result) {
        free(work.payload);
        return result;
    }
    work.context = current_context();
    work.stream_id = stream ? stream->id : handle == CU_STREAM_PER_THREAD ? own_stream_id() : 0;
    work.correlation = next_correlation();
    Graph *graph = stream ? stream->graph : NULL;
    if (work.kind == WORK_EVENT) {
        work.event->last_record = work.correlation;
        work.event->capture = graph ? graph->id : 0;
    }
    if (!graph) {
        queue_add(work);
        return CUDA_SUCCESS;
    }
    Work *node = memcpy(allocate(sizeof work), &work, sizeof work);
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    *stream = allocate_handle(sizeof **stream);
    **stream = (Stream){.context = current_context(),
                        .id = ++streams_made,
                        .blocking = !(flags & CU_STREAM_NON_BLOCKING)};
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    ENTER(NEEDS_INIT);
    if (is_default(stream) || stream->destroyed)
        return CUDA_ERROR_INVALID_HANDLE;
    stream->destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_resolve(handle, &stream));
    if (stream && stream->graph) {
        stream->invalidated = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    TRY(capture_forbids(false));
    return queue_wait();
}

CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    ENTER(NEEDS_CONTEXT);
    if (find_capture_that_blocks(stream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = is_default(stream) || !stream->graph ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->invalidated                ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                   : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **nodes, size_t *count) {
    (void)nodes, (void)count;
    TRY(cuStreamIsCapturing(stream, status));
    if (*status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        *id = stream->graph->id;
        *graph = stream->graph;
    }
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

static CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_resolve(handle, &stream));
    if (!stream)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->graph)
        return CUDA_ERROR_ILLEGAL_STATE;
    stream->graph = allocate(sizeof *stream->graph);
    stream->graph->holders = 1;
    stream->graph->id = next_correlation();
    stream->mode = mode;
    stream->capturing_thread = &thread_mode;
    stream->next_capturing = capturing;
    capturing = stream;
    return CUDA_SUCCESS;
}

static void release_graph(Graph *graph) {
    if (--graph->holders)
        return;
    if (graph->objects)
        queue_drain(); /* its launches hold them too */
    for (UserObject *object = graph->objects, *next; object; object = next) {
        next = object->next;
        object->destroy(object->user);
        free(object);
    }
    for (Work *node = graph->first, *next; node; node = next) {
        next = node->next;
        free(node->payload);
        free(node);
    }
    free(graph);
}

static CUresult end_capture(CUstream stream, CUgraph *graph) {
    ENTER(NEEDS_CONTEXT);
    Stream **link = &capturing;
    while (*link && *link != stream)
        link = &(*link)->next_capturing;
    if (!*link)
        return CUDA_ERROR_ILLEGAL_STATE;
    *link = stream->next_capturing;
    *graph = stream->invalidated ? NULL : stream->graph;
    if (!*graph)
        release_graph(stream->graph);
    stream->graph = NULL;
    stream->invalidated = false;
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

/* An executable graph is one more holder of the graph. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    (void)flags;
    ENTER(NEEDS_CONTEXT);
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    graph->holders++;
    *executable = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

static CUresult launch_graph(CUgraphExec executable, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    if (!executable)
        return CUDA_ERROR_INVALID_VALUE;
    for (const Work *node = ((Graph *)executable)->first; node; node = node->next) {
        Work work = *node;
        work.next = NULL;
        work.graph_id = ((Graph *)executable)->id;
        work.graph_launch = graph_launch;
        if (node->payload)
            work.payload =
                memcpy(allocate(node->payload_bytes), node->payload, node->payload_bytes);
        TRY(stream_submit(stream, work));
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    WITH_CALLBACKS(cuStreamBeginCapture_v2, NULL, NULL, begin_capture(stream, mode));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    WITH_CALLBACKS(cuStreamEndCapture, NULL, NULL, end_capture(stream, graph));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    cuGraphLaunch_params params = {executable, stream};
    graph_launch = next_correlation();
    WITH_CALLBACKS(cuGraphLaunch, &params, NULL, launch_graph(executable, stream));
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER(NEEDS_INIT);
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    release_graph(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) { return cuGraphDestroy((CUgraph)executable); }

CUresult cuUserObjectCreate(CUuserObject *object, void *user, CUhostFn destroy, unsigned references,
                            unsigned flags) {
    ENTER(NEEDS_INIT);
    if (references != 1 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    *object = allocate(sizeof **object);
    **object = (UserObject){.user = user, .destroy = destroy};
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
    ENTER(NEEDS_INIT);
    if (count != 1 || flags != CU_GRAPH_USER_OBJECT_MOVE)
        return CUDA_ERROR_NOT_SUPPORTED;
    object->next = graph->objects;
    graph->objects = object;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    *event = allocate_handle(sizeof **event);
    (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    ENTER(NEEDS_INIT);
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    event->timed = false;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    event->recorded = event->pending = true;
    return stream_submit(stream, (Work){.kind = WORK_EVENT, .event = event});
}

CUresult cuEventQuery(CUevent event) {
    ENTER(NEEDS_CONTEXT);
    TRY(capture_forbids(false));
    if (!event || event->capture)
        return event ? CUDA_ERROR_CAPTURED_EVENT : CUDA_ERROR_INVALID_HANDLE;
    return event->pending ? CUDA_ERROR_NOT_READY : sticky_fault;
}

/* A graph is one line of work, so a capture may wait only for its own events. */
CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
    (void)flags;
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_resolve(handle, &stream));
    if (!event || event->capture != (stream && stream->graph ? stream->graph->id : 0))
        return event ? CUDA_ERROR_STREAM_CAPTURE_ISOLATION : CUDA_ERROR_INVALID_HANDLE;
    return event->capture
               ? CUDA_SUCCESS
               : stream_submit(handle, (Work){.kind = WORK_WAIT, .awaited = event->last_record});
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER(NEEDS_CONTEXT);
    TRY(capture_forbids(false));
    return event ? queue_wait() : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER(NEEDS_CONTEXT);
    if (!start || !end || !start->timed || !end->timed || !start->recorded || !end->recorded)
        return CUDA_ERROR_INVALID_HANDLE;
    if (start->pending || end->pending)
        return CUDA_ERROR_NOT_READY;
    *milliseconds = (float)((double)(int64_t)(end->at_ns - start->at_ns) / 1e6);
    return CUDA_SUCCESS;
}
