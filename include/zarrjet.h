/* zarrjet: moves Zarr arrays between storage and GPU or host memory. This is the C99 interface.
 *
 * A call that can fail returns a status and, unless `error` is NULL, fills it with a message.
 * Handles are independent: free them in any order. Every call but the `_free` ones may be made
 * from many threads at once. Strings are UTF-8.
 *
 * A struct that starts with `struct_size` may grow. Zero it, set that field to its `sizeof`, and
 * every other field has its default. */
#ifndef ZARRJET_H
#define ZARRJET_H

#include <stddef.h>
#include <stdint.h>

#define ZJ_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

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

/* ---- Contexts: threads, working memory and statistics ---- */

typedef struct zj_context zj_context;

typedef enum zj_decoder {
  ZJ_DECODER_AUTO = 0,   /* each stream where it finishes first */
  ZJ_DECODER_NVCOMP = 1, /* on the GPU wherever nvCOMP has the codec; an error without nvCOMP */
  ZJ_DECODER_HOST = 2
} zj_decoder;

/* Who compresses values that are in GPU memory. The host compresses those in host memory. */
typedef enum zj_encoder {
  ZJ_ENCODER_AUTO = 0,   /* the GPU where nvCOMP has the codec, unless the write is small */
  ZJ_ENCODER_NVCOMP = 1, /* the GPU wherever nvCOMP has the codec; an error without nvCOMP */
  ZJ_ENCODER_HOST = 2    /* the only one that honours compression levels */
} zj_encoder;

typedef struct zj_context_options {
  size_t struct_size;
  int32_t device;
  int32_t decoder; /* a zj_decoder */
  int32_t threads; /* 0: one per core that the process may use */
  /* Bytes of working memory. 0: 4 GiB, or 8 GiB with a gpu_cache, and at most a quarter of the GPU.
   */
  uint64_t gpu_memory;
  uint64_t host_memory; /* likewise; 0: 1 GiB */
  /* Files to try for nvCOMP before the loader's search path, separated by ':'. */
  const char* nvcomp_paths;
  /* Bytes of stored data to keep for later reads, beside the working memory; 0: none. */
  uint64_t gpu_cache;
  uint64_t host_cache; /* pinned, in a context on a GPU */
  int32_t encoder;     /* a zj_encoder */
} zj_context_options;

/* Valid until the context is freed. */
typedef struct zj_context_info {
  int32_t device;
  int32_t decoder;
  int32_t threads;
  uint64_t gpu_memory;
  uint64_t host_memory;
  const char* device_name;
  const char* nvcomp_version; /* NULL where nvCOMP is not in use */
  const char* nvcomp_problem; /* why nvCOMP was wanted and could not be loaded, or NULL */
  uint64_t gpu_cache;
  uint64_t host_cache;
  int32_t encoder;
} zj_context_info;

typedef struct zj_stat {
  const char* name; /* static */
  uint64_t value;
} zj_stat;

ZJ_API zj_status zj_context_create(const zj_context_options* options, zj_context** context,
                                   zj_error* error);
ZJ_API const zj_context_info* zj_context_get_info(const zj_context* context);
/* Writes up to `capacity` counters and returns how many there are. */
ZJ_API size_t zj_context_stats(const zj_context* context, zj_stat* stats, size_t capacity);
/* Waits for the reads and writes that are in flight. Fails with the error of the first write whose
 * failure has not yet been reported, here or by zj_request_result. */
ZJ_API zj_status zj_context_flush(zj_context* context, zj_error* error);
/* Finishes the writes in flight, cancels the reads, and releases threads and memory. It fails as
 * zj_context_flush does, and the context is closed either way. */
ZJ_API zj_status zj_context_close(zj_context* context, zj_error* error);
/* Closes the context if it is open. */
ZJ_API void zj_context_free(zj_context* context);

/* ---- Nodes: arrays and groups ---- */

typedef struct zj_node zj_node;

typedef enum zj_missing { ZJ_MISSING_FILL = 0, ZJ_MISSING_RAISE = 1 } zj_missing;

