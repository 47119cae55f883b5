#include "tuner/inject/inject.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 48 };

/* What a launch passes through. */
static const char *const passages[] = {INJECTED_LIBRARY, "libcupti", "libcuda.",
                                       "libcudart",      "libasan",  "libtsan"};

/* Libraries whose kernels come without source, by the start of their files' names. */
static const char *const libraries[][2] = {{"libcublas", "cuBLAS"},
                                           {"libcudnn", "cuDNN"},
                                           {"libcufft", "cuFFT"},
                                           {"libcusparse", "cuSPARSE"},
                                           {"libcusolver", "cuSOLVER"},
                                           {"libcurand", "cuRAND"},
                                           {"libcutensor", "cuTENSOR"},
                                           {"libnpp", "NPP"},
                                           {"libnccl", "NCCL"},
                                           {"libnvinfer", "TensorRT"},
                                           {"libtorch_cuda", "PyTorch"},
                                           {"libtorch_python", "PyTorch"},
                                           {"__triton_launcher", "Triton"},
                                           {"xla_cuda_plugin", "XLA"},
                                           {"libtensorflow", "TensorFlow"}};

static bool is_called(const char *path, const char *start) {
    return strncmp(basename(path), start, strlen(start)) == 0;
}

static bool is_passage(const char *path) {
    for (size_t i = 0; i < COUNT_OF(passages); i++)
        if (is_called(path, passages[i]))
            return true;
    return false;
}

/* Empty for the executable. */
static const char *caller_file(void) {
    void *frames[MOST_FRAMES];
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        Dl_info info;
        struct link_map *module = NULL;
        if (dladdr1(frames[i], &info, (void **)&module, RTLD_DL_LINKMAP) && module &&
            !is_passage(module->l_name))
            return module->l_name;
    }
    return "";
}

void caller_path(char path[PATH_MAX]) {
    const char *file = caller_file();
    if (!realpath(*file ? file : "/proc/self/exe", path))
        *path = '\0';
}

const char *caller_library(void) {
    const char *file = caller_file();
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (is_called(file, libraries[i][0]))
            return libraries[i][1];
    return NULL;
}
