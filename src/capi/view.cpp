// The C interface: views.
#include <utility>

#include "capi/handles.hpp"
#include "node/memory_array.hpp"
#include "view/conversion.hpp"
#include "view/pad.hpp"
#include "view/reindex.hpp"

static_assert(static_cast<int>(zj::PadMode::symmetric) == ZJ_PAD_SYMMETRIC);
static_assert(zj::kCropIndex == ZJ_CROP_INDEX);

zj_view* zj::make_handle(View view) {
  view.parts.compact();
  auto shared = std::make_shared<const zj::View>(std::move(view));
  const zj_view_info info{.ndim = shared->shape.size(),
                          .shape = shared->shape.data(),
                          .data_type = zj::describe(shared->data_type)};
  return new zj_view{.view = std::move(shared), .info = info};
}

namespace {

template <class T>
std::span<const T> span_of(const T* values, std::int64_t count, const char* name) {
  if (count < 0) zj::fail(zj::ErrorCode::invalid_argument, "{} has a negative length", name);
  if (count == 0) return {};
  return {&zj::required(values, name), values + count};
}

template <class T>
std::vector<T> copy_of(const T* values, std::int64_t count, const char* name) {
  const auto given = span_of(values, count, name);
  return {given.begin(), given.end()};
}

zj::Statistic to_statistic(const zj::View& view, const double* values, zj::Shape shape,
                           const char* name) {
  zj::check_broadcast(shape, view.shape, name);
  return {.values = span_of(values, zj::checked_product(shape).value_or(-1), name),
          .shape = std::move(shape)};
}

std::optional<double> optional_of(const double* value) {
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

zj::Selector to_selector(const zj_selector& given, std::int64_t length) {
  zj::check_choice(given.kind, ZJ_SELECT_LIST, "kind of selector");
  switch (given.kind) {
    case ZJ_SELECT_INDEX:
      return {.start = given.start, .axis = zj::Selector::kDropped};
    case ZJ_SELECT_SLICE:
      return {.start = given.start, .step = given.step, .count = given.count};
    case ZJ_SELECT_LIST:
      return {.list = std::make_shared<zj::Shape>(copy_of(given.indices, given.count, "indices"))};
    default:
      return {.count = length};
  }
}

std::vector<zj::Selector> to_selectors(const zj_selector* given, size_t count,
                                       zj::ShapeView shape) {
  std::vector<zj::Selector> selectors;
  selectors.reserve(shape.size());
  for (std::size_t d = 0; d < count; ++d) {
    selectors.push_back(
        to_selector((&zj::required(given, "selectors"))[d], d < shape.size() ? shape[d] : 0));
  }
  return selectors;
}

/// One element in memory, as `ArrayMetadata::fill_value` holds it.
std::vector<std::uint8_t> to_value(const zj::DataType& type, const void* element) {
  if (element == nullptr) return std::vector<std::uint8_t>(type.variable_length() ? 0 : type.size);
  const zj_string bytes = type.variable_length()
                              ? *static_cast<const zj_string*>(element)
                              : zj_string{static_cast<const char*>(element), type.size};
  return {bytes.data, bytes.data + bytes.size};
}

template <class Operation>
zj_status derive(const zj_view* source, zj_view** view, zj_error* error, Operation operation) {
  return zj::produce(view, "view", error,
                     [&] { return make_handle(operation(*zj::required(source, "source").view)); });
}

zj_status join(decltype(&zj::stack) how, const zj_view* const* views, size_t count, int32_t axis,
               zj_view** view, zj_error* error) {
  return zj::produce(view, "view", error, [&] {
    std::vector<const zj::View*> parts(count);
    for (std::size_t i = 0; i < count; ++i) {
      parts[i] = zj::required((&zj::required(views, "views"))[i], "a view").view.get();
    }
    return make_handle(how(parts, axis));
  });
}

}  // namespace

zj_status zj_array_select(const zj_node* array, const zj_selector* selectors, size_t count,
                          zj_view** view, zj_error* error) {
  return zj::produce(view, "view", error, [&] {
    return make_handle(zj::select(
        zj::array_of(array), to_selectors(selectors, count, zj::array_of(array)->metadata->shape)));
  });
}

zj_status zj_array_points(const zj_node* array, const int64_t* const* coordinates, size_t ndim,
                          const int64_t* shape, zj_view** view, zj_error* error) {
  return zj::produce(view, "view", error, [&] {
    zj::Points points{.shape = copy_of(shape, static_cast<std::int64_t>(ndim), "shape")};
    const auto count = zj::checked_product(points.shape);
    if (!count || std::ranges::any_of(points.shape, [](auto extent) { return extent < 0; })) {
      zj::fail(zj::ErrorCode::invalid_argument, "the points' shape is negative or too large");
    }
    for (std::size_t d = 0; d < zj::array_of(array)->metadata->shape.size(); ++d) {
      points.coordinates.push_back(
          copy_of((&zj::required(coordinates, "coordinates"))[d], *count, "a coordinate list"));
    }
    return make_handle(zj::select_points(zj::array_of(array), std::move(points)));
  });
}

zj_status zj_view_from_memory(zj_context* context, const zj_source* values, size_t ndim,
                              const int64_t* shape, zj_view** view, zj_error* error) {
  return zj::produce(view, "view", error, [&] {
    zj::Context& owner = zj::required(context, "context").context;
    const auto given = zj::versioned(values, "values");
    zj::check_choice(given.kind, ZJ_KIND_UINT4, "kind of data type");
    zj::check_rank(ndim);
    const zj::View whole{
        .shape = copy_of(shape, ndim, "shape"),
        .data_type = zj::memory_type(static_cast<zj::Kind>(given.kind), given.size)};
    for (const std::int64_t length : whole.shape) {
      if (length < 0 || length > zj::kMaxExtent) {
        zj::fail(zj::ErrorCode::invalid_argument, "an axis cannot be {} long", length);
      }
    }
    if (zj::byte_size(whole, given.size) == 0) return make_handle(whole);
    const zj::MemoryValues memory{
        .data = static_cast<const std::uint8_t*>(given.data),
        .strides = zj::strides_of(whole, given.size, given.data, given.strides),
        .on_host = given.device == ZJ_DEVICE_CPU,
        .on_device = owner.is_on_device(whole.data_type, given.device)};
    if (!memory.on_host) owner.engine()->await_stream(given.data, given.stream);
    return make_handle(zj::view_of_memory(whole.data_type, whole.shape, memory));
  });
}

zj_status zj_view_stack(const zj_view* const* views, size_t count, int32_t axis, zj_view** view,
                        zj_error* error) {
  return join(zj::stack, views, count, axis, view, error);
}

zj_status zj_view_concat(const zj_view* const* views, size_t count, int32_t axis, zj_view** view,
                         zj_error* error) {
  return join(zj::concat, views, count, axis, view, error);
}

zj_status zj_view_select(const zj_view* source, const zj_selector* selectors, size_t count,
                         zj_view** view, zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    return zj::reindex(old, to_selectors(selectors, count, old.shape));
  });
}

