/* The version, errors and devices. */
#ifndef ZARRJET_BASE_H
#define ZARRJET_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define ZJ_LINKAGE extern "C"
#else
#define ZJ_LINKAGE
#endif

#ifdef __GNUC__
#define ZJ_API ZJ_LINKAGE __attribute__((visibility("default")))
#else
#define ZJ_API ZJ_LINKAGE
#endif

/* Of these headers. */
#define ZJ_VERSION_MAJOR 0
#define ZJ_VERSION_MINOR 2
#define ZJ_VERSION_PATCH 0

/* "major.minor.patch" of the library that is loaded. */
ZJ_API const char* zj_version(void);

/* ---- Errors ---- */

typedef enum zj_status {
  ZJ_OK = 0,
  ZJ_ERROR_INVALID_ARGUMENT = 1,
  ZJ_ERROR_INDEX = 2,         /* a selection reaches outside the array */
  ZJ_ERROR_NOT_FOUND = 3,     /* no node at a path, or an absent chunk under ZJ_MISSING_RAISE */
  ZJ_ERROR_METADATA = 4,      /* invalid metadata */
  ZJ_ERROR_UNSUPPORTED = 5,   /* valid, but beyond this library or one of its limits */
  ZJ_ERROR_CORRUPT_CHUNK = 6, /* stored bytes contradict themselves or the metadata */
  ZJ_ERROR_STORE = 7,         /* the storage failed */
  ZJ_ERROR_DEVICE = 8,        /* the GPU, its driver or nvCOMP is absent or failed */
  ZJ_ERROR_OUT_OF_MEMORY = 9,
  ZJ_ERROR_CANCELLED = 10,
  ZJ_ERROR_INTERNAL = 11,
  ZJ_ERROR_EXISTS = 12,   /* something is in the way of a new node */
  ZJ_ERROR_READ_ONLY = 13 /* a change to a node that was not opened for writing */
} zj_status;

typedef struct zj_error {
  char message[2048];
} zj_error;

/* A static string such as "ZJ_ERROR_INDEX", or "unknown". */
ZJ_API const char* zj_status_name(int32_t status);

/* ---- Devices ---- */

/* A device is a CUDA ordinal, or this. */
#define ZJ_DEVICE_CPU (-1)

/* The calling thread's current GPU. Where none is usable, the error says why. */
ZJ_API zj_status zj_current_device(int32_t* device, zj_error* error);

/* GPU memory for callers that have no allocator of their own. */
typedef struct zj_buffer zj_buffer;
ZJ_API zj_status zj_buffer_create(int32_t device, size_t size, zj_buffer** buffer, zj_error* error);
ZJ_API void* zj_buffer_data(const zj_buffer* buffer);
/* Copies the whole buffer to `host` and waits for that. */
ZJ_API zj_status zj_buffer_copy_to_host(const zj_buffer* buffer, void* host, zj_error* error);
/* Waits for GPU work that may still use the buffer. */
ZJ_API void zj_buffer_free(zj_buffer* buffer);

#endif /* ZARRJET_BASE_H */
