/* Views: what to read or write. Making one reads nothing. */
#ifndef ZARRJET_VIEW_H
#define ZARRJET_VIEW_H

#include <zarrjet/node.h>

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
ZJ_API zj_status zj_array_select(const zj_node* array, const zj_selector* selectors, size_t count,
                                 zj_view** view, zj_error* error);
/* Single elements, arranged in `shape`. `coordinates` has one list per dimension of the array, each
 * with one index per element of the view, in C order. Negative indices count from the end. */
ZJ_API zj_status zj_array_points(const zj_node* array, const int64_t* const* coordinates,
                                 size_t ndim, const int64_t* shape, zj_view** view,
                                 zj_error* error);
/* Joins views of one data type along a new axis, or along one they have. A negative axis counts
 * from the end. */
ZJ_API zj_status zj_view_stack(const zj_view* const* views, size_t count, int32_t axis,
                               zj_view** view, zj_error* error);
ZJ_API zj_status zj_view_concat(const zj_view* const* views, size_t count, int32_t axis,
                                zj_view** view, zj_error* error);

/* Each call below makes a new view, whose values are those of `source` after the operation. A read
 * does all of them in the one pass that writes the destination. Negative axes count from the end.
 */

/* An outer selection, as zj_array_select. */
ZJ_API zj_status zj_view_select(const zj_view* source, const zj_selector* selectors, size_t count,
                                zj_view** view, zj_error* error);
/* The `count` ranges from `starts[i]` up to `stops[i]` along `axis`, one after another. Each lies
 * inside the axis; they may be empty, overlap and come in any order. */
ZJ_API zj_status zj_view_ranges(const zj_view* source, int32_t axis, const int64_t* starts,
                                const int64_t* stops, size_t count, zj_view** view,
                                zj_error* error);

/* As a crop's length: one index is taken, and the axis is dropped. */
enum { ZJ_CROP_INDEX = -1 };

/* `count` boxes of one shape, along a new first axis. `lengths` has one for each of the first
 * `ndim` axes of `source`, and its other axes are taken whole. `starts` has `ndim` for each crop,
 * and so has `flips` unless it is NULL: where that is not 0, the crop is reversed along the axis.
 * A crop that leaves `source` is ZJ_ERROR_INDEX. */
ZJ_API zj_status zj_view_crops(const zj_view* source, size_t count, size_t ndim,
                               const int64_t* starts, const int64_t* lengths, const uint8_t* flips,
                               zj_view** view, zj_error* error);
/* The same elements in C order. One length may be -1, which stands for the rest. */
ZJ_API zj_status zj_view_reshape(const zj_view* source, size_t ndim, const int64_t* shape,
                                 zj_view** view, zj_error* error);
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
 * NaN as 0; from an integer they wrap. From or to a small number, a NaN keeps its sign. A float
 * without infinity overflows to NaN, or without that to its largest number. */
ZJ_API zj_status zj_view_astype(const zj_view* source, int32_t kind, size_t size, zj_view** view,
                                zj_error* error);
/* Converts one element in host memory, such as a fill value or a value to pad with, as a write
 * does: a value that does not fit is ZJ_ERROR_INVALID_ARGUMENT. */
ZJ_API zj_status zj_cast_element(int32_t from_kind, size_t from_size, const void* from,
                                 int32_t to_kind, size_t to_size, void* to, zj_error* error);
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
/* As above, with numbers in C order that may vary along any axes. Each shape has a length for each
 * axis of `source`: the same one, or 1. */
ZJ_API zj_status zj_view_normalize_broadcast(const zj_view* source, const double* mean,
                                             const int64_t* mean_shape, const double* deviation,
                                             const int64_t* deviation_shape, const double* nan,
                                             zj_view** view, zj_error* error);
/* `low` in place of smaller values, and then `high` in place of greater ones; NaN stays. Each is
 * one element of the view's data type, which is bool, an integer or a float, or NULL for none. */
ZJ_API zj_status zj_view_clip(const zj_view* source, const void* low, const void* high,
                              zj_view** view, zj_error* error);
/* `other` wherever `mask` is false. That is a view of bool, which is broadcast as in NumPy. `other`
 * is one element of the view's data type, which is bool, an integer or a float, or NULL for 0. */
ZJ_API zj_status zj_view_where(const zj_view* source, const zj_view* mask, const void* other,
                               zj_view** view, zj_error* error);

ZJ_API const zj_view_info* zj_view_get_info(const zj_view* view);
/* The bytes that the view's values take in C order. It fails if they are 2^63 or more. */
ZJ_API zj_status zj_view_byte_size(const zj_view* view, size_t* size, zj_error* error);
ZJ_API void zj_view_free(zj_view* view);

#endif /* ZARRJET_VIEW_H */
