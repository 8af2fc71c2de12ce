/* Nodes: arrays and groups. */
#ifndef ZARRJET_NODE_H
#define ZARRJET_NODE_H

#include <zarrjet/context.h>
#include <zarrjet/store.h>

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
  /* For a URL: a JSON object, such as {"anon": true, "region": "us-west-2"}; or NULL. */
  const char* storage_options;
  const zj_credential_source* credentials; /* for a URL; or NULL */
  /* Unless NULL, the path names a node in this store: "" for its root, or "a/b". */
  const zj_store* store;
  /* With neither this nor `fsync`, only a file that replaces another is synced, before it takes the
   * name. With this, nothing is, and a power cut may destroy what was stored before. */
  int32_t never_sync;
  /* Nonzero says that the caller decodes values by the attributes, as xarray does. A read then
   * fails once "scale_factor", "_FillValue" or the like is no longer what the handle shows. */
  int32_t decodes_attributes;
} zj_open_options;

typedef enum zj_kind {
  ZJ_KIND_BOOL = 0,
  ZJ_KIND_INT = 1,
  ZJ_KIND_UINT = 2,
  ZJ_KIND_FLOAT = 3,
  ZJ_KIND_BFLOAT16 = 4,
  ZJ_KIND_COMPLEX = 5,
  /* These kinds, up to ZJ_KIND_BYTES, are read into host memory only. */
  ZJ_KIND_DATETIME = 6,
  ZJ_KIND_TIMEDELTA = 7,
  ZJ_KIND_FIXED_BYTES = 8,
  ZJ_KIND_FIXED_TEXT = 9, /* UTF-32 */
  ZJ_KIND_RAW = 10,
  ZJ_KIND_STRUCTURED = 11,
  ZJ_KIND_TEXT = 12,  /* a zj_string of UTF-8 */
  ZJ_KIND_BYTES = 13, /* a zj_string */
  /* The small numbers, as ml_dtypes defines them. Each has a size of 1. Those of fewer than 8 bits
   * lie in the low bits of their byte, and its other bits mean nothing. */
  ZJ_KIND_FLOAT8_E3M4 = 14,
  ZJ_KIND_FLOAT8_E4M3 = 15,
  ZJ_KIND_FLOAT8_E4M3B11FNUZ = 16,
  ZJ_KIND_FLOAT8_E4M3FN = 17,
  ZJ_KIND_FLOAT8_E4M3FNUZ = 18,
  ZJ_KIND_FLOAT8_E5M2 = 19,
  ZJ_KIND_FLOAT8_E5M2FNUZ = 20,
  ZJ_KIND_FLOAT8_E8M0FNU = 21,
  ZJ_KIND_FLOAT4_E2M1FN = 22,
  ZJ_KIND_INT2 = 23,
  ZJ_KIND_INT4 = 24,
  ZJ_KIND_UINT2 = 25,
  ZJ_KIND_UINT4 = 26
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
  /* JSON: a NumPy type string, a list of fields as in Zarr v2, "string", "bytes", or the name of
   * a number that NumPy lacks, such as "bfloat16" or "int4". */
  const char* descriptor;
} zj_data_type;

typedef enum zj_codec_kind {
  ZJ_CODEC_ARRAY_TO_ARRAY = 0,
  ZJ_CODEC_ARRAY_TO_BYTES = 1,
  ZJ_CODEC_BYTES_TO_BYTES = 2
} zj_codec_kind;

/* Flags. Encoding what the codec has decoded need not give the same values again. */
#define ZJ_CODEC_LOSSY 1U
#define ZJ_CODEC_READ_ONLY 2U
#define ZJ_CODEC_CHECKSUM 4U
/* It comes from the codec hook, and so also counts as lossy. */
#define ZJ_CODEC_HOOKED 8U
/* Its name and configuration need not mean the same in the other version of Zarr. */
#define ZJ_CODEC_VERSION_BOUND 16U

typedef struct zj_codec_traits {
  const char* name; /* as it is stored, without the prefix "numcodecs." */
  int32_t kind;     /* a zj_codec_kind */
  uint32_t flags;   /* ZJ_CODEC_LOSSY and the rest */
  /* If it makes a chunk one stream that a GPU decodes: "zstd", "deflate" or the like. Or NULL. */
  const char* stream;
} zj_codec_traits;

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
  const char* host_reason; /* otherwise why not, in words; or NULL */
  /* How many stored chunks, or outermost shards, lie along each dimension. */
  const int64_t* grid_shape;
  /* Nonzero where another codec is applied to whole shards, so that any read fetches and decodes
   * them whole. They then count as chunks here. */
  int32_t whole_shards;
  /* Of each codec in use, including those of inner chunks. */
  const zj_codec_traits* codec_traits;
  size_t codec_count;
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

/* Opens the array or group at `path`: a directory, an http://, https://, s3://, gs:// or az:// URL,
 * or a zip file at either, where the path may go on inside it. `options` may be NULL. */
ZJ_API zj_status zj_open(const char* path, const zj_open_options* options, zj_node** node,
                         zj_error* error);
/* The usual spelling of a URL's scheme, such as "s3" for "S3A://bucket". NULL unless `location` is
 * a remote URL that zj_open takes. */
ZJ_API const char* zj_remote_scheme(const char* location);
/* Opens the node at `path` ("a" or "a/b") below a group, with the group's options. */
ZJ_API zj_status zj_group_open(const zj_node* group, const char* path, zj_node** node,
                               zj_error* error);
