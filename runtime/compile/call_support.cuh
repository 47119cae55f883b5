// Comes before the source in the library of a `call` step, after call_frame.h. The linker sends
// the source's launches, new streams and exits through the wrappers here (see call.c).
#include <exception>
#include <setjmp.h>
#include <stddef.h>
#include <stdio.h>
#include <type_traits>

namespace segops_call {

static thread_local segops_call_frame *frame;
static thread_local jmp_buf *way_out;

template <class... Values> static void fail(const char *format, Values... values) {
    if (frame && !frame->failure[0])
        snprintf(frame->failure, sizeof frame->failure, format, values...);
}

static cudaError_t check(cudaError_t error) {
    if (error != cudaSuccess && frame && !frame->failure[0]) {
        frame->cuda_error = error;
        fail("%s (CUDA error %d)", cudaGetErrorString(error), int(error));
    }
    return error;
}

// Error checks often end the program. The CUDA error that led there says more than the exit does.
template <class... Values> static void give_up(const char *format, Values... values) {
    if (!frame)
        return;
    check(cudaGetLastError());
    fail(format, values...);
    longjmp(*way_out, 1);
}

static void use_stream(cudaStream_t stream) {
    if (frame && stream != frame->stream)
        frame->leave_stream(frame);
}

static void note_launch(const void *kernel, dim3 grid, dim3 block, size_t shared) {
    segops_call_report *report = frame ? frame->report : nullptr;
    if (!report)
        return;
    int threads = block.x * block.y * block.z, blocks = 0;
    double all_threads = double(threads) * grid.x * grid.y * grid.z;
    cudaFuncAttributes attributes;
    report->launches++;
    if (all_threads <= report->most_threads)
        return;
    if (cudaFuncGetAttributes(&attributes, kernel) ||
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared))
        cudaGetLastError();
    else
        *report = {report->launches,
                   all_threads,
                   attributes.numRegs,
                   int(attributes.localSizeBytes),
                   int(attributes.sharedSizeBytes + shared),
                   threads,
                   blocks};
}

// The comma hands over whatever the function returns, which may be nothing.
struct Result {};
static void take(cudaError_t error, std::true_type) { check(error); }
template <class Status> static void take(Status status, std::true_type) {
    if (int(status))
        fail("it returned the status %d", int(status));
}
template <class Other> static void take(const Other &, std::false_type) {}
template <class Value> static void operator,(const Value &value, Result) {
    take(value, std::is_enum<Value>());
}

// A function's parameter types, where its name stands for one function.
template <class...> struct Types {};
template <int position, class Otherwise, class> struct TypeAt { typedef Otherwise segops_type; };
template <int position, class Otherwise, class First, class... Rest>
struct TypeAt<position, Otherwise, Types<First, Rest...>>
    : TypeAt<position - 1, Otherwise, Types<Rest...>> {};
template <class Otherwise, class First, class... Rest>
struct TypeAt<0, Otherwise, Types<First, Rest...>> {
    typedef typename std::decay<First>::type segops_type;
};

static void run(void (*invoke)(void **), void **parameters, segops_call_frame *own) {
    jmp_buf here;
    frame = own;
    way_out = &here;
    try {
        if (!setjmp(here))
            invoke(parameters);
    } catch (const std::exception &error) {
        fail("it threw: %s", error.what());
    } catch (...) {
        fail("it threw %s", "an exception");
    }
    check(cudaGetLastError());
    frame = nullptr;
}

} // namespace segops_call

// The source's macros may replace any other name.
typedef segops_call::Result segops_result;
typedef segops_call::Types<> segops_no_types;
template <int position, class Otherwise, class Declared>
using segops_type_at = typename segops_call::TypeAt<position, Otherwise, Declared>::segops_type;
template <class Tag, class Returned, class... Declared>
segops_call::Types<Declared...> segops_types_of(Tag *, Returned (*)(Declared...));
static void segops_run(void (*invoke)(void **), void **parameters, segops_call_frame *frame) {
    segops_call::run(invoke, parameters, frame);
}

#define SEGOPS_WRAP(name, ...)                                                                     \
    extern "C" cudaError_t __real_##name(__VA_ARGS__);                                             \
    extern "C" cudaError_t __wrap_##name(__VA_ARGS__)

#define SEGOPS_WRAP_LAUNCH(real, wrap)                                                             \
    extern "C" cudaError_t real(const void *, dim3, dim3, void **, size_t, cudaStream_t);          \
    extern "C" cudaError_t wrap(const void *kernel, dim3 grid, dim3 block, void **args,            \
                                size_t shared, cudaStream_t stream) {                              \
        segops_call::use_stream(stream);                                                           \
        cudaError_t error = segops_call::check(real(kernel, grid, block, args, shared, stream));   \
        if (error == cudaSuccess)                                                                  \
            segops_call::note_launch(kernel, grid, block, shared);                                 \
        return error;                                                                              \
    }

#define SEGOPS_WRAP_EXTENDED_LAUNCH(real, wrap)                                                    \
    extern "C" cudaError_t real(const cudaLaunchConfig_t *, const void *, void **);                \
    extern "C" cudaError_t wrap(const cudaLaunchConfig_t *config, const void *kernel,              \
                                void **args) {                                                     \
        segops_call::use_stream(config->stream);                                                   \
        cudaError_t error = segops_call::check(real(config, kernel, args));                        \
        if (error == cudaSuccess)                                                                  \
            segops_call::note_launch(kernel, config->gridDim, config->blockDim,                    \
                                     config->dynamicSmemBytes);                                    \
        return error;                                                                              \
    }

#define SEGOPS_WRAP_BOTH(how, name)                                                                \
    how(__real_##name, __wrap_##name) how(__real_##name##_ptsz, __wrap_##name##_ptsz)

SEGOPS_WRAP_BOTH(SEGOPS_WRAP_LAUNCH, __cudaLaunchKernel)
SEGOPS_WRAP_BOTH(SEGOPS_WRAP_LAUNCH, cudaLaunchKernel)
SEGOPS_WRAP_BOTH(SEGOPS_WRAP_LAUNCH, cudaLaunchCooperativeKernel)
SEGOPS_WRAP_BOTH(SEGOPS_WRAP_EXTENDED_LAUNCH, cudaLaunchKernelExC)

// Every stream of the source is a blocking one, which the default stream orders with the caller's.
SEGOPS_WRAP(cudaStreamCreateWithPriority, cudaStream_t *stream, unsigned, int priority) {
    if (segops_call::frame)
        segops_call::frame->leave_stream(segops_call::frame);
    return __real_cudaStreamCreateWithPriority(stream, cudaStreamDefault, priority);
}

extern "C" cudaError_t __wrap_cudaStreamCreate(cudaStream_t *stream) {
    return __wrap_cudaStreamCreateWithPriority(stream, 0, 0);
}
extern "C" cudaError_t __wrap_cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    return __wrap_cudaStreamCreate(stream);
}

extern "C" void __real_exit(int);
extern "C" void __real_abort();
extern "C" void __real___assert_fail(const char *, const char *, unsigned, const char *);

extern "C" void __wrap_exit(int status) {
    segops_call::give_up("it called exit(%d)", status);
    __real_exit(status);
}

extern "C" void __wrap_abort() {
    segops_call::give_up("it called %s()", "abort");
    __real_abort();
}

extern "C" void __wrap___assert_fail(const char *text, const char *file, unsigned line,
                                     const char *function) {
    segops_call::give_up("the assertion `%s` failed, at %s:%u", text, file, line);
    __real___assert_fail(text, file, line, function);
}
