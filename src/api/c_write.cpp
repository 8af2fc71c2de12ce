// The C interface: writes, and changes of shape.
#include <tuple>
#include <utility>

#include "api/request_handle.hpp"
#include "plan/conversion.hpp"
#include "write/truncate.hpp"

namespace {

using zj::ErrorCode;

void check_target(const zj::View& view) {
  if (view.parts.size() != 1 || !view.parts.front().array || view.parts.front().conversion) {
    zj::fail(ErrorCode::invalid_argument,
             "only a selection from one array can be written, and not a view that joins, pads or "
             "converts");
  }
  const zj::Array& array = *view.parts.front().array;
  if (!array.writable) {
    zj::fail(ErrorCode::read_only, "{}: the array was opened read-only",
             array.store->locate(array.prefix));
  }
}

std::shared_ptr<zj::Request> start(zj::Context& context,
                                   const std::shared_ptr<const zj::View>& view,
                                   const zj_source* values) {
  check_target(*view);
  const auto given = zj::versioned(values, "source");
  const zj::DataType& type = view->data_type;
  zj::Source source{.data = static_cast<const std::uint8_t*>(given.data),
                    .item_size = given.size != 0 ? given.size : type.size,
                    .on_device = context.is_on_device(type, given.device),
                    .stream = given.stream};
  if (given.size != 0) {
    zj::check_choice(given.kind, ZJ_KIND_BYTES, "kind of data type");
    source.cast = zj::cast_to(type, static_cast<zj::Kind>(given.kind), given.size);
  }
  source.strides = zj::strides_of(*view, source.item_size, given.data, given.strides);
  return context.writer()->submit(view, std::move(source));
}

/// Checks what a resize and an append share, and returns the shape that they were given.
zj::Shape given_shape(const zj_node& array, const int64_t* shape, size_t ndim) {
  if (!array.node.array()) {
    zj::fail(ErrorCode::invalid_argument, "{} is a group, not an array", array.location);
  }
  array.node.require_writable();
  if (ndim != array.array.ndim) {
    zj::fail(ErrorCode::invalid_argument, "{}: the array has {} dimensions, not {}", array.location,
             array.array.ndim, ndim);
  }
  zj::Shape lengths;
  if (ndim > 0) lengths.assign(&zj::required(shape, "shape"), shape + ndim);
  for (const std::int64_t length : lengths) {
    if (length < 0 || length > zj::kMaxExtent) {
      zj::fail(ErrorCode::invalid_argument, "a length must be from 0 to {}, not {}", zj::kMaxExtent,
               length);
    }
  }
  return lengths;
}

/// The array as it is stored now, which may have grown or shrunk since it was opened.
zj::Node stored_array(const zj_node& array) {
  zj::Node stored = array.node.reloaded();
  if (!stored.array() || stored.array()->metadata->shape.size() != array.array.ndim ||
      stored.array()->metadata->data_type.descriptor != array.array.data_type.descriptor) {
    zj::fail(ErrorCode::metadata, "{}: the array has been replaced since it was opened",
             array.location);
  }
  return stored;
}

/// After a failed append, erases what lies beyond the stored shape, which a later resize would
/// show.
void take_back(zj::Context& context, const zj::Node& array,
               const std::shared_ptr<const zj::Array>& grown) noexcept {
  try {
    const zj::Node stored = array.reloaded();
    if (stored.array() && stored.metadata().document == array.metadata().document) {
      zj::truncate(*context.writer(), grown, stored.array()->metadata->shape);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the append's error is the news
  }
}

}  // namespace

zj_status zj_write(zj_context* context, const zj_view* view, const zj_source* source,
                   zj_error* error) {
  return zj::guarded(error, [&] {
    start(zj::required(context, "context").context, zj::required(view, "view").view, source)
        ->result();
  });
}

zj_status zj_write_async(zj_context* context, const zj_view* view, const zj_source* source,
                         zj_request** request, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(request, "request");
    auto handle = std::make_unique<zj_request>();
    handle->request =
        start(zj::required(context, "context").context, zj::required(view, "view").view, source);
    result = handle.release();
  });
}

zj_status zj_array_append(zj_context* context, const zj_node* array, int32_t axis,
                          const int64_t* shape, size_t ndim, const zj_source* source,
                          zj_node** changed, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(changed, "changed");
    const zj::Shape added = given_shape(zj::required(array, "array"), shape, ndim);
    const std::size_t along = zj::wrap_axis(axis, ndim);
    const auto lock = array->node.lock_shape();
    const zj::Node stored = stored_array(*array);
    zj::Shape grown = stored.array()->metadata->shape;
    std::vector<zj::Selector> selectors;
    for (std::size_t d = 0; d < ndim; ++d) {
      if (d != along && added[d] != grown[d]) {
        zj::fail(ErrorCode::invalid_argument,
                 "{}: cannot append along axis {}: dimension {} has length {} in the array and {} "
                 "in the values",
                 array->location, along, d, grown[d], added[d]);
      }
      selectors.push_back({.start = d == along ? grown[d] : 0, .count = added[d]});
    }
    grown[along] += added[along];
    const auto target = stored.with_shape(grown).array();
    zj::Context& writing = zj::required(context, "context").context;
    const auto request =
        start(writing, std::make_shared<const zj::View>(zj::select(target, std::move(selectors))),
              source);
    try {
      request->result();
      result = zj::make_handle(stored.store_shape(grown));
    } catch (const zj::Error&) {
      take_back(writing, stored, target);
      throw;
    }
  });
}

zj_status zj_array_resize(zj_context* context, const zj_node* array, const int64_t* shape,
                          size_t ndim, zj_node** changed, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& result = zj::required(changed, "changed");
    const zj::Shape wanted = given_shape(zj::required(array, "array"), shape, ndim);
    const auto writer = zj::required(context, "context").context.writer();
    writer->wait(array->node.array().get());
    const auto lock = array->node.lock_shape();
    const zj::Node stored = stored_array(*array);
    if (!std::ranges::equal(wanted, stored.array()->metadata->shape, std::greater_equal())) {
      stored.array()->chain.require_encodable();
    }
    // The metadata goes first, so that an interruption loses only what was to be cut off.
    zj::Node resized = stored.store_shape(wanted);
    try {
      zj::truncate(*writer, stored.array(), wanted);
    } catch (const zj::Error&) {
      std::ignore = stored.store_shape(stored.array()->metadata->shape);  // so that a retry works
      throw;
    }
    result = zj::make_handle(std::move(resized));
  });
}