/* Calls `visit` with the name of each direct member, in sorted order. That includes any
 * that zj_group_open would refuse. */
ZJ_API zj_status zj_group_list(const zj_node* group, void (*visit)(const char* name, void* user),
                               void* user, zj_error* error);
ZJ_API const zj_node_info* zj_node_get_info(const zj_node* node);
ZJ_API void zj_node_free(zj_node* node);

/* The indices along `axis`, from `start` up to `stop`, that lie in the same stored chunk or shard
 * as `index`. With it, selections can follow any chunk grid, regular or not. */
ZJ_API zj_status zj_array_chunk_bounds(const zj_node* array, int32_t axis, int64_t index,
                                       int64_t* start, int64_t* stop, zj_error* error);

/* So many neighbouring chunks of one length. */
typedef struct zj_chunk_run {
  int64_t length;
  int64_t count;
} zj_chunk_run;

/* The lengths of the stored chunks or shards along `axis`, of which the last is cut at the array's
 * edge. It sets `count` to the number of runs, and fills in the first `capacity` of them. */
ZJ_API zj_status zj_array_chunk_runs(const zj_node* array, int32_t axis, zj_chunk_run* runs,
                                     size_t capacity, size_t* count, zj_error* error);

/* Room for any chunk's key and its NUL. */
#define ZJ_KEY_SIZE 1024

/* Describes the stored chunk or shard at `position` in the array's `grid_shape`, whether or not it
 * is there: its indices inside the array, from `starts[i]` up to `stops[i]`, and its key below the
 * array. Any of the three may be NULL. A v2 array without "dimension_separator" gets keys with
 * '.', and may also be stored with '/'. */
ZJ_API zj_status zj_array_chunk_at(const zj_node* array, const int64_t* position, int64_t* starts,
                                   int64_t* stops, char key[ZJ_KEY_SIZE], zj_error* error);

typedef struct zj_chunk_list zj_chunk_list;

typedef struct zj_chunk_list_info {
  int64_t count; /* INT64_MAX stands for any more */
  /* Zero where the store cannot list its keys. The list then has every chunk of the grid. */
  int32_t listed;
} zj_chunk_list_info;

/* Lists the chunks or shards that an array has in its store, in any order. It stops once it has
 * more than `most`, unless that is negative. A folder that cannot be listed counts as full, so that
 * reading its chunks tells what is wrong. It blocks, and can be interrupted. A v2 array without
 * "dimension_separator" that has keys of both kinds is ZJ_ERROR_METADATA. */
ZJ_API zj_status zj_array_list_chunks(const zj_node* array, int64_t most, zj_chunk_list** list,
                                      zj_error* error);
ZJ_API const zj_chunk_list_info* zj_chunk_list_get_info(const zj_chunk_list* list);
/* As zj_array_chunk_at, for one of the list. The key is spelled as it is stored. */
ZJ_API zj_status zj_chunk_list_at(const zj_chunk_list* list, int64_t index, int64_t* starts,
                                  int64_t* stops, char key[ZJ_KEY_SIZE], zj_error* error);
ZJ_API void zj_chunk_list_free(zj_chunk_list* list);

/* Calls `visit` once, with a text that differs whenever one of the array's chunks has changed, come
 * or gone; or with an empty one if the store cannot tell. It takes a listing of a bucket, and
 * elsewhere a small request for each chunk. It blocks, and can be interrupted. */
ZJ_API zj_status zj_array_chunks_version(const zj_node* array,
                                         void (*visit)(const char* version, void* user), void* user,
                                         zj_error* error);

/* ---- Creating and changing nodes ----
 *
 * A node handle never changes. A call that changes stored metadata starts from what is stored at
 * that moment, keeps the fields that it does not know, and returns a new handle. It updates the
 * consolidated metadata of the groups above the node too. Replacing, erasing and resizing first
 * wait for the process's pending writes into the node.
 *
 * Once an array has been replaced by one that stores its values differently, every use of an older
 * handle fails, unless that is `immutable`. So does a read or write beyond a shape that has shrunk.
 */

/* What to do about a node that is already there. Anything else that is there, but for an empty
 * directory, is always ZJ_ERROR_EXISTS. */
typedef enum zj_existing {
  ZJ_EXISTING_FAIL = 0,
  ZJ_EXISTING_REPLACE = 1, /* with all that is below it */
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
 *   "dtype"        required: a descriptor as in zj_data_type, of either byte order, or a v3 type
 *   "chunks"       the innermost chunk shape, or "auto" (the default). A length of -1 is the whole
 *                  dimension, and a list of lengths makes the grid rectilinear.
 *   "shards"       the shard shape, "auto", or {"shape": ..., "index_location": ...}
 *   "filters", "compressors"  "auto" (the default), a codec, or a list of codecs
 *   "serializer"   "auto" (the default), or a codec
 *   "fill_value"   as in metadata; for v2, the string "none" stores null, which is the default with
 *                  dimension names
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
/* Gives an array a new shape of the same rank. What a smaller shape cuts off is erased, and what a
 * larger one adds reads as the fill value. */
ZJ_API zj_status zj_array_resize(zj_context* context, const zj_node* array, const int64_t* shape,
                                 size_t ndim, zj_node** changed, zj_error* error);

#endif /* ZARRJET_NODE_H */