zj_status zj_view_ranges(const zj_view* source, int32_t axis, const int64_t* starts,
                         const int64_t* stops, size_t count, zj_view** view, zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    return zj::ranges(old, axis, copy_of(starts, count, "starts"), copy_of(stops, count, "stops"));
  });
}

zj_status zj_view_crops(const zj_view* source, size_t count, size_t ndim, const int64_t* starts,
                        const int64_t* lengths, const uint8_t* flips, zj_view** view,
                        zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    const zj::Shape table{static_cast<std::int64_t>(count), static_cast<std::int64_t>(ndim)};
    if (table[0] < 0 || table[0] > zj::kMaxExtent) {
      zj::fail(zj::ErrorCode::invalid_argument, "there cannot be {} crops", count);
    }
    const std::int64_t size = zj::checked_product(table).value_or(-1);
    return zj::crops(old, table[0], span_of(starts, size, "starts"),
                     span_of(lengths, table[1], "lengths"),
                     span_of(flips, flips != nullptr ? size : 0, "flips"));
  });
}

zj_status zj_view_reshape(const zj_view* source, size_t ndim, const int64_t* shape, zj_view** view,
                          zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    return zj::reshape(old, copy_of(shape, ndim, "shape"));
  });
}

zj_status zj_view_transpose(const zj_view* source, const int32_t* axes, size_t count,
                            zj_view** view, zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    return zj::transpose(old, copy_of(axes, count, "axes"));
  });
}