typedef enum zj_consolidated {
  ZJ_CONSOLIDATED_IF_PRESENT = 0,
  ZJ_CONSOLIDATED_REQUIRE = 1,
  ZJ_CONSOLIDATED_IGNORE = 2
} zj_consolidated;

typedef struct zj_open_options {
  size_t struct_size;
  int32_t missing;      /* a zj_missing */
  int32_t consolidated; /* a zj_consolidated */
  int32_t immutable;    /* nonzero promises that the store does not change */
  /* The text of an array's zarr.json or .zarray, to use in place of the stored one; or NULL. */
  const char* metadata;
  int32_t writable; /* nonzero allows changes; it excludes `immutable` */
  int32_t fsync;    /* nonzero makes each change reach the disk before it counts as done */
} zj_open_options;

typedef enum zj_kind {
  ZJ_KIND_BOOL = 0,
  ZJ_KIND_INT = 1,
  ZJ_KIND_UINT = 2,
  ZJ_KIND_FLOAT = 3,
  ZJ_KIND_BFLOAT16 = 4,
  ZJ_KIND_COMPLEX = 5,
  /* The kinds below are read into host memory only. */
  ZJ_KIND_DATETIME = 6,
  ZJ_KIND_TIMEDELTA = 7,
  ZJ_KIND_FIXED_BYTES = 8,
  ZJ_KIND_FIXED_TEXT = 9, /* UTF-32 */
  ZJ_KIND_RAW = 10,
  ZJ_KIND_STRUCTURED = 11,
  ZJ_KIND_TEXT = 12, /* a zj_string of UTF-8 */
  ZJ_KIND_BYTES = 13 /* a zj_string */
} zj_kind;

/* A variable-length element. It is not NUL-terminated, and lives as long as its request. */
typedef struct zj_string {
  const char* data;
  size_t size;
} zj_string;

/* An element in memory. Results always have native byte order. */
typedef struct zj_data_type {
  int32_t kind; /* a zj_kind */
  size_t size;
  /* JSON: a NumPy type string, a list of fields as in Zarr v2, "bfloat16", "string" or "bytes". */
  const char* descriptor;
} zj_data_type;

typedef struct zj_array_info {
  size_t ndim;
  const int64_t* shape;
  const int64_t* chunks; /* the innermost chunk shape; NULL where chunks vary (rectilinear) */
  const int64_t* shards; /* the outermost shard shape; NULL without shards, or where they vary */
  const char* const* dimension_names; /* NULL without names; a single name may be NULL too */
  zj_data_type data_type;
  /* One element, or a variable-length element's own bytes. NULL where v2 metadata has none. */
  const void* fill_value;
  size_t fill_value_size;
  const char* codecs; /* a JSON list in v3 form, whichever version the array has */
  /* Nonzero where a GPU can decode the chunks, going by the metadata. */
  int32_t gpu_decodable;
} zj_array_info;

/* Valid until the node is freed. JSON here may hold bare NaN and Infinity. */
typedef struct zj_node_info {
  const char* location;
  int32_t zarr_format;
  const char* metadata;       /* JSON: zarr.json, .zarray or .zgroup */
  const char* attributes;     /* a JSON object */
  const zj_array_info* array; /* NULL for a group */
  int32_t writable;
} zj_node_info;

/* Opens the array or group in the directory `path`. `options` may be NULL. */
ZJ_API zj_status zj_open(const char* path, const zj_open_options* options, zj_node** node,
                         zj_error* error);
/* Opens the node at `path` ("a" or "a/b") below a group, with the group's options. */
ZJ_API zj_status zj_group_open(const zj_node* group, const char* path, zj_node** node,
                               zj_error* error);
/* Calls `visit` with the name of each direct member, in sorted order. */
ZJ_API zj_status zj_group_list(const zj_node* group, void (*visit)(const char* name, void* user),
                               void* user, zj_error* error);
ZJ_API const zj_node_info* zj_node_get_info(const zj_node* node);
ZJ_API void zj_node_free(zj_node* node);

