#include "view/parts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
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

/// Of a part or a placed group. Any axis of the `rank` that it does not move to is a new one.
template <class Item, class NewAxis>
void rearrange(Item& item, std::size_t rank, NewAxis new_axis) {
  std::array<std::int64_t, kMaxRank + 1> offset{};
  for (int axis = 0; const std::int64_t at : item.offset) offset.at(new_axis(axis++)) = at;
  item.offset.assign(offset.begin(), offset.begin() + static_cast<std::ptrdiff_t>(rank));
  item.move_axes(new_axis);
}

/// Adds `steps` to each item's conversion. Those that shared one go on sharing one.
template <class Items>
void extend(Items& items, const Conversion& steps) {
  std::map<std::shared_ptr<const Conversion>, std::shared_ptr<Conversion>> extended;
  for (auto& item : items) {
    auto& conversion = extended[item.conversion];
    if (!conversion) {
      conversion = std::make_shared<Conversion>(item.conversion ? *item.conversion : Conversion{});
      conversion->steps.insert(conversion->steps.end(), steps.steps.begin(), steps.steps.end());
      conversion->size = steps.size;
      if (steps.scales) conversion->scales = steps.scales;
    }
    item.conversion = conversion;
  }
}

/// `first` is the channel at the origin.
void set_channel(Part& part, int axis, std::int64_t first) {
  part.channel = {.start = first + part.offset[axis], .count = part.extent(axis), .axis = axis};
}

}  // namespace

struct Parts::Group {
  struct Index {
    BoxTree tree;
    /// The part that each box belongs to.
    std::vector<std::size_t> owners;
  };

  [[nodiscard]] Index make_index() const;

  /// It may have groups, each of at most half its size.
  Parts parts;
  std::size_t size = parts.size();
  bool has_channels = parts.has_channels();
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

bool Parts::Placed::only_shifts() const {
  return !conversion && axes.size() == offset.size() && std::ranges::is_sorted(axes);
}

void Parts::Placed::apply(std::span<Part> parts) const {
  const bool moves = !only_shifts();
  if (conversion) extend(parts, *conversion);
  for (Part& part : parts) {
    if (moves) rearrange(part, offset.size(), [this](int axis) { return axes[axis]; });
    if (channel.axis != Selector::kDropped) set_channel(part, channel.axis, channel.start);
    std::ranges::transform(part.offset, offset, part.offset.begin(), std::plus());
  }
}

std::size_t Parts::size() const {
  std::size_t count = loose_.size();
  for (const Placed& placed : groups_) count += placed.group->size;
  return count;
}

bool Parts::has_channels() const {
  const auto scales = [](const auto& item) { return item.conversion && item.conversion->scales; };
  return std::ranges::any_of(loose_, scales) || std::ranges::any_of(groups_, [&](const Placed& p) {
           return scales(p) || p.group->has_channels;
         });
}

// Each level of the recursion halves the parts.

void Parts::copy_to(std::vector<Part>& parts) const {
  for (const Placed& placed : groups_) {
    placed.group->parts.copy_to(parts);
    placed.apply(std::span(parts).last(placed.group->size));
  }
  parts.insert(parts.end(), loose_.begin(), loose_.end());
}

const std::vector<Part>& Parts::all() const {
  if (groups_.empty()) return loose_;
  if (groups_.size() == 1 && loose_.empty() && groups_.front().only_shifts() &&
      std::ranges::all_of(groups_.front().offset, std::logical_not())) {
    return groups_.front().group->parts.all();
  }
  return gathered_.get([this] {
    std::vector<Part> parts;
    parts.reserve(size());
    copy_to(parts);
    return parts;
  });
}

void Parts::push_back(Part part) {
  gathered_.reset();
  loose_.push_back(std::move(part));
}

void Parts::append(const Parts& other, int axis, std::int64_t distance, bool is_new) {
  gathered_.reset();
  const auto move = [&](auto& item) {
    const auto new_axis = [axis](int old) { return old >= axis ? old + 1 : old; };
    if (is_new) rearrange(item, item.offset.size() + 1, new_axis);
    item.offset[axis] += distance;
  };
  for (const Placed& placed : other.groups_) move(groups_.emplace_back(placed));
  for (const Part& part : other.loose_) move(loose_.emplace_back(part));
}

void Parts::transpose(std::span<const int> moved_to) {
  gathered_.reset();
  const auto new_axis = [&](int old) { return moved_to[old]; };
  for (Placed& placed : groups_) rearrange(placed, moved_to.size(), new_axis);
  for (Part& part : loose_) rearrange(part, moved_to.size(), new_axis);
}

void Parts::convert(const Conversion& steps, int axis) {
  gathered_.reset();
  extend(groups_, steps);
  extend(loose_, steps);
  if (!steps.scales) return;
  for (Placed& placed : groups_) placed.channel = {.start = placed.offset[axis], .axis = axis};
  for (Part& part : loose_) set_channel(part, axis, 0);
}

// A group stays while it is larger than all the smaller ones together. So there are few groups, and
// a group goes only into one of at least twice the size.
void Parts::compact() {
  gathered_.reset();
  const auto size_of = [](const Placed& placed) { return placed.group->size; };
  std::ranges::stable_sort(groups_, std::greater(), size_of);
  std::size_t rest = size();
  auto small = groups_.begin();
  for (; small != groups_.end() && 2 * size_of(*small) > rest; ++small) rest -= size_of(*small);
  if (rest < kLeastGroup) return;
  const std::size_t rank = (loose_.empty() ? small->offset : loose_.front().offset).size();
  Parts merged;
  merged.groups_.assign(std::make_move_iterator(small), std::make_move_iterator(groups_.end()));
  merged.loose_.swap(loose_);
  groups_.erase(small, groups_.end());
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  groups_.push_back({.group = std::make_shared<const Group>(std::move(merged)),
                     .axes = std::move(axes),
                     .offset = Shape(rank)});
}

void Parts::find(const std::function<bool(BoxView)>& touches,
                 const std::function<void(const Part&, ShapeView offset)>& found) const {
  for (const Placed& placed : groups_) {
    const Group& group = *placed.group;
    const Shape& shift = placed.offset;
    const Group::Index& index = group.index.get([&] { return group.make_index(); });
    std::vector<Interval> moved;
    moved.reserve(shift.size());
    for (const std::int64_t low : shift) moved.push_back({.low = low, .high = low + 1});
    std::vector<std::size_t> numbers;
    index.tree.find(
        [&](BoxView box) {
          for (std::size_t i = 0; i < box.size(); ++i) {
            const int axis = placed.axes[i];
            moved[axis] = {.low = box[i].low + shift[axis], .high = box[i].high + shift[axis]};
          }
          return touches(moved);
        },
        [&](std::size_t box) {
          numbers.push_back(index.owners[box]);
          return false;
        });
    std::ranges::sort(numbers);
    numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
    const std::vector<Part>& parts = group.parts.all();
    std::vector<Part> changed;
    Shape offset(shift.size());
    for (const std::size_t number : numbers) {
      if (placed.only_shifts()) {
        std::ranges::transform(parts[number].offset, shift, offset.begin(), std::plus());
        found(parts[number], offset);
      } else {
        changed.push_back(parts[number]);
      }
    }
    placed.apply(changed);
    for (const Part& part : changed) found(part, part.offset);
  }
  for (const Part& part : loose_) found(part, part.offset);
}

}  // namespace zj