zj_status zj_view_pad(const zj_view* source, const int64_t* before, const int64_t* after,
                      int32_t mode, const void* value, zj_view** view, zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    zj::check_choice(mode, ZJ_PAD_SYMMETRIC, "mode of padding");
    const std::size_t rank = old.shape.size();
    return zj::pad(old, copy_of(before, rank, "before"), copy_of(after, rank, "after"),
                   static_cast<zj::PadMode>(mode), to_value(old.data_type, value));
  });
}

zj_status zj_view_astype(const zj_view* source, int32_t kind, size_t size, zj_view** view,
                         zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    zj::check_choice(kind, ZJ_KIND_UINT4, "kind of data type");
    return zj::astype(old, static_cast<zj::Kind>(kind), size);
  });
}

zj_status zj_cast_element(int32_t from_kind, size_t from_size, const void* from, int32_t to_kind,
                          size_t to_size, void* to, zj_error* error) {
  return zj::guarded(error, [&] {
    zj::check_choice(from_kind, ZJ_KIND_UINT4, "kind of data type");
    zj::check_choice(to_kind, ZJ_KIND_UINT4, "kind of data type");
    zj::cast_element(static_cast<zj::Kind>(from_kind),
                     {&zj::required(static_cast<const std::uint8_t*>(from), "from"), from_size},
                     static_cast<zj::Kind>(to_kind),
                     {&zj::required(static_cast<std::uint8_t*>(to), "to"), to_size});
  });
}

zj_status zj_view_mask(const zj_view* source, const double* values, size_t count, zj_view** view,
                       zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    return zj::mask(old, copy_of(values, count, "values"));
  });
}

zj_status zj_view_rescale(const zj_view* source, double scale, double offset, zj_view** view,
                          zj_error* error) {
  return derive(source, view, error,
                [&](const zj::View& old) { return zj::rescale(old, scale, offset); });
}

zj_status zj_view_normalize(const zj_view* source, const double* mean, const double* deviation,
                            size_t count, int32_t axis, const double* nan, zj_view** view,
                            zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    zj::Shape shape(old.shape.size(), 1);
    if (count != 1) {
      const std::size_t at = zj::wrap_axis(axis, shape.size());
      if (std::cmp_not_equal(count, old.shape[at])) {
        zj::fail(zj::ErrorCode::invalid_argument,
                 "{} means and deviations for axis {} of length {}", count, axis, old.shape[at]);
      }
      shape[at] = old.shape[at];
    }
    return zj::normalize(old, to_statistic(old, mean, shape, "mean"),
                         to_statistic(old, deviation, shape, "deviation"), optional_of(nan));
  });
}

zj_status zj_view_normalize_broadcast(const zj_view* source, const double* mean,
                                      const int64_t* mean_shape, const double* deviation,
                                      const int64_t* deviation_shape, const double* nan,
                                      zj_view** view, zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    const auto statistic = [&](const double* values, const int64_t* shape, const char* name) {
      return to_statistic(old, values, copy_of(shape, std::ssize(old.shape), "a shape"), name);
    };
    return zj::normalize(old, statistic(mean, mean_shape, "mean"),
                         statistic(deviation, deviation_shape, "deviation"), optional_of(nan));
  });
}

zj_status zj_view_clip(const zj_view* source, const void* low, const void* high, zj_view** view,
                       zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    const auto bound = [&](const void* element) {
      return zj::ConstBytes(static_cast<const std::uint8_t*>(element),
                            element != nullptr ? old.data_type.size : 0);
    };
    return zj::clip(old, bound(low), bound(high));
  });
}

zj_status zj_view_where(const zj_view* source, const zj_view* mask, const void* other,
                        zj_view** view, zj_error* error) {
  return derive(source, view, error, [&](const zj::View& old) {
    return zj::where(old, zj::required(mask, "mask").view, to_value(old.data_type, other));
  });
}

const zj_view_info* zj_view_get_info(const zj_view* view) {
  return view != nullptr ? &view->info : nullptr;
}

zj_status zj_view_byte_size(const zj_view* view, size_t* size, zj_error* error) {
  return zj::guarded(error, [&] {
    const zj::View& whole = *zj::required(view, "view").view;
    zj::required(size, "size") = zj::byte_size(whole, whole.data_type.size);
  });
}

void zj_view_free(zj_view* view) { delete view; }