/* ---- Creating and changing nodes ----
 *
 * A node handle never changes. A call that changes stored metadata starts from what is stored at
 * that moment, keeps the fields that it does not know, and returns a new handle. If the node was
 * reached through a group with consolidated metadata, it updates that copy too. */

/* What to do about a node that is already there. Anything else that is there, but for an empty
 * directory, is always ZJ_ERROR_EXISTS. */
typedef enum zj_existing {
  ZJ_EXISTING_FAIL = 0,
  ZJ_EXISTING_REPLACE = 1, /* it is erased, with all that is below it */
  ZJ_EXISTING_OPEN = 2
} zj_existing;

/* Creates a node at `path` and opens it for writing. `options` may be NULL. `spec` is a JSON
 * object, in which an absent or null member has its default:
 *
 *   "node_type"    "array" (the default) or "group"
 *   "zarr_format"  2 or 3 (the default, or in a group the group's)
 *   "attributes"   an object
 *   "metadata"     a whole zarr.json or .zarray, in place of the members below
 *
 *   "shape"        required
 *   "dtype"        required: a descriptor as in zj_data_type, of either byte order, or a v3 data
 * type "chunks"       the innermost chunk shape, or "auto" (the default). A length of -1 is the
 * whole dimension, and a list of lengths makes the grid rectilinear. "shards"       the shard
 * shape, "auto", or {"shape": ..., "index_location": ...} "filters", "compressors"  "auto" (the
 * default), a codec, or a list of codecs "serializer"   "auto" (the default), or a codec
 *   "fill_value"   as in metadata; for v2, the string "none" stores null
 *   "order"        "C" (the default) or "F"
 *   "chunk_key_encoding"  as in v3 metadata
 *   "dimension_names"     a list
 *
 * A codec is its v2 or v3 metadata, whichever format the array has, or a short name such as
 * "blosc-lz4", "blosc-zstd", "zstd" or "gzip". */
ZJ_API zj_status zj_create(const char* path, const char* spec, int32_t existing,
                           const zj_open_options* options, zj_node** node, zj_error* error);
/* Likewise at `path` below a group. Absent groups on the way are created. */
ZJ_API zj_status zj_group_create(const zj_node* group, const char* path, const char* spec,
                                 int32_t existing, zj_node** node, zj_error* error);
/* Erases the node at `path` below a group, with all that is below it. */
ZJ_API zj_status zj_group_erase(const zj_node* group, const char* path, zj_error* error);
/* Stores the metadata of all the nodes below a group in the group's own. */
ZJ_API zj_status zj_group_consolidate(const zj_node* group, zj_node** changed, zj_error* error);
/* Removes the attributes named in the JSON list `removed`, then sets those in the JSON object
 * `updates`. Either may be NULL. */
ZJ_API zj_status zj_node_update_attributes(const zj_node* node, const char* updates,
                                           const char* removed, zj_node** changed, zj_error* error);
/* Gives an array a new shape of the same rank, after the context's earlier writes to it. What a
 * smaller shape cuts off is erased. */
ZJ_API zj_status zj_array_resize(zj_context* context, const zj_node* array, const int64_t* shape,
                                 size_t ndim, zj_node** changed, zj_error* error);

/* ---- Views: what to read. Making one reads nothing. ---- */

typedef struct zj_view zj_view;

typedef enum zj_selector_kind {
  ZJ_SELECT_ALL = 0,
  ZJ_SELECT_INDEX = 1, /* `start`; the dimension is dropped */
  ZJ_SELECT_SLICE = 2, /* `count` indices from `start`, `step` apart; `step` may be negative */
  ZJ_SELECT_LIST = 3   /* `count` `indices`, in any order, repeats allowed */
} zj_selector_kind;

/* One dimension of an outer selection. A negative index, alone or in a list, counts from the end.
 */
typedef struct zj_selector {
  int32_t kind; /* a zj_selector_kind */
  int64_t start;
  int64_t step;
  int64_t count;
  const int64_t* indices; /* copied */
} zj_selector;

