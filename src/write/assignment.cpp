#include "write/assignment.hpp"

#include <utility>

#include "codec/array_to_array/transpose.hpp"

namespace zj {

Assignment::Assignment(const std::shared_ptr<const View>& view, WriteValues values)
    : source(std::move(values)),
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a write only reads these addresses
      request(std::make_shared<Request>(view, const_cast<std::uint8_t*>(source.data),
                                        source.strides, Direction::write)) {
  auto lenient = std::make_shared<Array>(*view->parts.front().array);
  // Without a fill value, or under "raise", an absent chunk would not read back.
  keeps_fill = !lenient->metadata->has_fill_value || (lenient->raise_if_missing && !source.erases);
  lenient->raise_if_missing = false;
  array = std::move(lenient);

  chain = &array->chain;
  chain->require_encodable();
  order = chain->order();
  Shape shape;
  for (const GridAxis& axis : array->metadata->grid.axes) shape.push_back(axis.longest());
  const auto item_size = static_cast<std::int64_t>(data_type().size);
  const auto size = checked_product(shape, item_size);
  if (!size) fail(ErrorCode::unsupported, "a chunk of 2^63 bytes or more cannot be written");
  object_size = leaf_size = *size;
  if (chain->sharding() == nullptr || chain->rounds()) return;
  sharding = chain->sharding();
  inner_grid.assign(order.size(), GridAxis(1));
  for (std::size_t k = 0; k < order.size(); ++k) {
    inner_grid[order[k]] = GridAxis(sharding->chunk_shape()[k]);
  }
  chain = &sharding->inner();
  order = permute<int>(order, chain->order());
  leaf_size = checked_product(sharding->chunk_shape(), item_size).value_or(0);
}

}  // namespace zj
