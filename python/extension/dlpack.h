/* The part of DLPack's ABI (major version 1) that reads an array. */
#ifndef PYTHON_DLPACK_H
#define PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_CUDA = 2, DL_CUDA_MANAGED = 13 };
enum {
    DL_INT = 0,
    DL_UINT = 1,
    DL_FLOAT = 2,
    DL_BFLOAT = 4,
    DL_COMPLEX = 5,
    DL_BOOL = 6,
    DL_E4M3FN = 10,
    DL_E5M2 = 12
};

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} DlType;

/* A capsule named "dltensor" points to a struct that starts with this. */
typedef struct {
    char *data;
    int32_t device_type, device;
    int32_t rank;
    DlType type;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL means contiguous */
    uint64_t byte_offset;
} DlTensor;

/* What `__dlpack_c_exchange_api__` points to. Functions that fail set a Python exception. */
typedef struct {
    uint32_t major, minor;
    void *older_api;
    void (*owning_functions[3])(void);
    int (*view)(void *array, DlTensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device, void **stream);
} DlExchange;

#endif