/* Valid until the view is freed. */
typedef struct zj_view_info {
  size_t ndim;
  const int64_t* shape;
  zj_data_type data_type;
} zj_view_info;

/* An outer selection. Dimensions after the first `count` are taken whole. */
ZJ_API zj_status zj_view_select(const zj_node* array, const zj_selector* selectors, size_t count,
                                zj_view** view, zj_error* error);
/* Single elements, arranged in `shape`. `coordinates` has one list per dimension of the array, each
 * with one index per element of the view, in C order. Negative indices count from the end. */
ZJ_API zj_status zj_view_points(const zj_node* array, const int64_t* const* coordinates,
                                size_t ndim, const int64_t* shape, zj_view** view, zj_error* error);
/* Joins views of one data type along a new axis, or along one they have. A negative axis counts
 * from the end. */
ZJ_API zj_status zj_view_stack(const zj_view* const* views, size_t count, int32_t axis,
                               zj_view** view, zj_error* error);
ZJ_API zj_status zj_view_concat(const zj_view* const* views, size_t count, int32_t axis,
                                zj_view** view, zj_error* error);

/* Each call below makes a new view, whose values are those of `source` after the operation. A read
 * does all of them in the one pass that writes the destination. Negative axes count from the end.
 */

/* An outer selection, as zj_view_select. `source` may not hold points. */
ZJ_API zj_status zj_view_index(const zj_view* source, const zj_selector* selectors, size_t count,
                               zj_view** view, zj_error* error);
/* The `count` ranges from `starts[i]` up to `stops[i]` along `axis`, one after another. Each lies
 * inside the axis; they may be empty, overlap and come in any order. */
ZJ_API zj_status zj_view_ranges(const zj_view* source, int32_t axis, const int64_t* starts,
                                const int64_t* stops, size_t count, zj_view** view,
                                zj_error* error);
/* Axis i of the result is axis `axes[i]` of `source`. */
ZJ_API zj_status zj_view_transpose(const zj_view* source, const int32_t* axes, size_t count,
                                   zj_view** view, zj_error* error);

/* The modes of numpy.pad. */
typedef enum zj_pad_mode {
  ZJ_PAD_CONSTANT = 0,
  ZJ_PAD_EDGE = 1,
  ZJ_PAD_WRAP = 2,
  ZJ_PAD_REFLECT = 3,
  ZJ_PAD_SYMMETRIC = 4
} zj_pad_mode;

/* Adds `before[i]` and `after[i]` elements to each axis. For ZJ_PAD_CONSTANT, `value` is one
 * element of the view's data type, which is copied, or NULL for zeros. */
ZJ_API zj_status zj_view_pad(const zj_view* source, const int64_t* before, const int64_t* after,
                             int32_t mode, const void* value, zj_view** view, zj_error* error);
/* Converts between bool, integers and floats; `kind` is a zj_kind. Floats round to nearest even,
 * and every NaN becomes the positive quiet NaN. From a float, integers truncate and saturate, with
 * NaN as 0; from an integer they wrap. */
ZJ_API zj_status zj_view_astype(const zj_view* source, int32_t kind, size_t size, zj_view** view,
                                zj_error* error);
/* In a float32 or float64 view, elements that equal one of the `count` values, rounded to that
 * type, become NaN. */
ZJ_API zj_status zj_view_mask(const zj_view* source, const double* values, size_t count,
                              zj_view** view, zj_error* error);
/* x * scale + offset in a float32 or float64 view, as two operations in that type. */
ZJ_API zj_status zj_view_rescale(const zj_view* source, double scale, double offset, zj_view** view,
                                 zj_error* error);
/* (x - mean) / deviation in float32, or in float64 for a float64 view, which is then the data type.
 * Both lists have `count` values: one, or one per index of `axis`. Unless `nan` is NULL, a NaN
 * result is replaced by it. */
ZJ_API zj_status zj_view_normalize(const zj_view* source, const double* mean,
                                   const double* deviation, size_t count, int32_t axis,
                                   const double* nan, zj_view** view, zj_error* error);

