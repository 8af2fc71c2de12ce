// The C interface: changes to an array's shape.

#include <algorithm>

#include "api/request_handle.hpp"
#include "format/chunk_grid.hpp"
#include "write/truncate.hpp"

namespace {

using zj::ErrorCode;

/// Checks what a resize and an append share, and returns the shape that they were given.
zj::Shape given_shape(const zj_node& array, const int64_t* shape, size_t ndim) {
  array.node.require_array();
  array.node.require_writable();
  if (ndim != array.array.ndim) {
    zj::fail(ErrorCode::invalid_argument, "{}: the array has {} dimensions, not {}", array.location,
             array.array.ndim, ndim);
  }
  zj::Shape lengths;
  if (ndim > 0) lengths.assign(&zj::required(shape, "shape"), shape + ndim);
  zj::check_lengths(lengths);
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
    const auto request = zj::start_write(
        writing, std::make_shared<const zj::View>(zj::select(target, std::move(selectors))),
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
