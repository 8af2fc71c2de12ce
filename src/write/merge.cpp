#include "write/merge.hpp"

#include <map>
#include <utility>

#include "base/trace.hpp"

namespace zj {
namespace {

/// One read for leaves of one shape. The view's first axis stands for their slots.
std::shared_ptr<Request> read_leaves(Engine& engine, const Assignment& assignment,
                                     std::span<LeafWrite* const> leaves, std::uint8_t* elements) {
  const TraceRange trace("merge");
  const Shape& shape = leaves.front()->shape;
  auto view = std::make_shared<View>(Shape{std::ssize(leaves)}, assignment.data_type());
  view->shape.insert(view->shape.end(), shape.begin(), shape.end());
  Destination destination{.data = elements,
                          .strides = Shape(view->shape.size(), 1),
                          .on_device = assignment.source.on_device,
                          .idle = true,
                          .merging = true};
  auto stride = static_cast<std::int64_t>(view->data_type.size);
  for (std::size_t k = shape.size(); k-- > 0; stride *= shape[assignment.order[k]]) {
    destination.strides[1 + assignment.order[k]] = stride;
  }
  for (const LeafWrite* leaf : leaves) {
    Part part{.array = assignment.array, .offset = Shape(view->shape.size())};
    part.offset.front() = static_cast<std::int64_t>(leaf->slot);
    for (std::size_t d = 0; d < shape.size(); ++d) {
      part.selectors.push_back(
          {.start = leaf->origin[d], .count = shape[d], .axis = static_cast<int>(1 + d)});
    }
    view->parts.push_back(std::move(part));
  }
  auto request = engine.submit(std::move(view), destination, true);
  request->result();
  return request;
}

}  // namespace

std::vector<std::shared_ptr<Request>> read_backgrounds(Engine& engine, const Assignment& assignment,
                                                       LeafGroup& group, std::uint8_t* elements) {
  std::map<Shape, std::vector<LeafWrite*>> by_shape;
  for (LeafWrite& leaf : group.leaves) {
    if (leaf.background == Background::stored) by_shape[leaf.shape].push_back(&leaf);
  }
  std::vector<std::shared_ptr<Request>> reads;
  const auto survives = [&](std::span<LeafWrite* const> leaves, bool may_be_damaged) {
    try {
      reads.push_back(read_leaves(engine, assignment, leaves, elements));
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::corrupt_chunk || !may_be_damaged) throw;
      return false;
    }
  };
  for (const auto& [shape, leaves] : by_shape) {
    if (survives(leaves, true)) continue;
    for (LeafWrite* leaf : leaves) {
      if (!survives({&leaf, 1}, leaf->replaced)) leaf->background = Background::fill;
    }
  }
  return reads;
}

}  // namespace zj
