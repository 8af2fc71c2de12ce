// The C interface: changes to an array's shape.

#include <algorithm>

#include "base/interrupt.hpp"
#include "capi/handles.hpp"
#include "format/chunk_grid.hpp"
#include "runtime/process_writes.hpp"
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

const zj::Shape& shape_of(const zj::Node& array) { return array.array()->metadata->shape; }

/// Of what `array` would hold with the shape `whole`, and does not with `kept`.
zj::Truncation truncation(zj::Writer& writer, const zj::Node& array, const zj::Shape& whole,
                          const zj::Shape& kept) {
  return {writer, array.with_shape(whole).array(), array.store(), kept};
}

/// Gives the array its old shape again, if it has the one that a failed change was to give it.
void restore_shape(const zj::Node& old, const zj::Shape& abandoned) {
  if (shape_of(old.reloaded()) == abandoned) std::ignore = old.store_shape(shape_of(old));
}

/// Changes the shape, around a call that stores what the new shape adds. If anything fails or is
/// interrupted, the old shape comes back.
template <class Fill>
zj::Node grow(const zj::Node& old, const zj::Shape& shape, const Fill& fill) {
  const bool shape_first = old.store().traits().metadata_first;
  std::optional<zj::Node> changed;
  bool shape_stored = false;
  const auto store_shape = [&] {
    zj::check_interrupt();
    shape_stored = true;
    changed = old.store_shape(shape);
  };
  try {
    if (shape_first) store_shape();
    fill();
    if (!shape_first) store_shape();
    zj::check_interrupt();
    return *std::move(changed);
  } catch (...) {
    if (shape_stored) zj::attempt_undo([&] { restore_shape(old, shape); });
    throw;
  }
}

/// A writer that was killed, or another tool, may have left values where an array is to grow.
void erase_leftovers(zj::Context& context, const zj::Node& old, const zj::Shape& shape) {
  const auto writer = context.writer();
  for (zj::Shape kept = shape_of(old);;) {
    zj::Truncation leftovers = truncation(*writer, old, shape, kept);
    if (!leftovers.find_leftovers(*context.engine())) return;
    // They may be those of a writer that shares no lock with this one, and has grown it meanwhile.
    const zj::Shape now = old.store().traits().metadata_first ? kept : shape_of(old.reloaded());
    if (std::exchange(kept, now) != now) continue;
    leftovers.run();
    return;
  }
}

/// `shape` is nowhere longer. After a failure the array has either all its old values or the new
/// shape: never the old shape with values missing.
zj::Node shrink(zj::Writer& writer, const zj::Node& old, const zj::Shape& shape) {
  zj::Truncation cut = truncation(writer, old, shape_of(old), shape);
  const bool chunks_first = old.store().traits().metadata_first;
  zj::check_interrupt();
  const zj::Uninterruptible until_cut;
  try {
    if (chunks_first) cut.run();
    zj::Node changed = old.store_shape(shape);
    if (!chunks_first) cut.run();
    return changed;
  } catch (...) {
    zj::attempt_undo([&] {
      if (!cut.has_changed_store()) {
        restore_shape(old, shape);
      } else if (chunks_first) {
        std::ignore = old.store_shape(shape);
      }
    });
    throw;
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
    const zj::Node stored = array->node.reloaded();
    zj::Shape grown = shape_of(stored);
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
    zj::Context& writing = zj::required(context, "context").context;
    const auto added_part = std::make_shared<const zj::View>(
        zj::select(stored.with_shape(grown).array(), std::move(selectors)));
    bool begun = false;
    try {
      result = zj::make_handle(grow(stored, grown, [&] {
        const auto request = zj::start_write(writing, added_part, source, true);
        begun = true;
        zj::await_write(*request);
      }));
    } catch (...) {
      // Other tools would show what was written when they next grow the array.
      zj::attempt_undo([&] {
        if (!begun || shape_of(stored.reloaded()) != shape_of(stored)) return;
        truncation(*writing.writer(), stored, grown, shape_of(stored)).run();
      });
      throw;
    }
  });
}

zj_status zj_array_resize(zj_context* context, const zj_node* array, const int64_t* shape,
                          size_t ndim, zj_node** changed, zj_error* error) {
  return zj::produce(changed, "changed", error, [&] {
    const zj::Shape wanted = given_shape(zj::required(array, "array"), shape, ndim);
    const auto writer = zj::required(context, "context").context.writer();
    zj::wait_for_writes(array->node.array()->place);
    const auto lock = array->node.lock_shape();
    zj::Node stored = array->node.reloaded();
    std::ignore = stored.with_shape(wanted);  // refuses a bad shape before anything changes
    zj::Shape common = wanted;
    std::ranges::transform(common, shape_of(stored), common.begin(), std::ranges::min);
    if (common != shape_of(stored)) {
      stored.array()->chain.require_encodable();
      stored = shrink(*writer, stored, common);
    }
    if (common != wanted) {
      stored = grow(stored, wanted, [&] { erase_leftovers(context->context, stored, wanted); });
    }
    return zj::make_handle(std::move(stored));
  });
}