ZJ_API const zj_view_info* zj_view_get_info(const zj_view* view);
ZJ_API void zj_view_free(zj_view* view);

/* ---- Reads ---- */

typedef struct zj_request zj_request;

/* Memory with the view's shape and data type. It may have any alignment. */
typedef struct zj_destination {
  size_t struct_size;
  void* data;
  int32_t device;         /* ZJ_DEVICE_CPU, or the context's GPU */
  const int64_t* strides; /* in bytes, one per dimension; NULL for C order */
  /* A cudaStream_t. Nothing is written until the work queued on it before the read has finished.
   * NULL is the legacy default stream. */
  void* stream;
} zj_destination;

/* Reads and waits. On return the values are in place for every stream. After a failure the
 * destination's content is unspecified. Variable-length types need zj_read_async, whose request
 * owns the strings. */
ZJ_API zj_status zj_read(zj_context* context, const zj_view* view,
                         const zj_destination* destination, zj_error* error);

/* A flag: the caller is about to wait, so its thread may do the first piece of the work. That
 * saves small reads a hand-over between threads. */
#define ZJ_READ_LEND_THREAD 1U

/* Starts a read. The destination must live until the request has ended. While no caller waits for
 * any read, only half the context's threads work. */
ZJ_API zj_status zj_read_async(zj_context* context, const zj_view* view,
                               const zj_destination* destination, uint32_t flags,
                               zj_request** request, zj_error* error);
/* Returns nonzero once the request has ended, waiting up to `seconds`; if negative, without limit.
 */
ZJ_API int32_t zj_request_wait(const zj_request* request, double seconds);
/* Waits for the end and returns the outcome. */
ZJ_API zj_status zj_request_result(const zj_request* request, zj_error* error);
/* Asks the request to stop, without waiting. Returns nonzero if it will end as cancelled. */
ZJ_API int32_t zj_request_cancel(zj_request* request);
/* Cancels a read that has not ended, or lets a write finish, and waits until the request no longer
 * touches the caller's memory. */
ZJ_API void zj_request_free(zj_request* request);

/* ---- Writes ----
 *
 * The target is a view of one writable array that selects or transposes, and no more. Where it
 * names an element twice, the last value is stored. Each chunk or shard is replaced atomically, so
 * after a failure or a cancellation each is wholly old or wholly new. */

/* Memory with the view's shape. It may have any alignment. */
typedef struct zj_source {
  size_t struct_size;
  const void* data;
  int32_t device;         /* ZJ_DEVICE_CPU, or the context's GPU */
  const int64_t* strides; /* in bytes, one per dimension, where 0 broadcasts; NULL for C order */
  /* A cudaStream_t. Nothing is read until the work queued on it before the write has finished. */
  void* stream;
  /* The elements' zj_kind and size, which convert as in zj_view_astype. A size of 0 stands for the
   * view's data type. Variable-length elements are zj_strings. */
  int32_t kind;
  size_t size;
} zj_source;

/* Writes and waits. */
ZJ_API zj_status zj_write(zj_context* context, const zj_view* view, const zj_source* source,
                          zj_error* error);
/* Starts a write. The source must stay as it is until the request has ended. A context's writes to
 * one chunk take effect in the order of the calls; reads do not wait for them. The call blocks
 * while earlier writes hold more bytes than the context's working memory. */
ZJ_API zj_status zj_write_async(zj_context* context, const zj_view* view, const zj_source* source,
                                zj_request** request, zj_error* error);
/* Adds a source of `shape` to the end of the stored array along `axis`. The other lengths must be
 * the array's. The metadata changes last, so an interrupted append leaves the old array. */
ZJ_API zj_status zj_array_append(zj_context* context, const zj_node* array, int32_t axis,
                                 const int64_t* shape, size_t ndim, const zj_source* source,
                                 zj_node** changed, zj_error* error);

#ifdef __cplusplus
}
#endif

#endif /* ZARRJET_H */
