#include "view/parts.hpp"

#include <algorithm>
#include <utility>

namespace zj {
namespace {

/// Fewer parts than this are quicker to copy and to scan.
constexpr std::size_t kLeastGroup = 16;

/// Of the selectors that leave gaps, the one with the most runs; null if there is none.
const Selector* most_scattered(const Part& part) {
  const Selector* found = nullptr;
  for (const Selector& selector : part.selectors) {
    if (!selector.runs || !selector.runs->has_gaps) continue;
    if (found == nullptr || selector.runs->items.size() > found->runs->items.size()) {
      found = &selector;
    }
  }
  return found;
}

}  // namespace

struct Parts::Group {
  struct Index {
    BoxTree tree;
    /// The part that each box belongs to.
    std::vector<std::size_t> owners;
  };

  [[nodiscard]] Index make_index() const;

  std::vector<Part> parts;
  Lazy<Index> index;
};

// The parts of a shuffled join each span nearly all of it, so each run gets a box.
Parts::Group::Index Parts::Group::make_index() const {
  const std::size_t rank = parts.front().offset.size();
  std::vector<Interval> boxes;
  std::vector<std::size_t> owners;
  std::vector<Interval> box(rank);
  for (std::size_t number = 0; const Part& part : parts) {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      box[axis] = {.low = part.offset[axis],
                   .high = part.offset[axis] + part.extent(static_cast<int>(axis))};
    }
    const auto add = [&] {
      boxes.insert(boxes.end(), box.begin(), box.end());
      owners.push_back(number);
    };
    if (const Selector* scattered = most_scattered(part)) {
      const std::int64_t low = part.offset[scattered->axis];
      for (const Run& run : scattered->runs->items) {
        box[scattered->axis] = {.low = low + run.position, .high = low + run.end()};
        add();
      }
    } else {
      add();
    }
    ++number;
  }
  return {.tree = BoxTree(std::move(boxes), rank), .owners = std::move(owners)};
}

void Parts::Placed::copy_to(std::vector<Part>& parts) const {
  for (const Part& part : group->parts) {
    Shape& offset = parts.emplace_back(part).offset;
    std::ranges::transform(offset, shift, offset.begin(), std::plus());
  }
}

std::size_t Parts::size() const {
  std::size_t count = loose_.size();
  for (const Placed& placed : groups_) count += placed.group->parts.size();
  return count;
}

const std::vector<Part>& Parts::all() const {
  if (groups_.empty()) return loose_;
  if (groups_.size() == 1 && loose_.empty() &&
      std::ranges::all_of(groups_.front().shift, std::logical_not())) {
    return groups_.front().group->parts;
  }
  return gathered_.get([this] {
    std::vector<Part> parts;
    parts.reserve(size());
    for (const Placed& placed : groups_) placed.copy_to(parts);
    parts.insert(parts.end(), loose_.begin(), loose_.end());
    return parts;
  });
}

std::vector<Part>& Parts::own() {
  gathered_.reset();
  if (!groups_.empty()) loose_.reserve(size());
  for (const Placed& placed : std::exchange(groups_, {})) placed.copy_to(loose_);
  return loose_;
}

void Parts::push_back(Part part) {
  gathered_.reset();
  loose_.push_back(std::move(part));
}

void Parts::append(const Parts& other, std::size_t axis, std::int64_t distance) {
  gathered_.reset();
  for (const Placed& placed : other.groups_) groups_.emplace_back(placed).shift[axis] += distance;
  for (const Part& part : other.loose_) loose_.emplace_back(part).offset[axis] += distance;
}

// A group stays while it is larger than all the smaller ones together. So there are few groups, and
// a part is copied only into one of at least twice the size.
void Parts::compact() {
  gathered_.reset();
  const auto size_of = [](const Placed& placed) { return placed.group->parts.size(); };
  std::ranges::stable_sort(groups_, std::greater(), size_of);
  std::size_t rest = size();
  auto small = groups_.begin();
  for (; small != groups_.end() && 2 * size_of(*small) > rest; ++small) rest -= size_of(*small);
  if (rest < kLeastGroup) return;
  if (small != groups_.end()) loose_.reserve(rest);
  for (auto placed = small; placed != groups_.end(); ++placed) placed->copy_to(loose_);
  groups_.erase(small, groups_.end());
  Shape shift(loose_.front().offset.size());
  groups_.push_back({.group = std::make_shared<const Group>(std::exchange(loose_, {})),
                     .shift = std::move(shift)});
}

void Parts::find(const std::function<bool(BoxView)>& touches,
                 const std::function<void(const Part&, ShapeView offset)>& found) const {
  for (const Placed& placed : groups_) {
    const Group& group = *placed.group;
    const Shape& shift = placed.shift;
    const Group::Index& index = group.index.get([&] { return group.make_index(); });
    std::vector<Interval> moved(shift.size());
    std::vector<std::size_t> numbers;
    index.tree.find(
        [&](BoxView box) {
          std::ranges::transform(box, shift, moved.begin(), [](Interval side, std::int64_t by) {
            return Interval{.low = side.low + by, .high = side.high + by};
          });
          return touches(moved);
        },
        [&](std::size_t box) {
          numbers.push_back(index.owners[box]);
          return false;
        });
    std::ranges::sort(numbers);
    numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
    Shape offset(shift.size());
    for (const std::size_t number : numbers) {
      const Part& part = group.parts[number];
      std::ranges::transform(part.offset, shift, offset.begin(), std::plus());
      found(part, offset);
    }
  }
  for (const Part& part : loose_) found(part, part.offset);
}

}  // namespace zj
