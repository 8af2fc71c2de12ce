#include "view/parts.hpp"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

namespace zj {
namespace {

/// Fewer parts than this are quicker to copy and to scan.
constexpr std::size_t kLeastGroup = 16;

/// Of the selectors that have an axis to themselves and leave gaps between runs, the one with the
/// most runs; null if there is none.
const Selector* most_scattered(const Part& part) {
  const Selector* found = nullptr;
  for (const Selector& selector : part.selectors) {
    if (!selector.runs || !selector.runs->has_gaps) continue;
    if (part.extent(selector.axis) != selector.length()) continue;
    if (found == nullptr || selector.runs->items.size() > found->runs->items.size()) {
      found = &selector;
    }
  }
  return found;
}

/// As `Parts::rearrange`, for a part or a placed group.
template <class Item>
void move_axes(Item& item, std::span<const AxisMove> moves, std::size_t rank) {
  std::array<std::int64_t, kMaxRank + 1> room;
  const auto offset = std::span(room).first(rank);
  std::ranges::fill(offset, 0);
  for (std::size_t axis = 0; axis < item.offset.size(); ++axis) {
    offset[moves[axis].axis] += item.offset[axis] * moves[axis].spacing;
    item.channel += item.offset[axis] * moves[axis].channel_step;
  }
  item.offset.assign(offset.begin(), offset.end());
  const auto move = [&](auto& along, bool has_steps) {
    const AxisMove& to = moves[along.axis];
    along.axis = to.axis;
    along.channel_step = has_steps ? along.channel_step + (along.spacing * to.channel_step) : 0;
    along.spacing = has_steps ? along.spacing * to.spacing : 1;
  };
  if constexpr (std::is_same_v<Item, Part>) {
    for (Selector& selector : item.selectors) {
      if (selector.axis != Selector::kDropped) move(selector, selector.length() > 1);
    }
  } else {
    for (AxisMove& along : item.axes) move(along, true);
  }
}

bool overlap(BoxView a, BoxView b) {
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis].high <= b[axis].low || b[axis].high <= a[axis].low) return false;
  }
  return true;
}

}  // namespace

std::vector<AxisMove> unmoved(std::size_t rank) {
  std::vector<AxisMove> moves;
  moves.reserve(rank);
  while (moves.size() < rank) moves.push_back({.axis = static_cast<int>(moves.size())});
  return moves;
}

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
  Most most = parts.most();
  Lazy<Index> index;
};

// The parts of a shuffled join each span nearly all of it, so each run gets a box.
Parts::Group::Index Parts::Group::make_index() const {
  const std::size_t rank = parts.front().offset.size();
  std::vector<Interval> boxes;
  std::vector<std::size_t> owners;
  std::vector<Interval> box(rank);
  for (std::size_t number = 0; const Part& part : parts.all()) {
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

bool Parts::Placed::changes_nothing() const {
  if (conversion || channel != 0 || axes.size() != offset.size()) return false;
  for (int axis = 0; const AxisMove& to : axes) {
    if (offset[axis] != 0 || to != AxisMove{.axis = axis}) return false;
    ++axis;
  }
  return true;
}

void Parts::Extender::extend(std::shared_ptr<const Conversion>& conversion) {
  if (steps_ == nullptr) return;
  auto& known = extended_[conversion];
  if (!known) {
    Conversion longer = conversion ? *conversion : Conversion{};
    longer.steps.insert(longer.steps.end(), steps_->steps.begin(), steps_->steps.end());
    longer.tables.insert(longer.tables.end(), steps_->tables.begin(), steps_->tables.end());
    longer.device_tables.insert(longer.device_tables.end(), steps_->device_tables.begin(),
                                steps_->device_tables.end());
    longer.size = steps_->size;
    longer.channel_bits = std::max(longer.channel_bits, steps_->channel_bits);
    longer.mask_depth = std::max(longer.mask_depth, steps_->mask_depth);
    known = std::make_shared<const Conversion>(std::move(longer));
  }
  conversion = known;
}

const Part& Parts::Placer::place(const Part& part) {
  if (plain_) return part;  // NOLINT(bugprone-return-const-ref-from-parameter): no temporary
  part_ = part;
  extender_.extend(part_.conversion);
  move_axes(part_, placed_.axes, placed_.offset.size());
  std::ranges::transform(part_.offset, placed_.offset, part_.offset.begin(), std::plus());
  part_.channel += placed_.channel;
  return part_;
}

std::size_t Parts::size() const {
  std::size_t count = loose_.size();
  for (const Placed& placed : groups_) count += placed.group->size;
  return count;
}

Parts::Most Parts::most() const {
  Most most;
  const auto include = [&](const auto* other) {
    if (other == nullptr) return;
    most = {.channel_bits = std::max(most.channel_bits, other->channel_bits),
            .mask_depth = std::max(most.mask_depth, other->mask_depth)};
  };
  for (const Part& part : loose_) include(part.conversion.get());
  for (const Placed& placed : groups_) {
    include(placed.conversion.get());
    include(&placed.group->most);
  }
  return most;
}

// Each level of the recursion halves the parts.

void Parts::for_each(const Visitor& visit) const {
  for (const Placed& placed : groups_) {
    Placer placer(placed);
    placed.group->parts.for_each([&](const Part& part) { visit(placer.place(part)); });
  }
  for (const Part& part : loose_) visit(part);
}

const std::vector<Part>& Parts::all() const {
  if (groups_.empty()) return loose_;
  if (groups_.size() == 1 && loose_.empty() && groups_.front().changes_nothing()) {
    return groups_.front().group->parts.all();
  }
  return gathered_.get([this] {
    std::vector<Part> parts;
    parts.reserve(size());
    for_each([&](const Part& part) { parts.push_back(part); });
    return parts;
  });
}

void Parts::push_back(Part part) {
  gathered_.reset();
  indices_.clear();
  loose_.push_back(std::move(part));
}

void Parts::append(const Parts& other, int axis, std::int64_t distance, bool is_new) {
  gathered_.reset();
  indices_.clear();
  std::vector<AxisMove> moves;
  const auto move = [&](auto& item) {
    if (is_new) {
      if (moves.empty()) {
        moves = unmoved(item.offset.size());
        for (AxisMove& later : std::span(moves).subspan(axis)) ++later.axis;
      }
      move_axes(item, moves, moves.size() + 1);
    }
    item.offset[axis] += distance;
  };
  for (const Placed& placed : other.groups_) move(groups_.emplace_back(placed));
  for (const Part& part : other.loose_) move(loose_.emplace_back(part));
}

void Parts::rearrange(std::span<const AxisMove> moves, std::size_t rank, std::int64_t channel) {
  gathered_.reset();
  indices_.clear();
  const auto move = [&](auto& item) {
    move_axes(item, moves, rank);
    item.channel += channel;
  };
  std::ranges::for_each(groups_, move);
  std::ranges::for_each(loose_, move);
}

void Parts::add_index(const TableIndex& index, Lookup bits) {
  const std::int64_t unit = std::int64_t{1} << bits.shift;
  std::vector<AxisMove> moves = unmoved(index.strides.size());
  for (AxisMove& move : moves) move.channel_step = index.strides[move.axis] * unit;
  auto kept = std::exchange(indices_, {});
  rearrange(moves, moves.size(), index.first * unit);
  indices_ = std::move(kept);
  indices_.emplace_back(index, bits);
}

std::optional<Lookup> Parts::find_index(const TableIndex& index) const {
  const auto found = std::ranges::find(indices_, index, &std::pair<TableIndex, Lookup>::first);
  return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

void Parts::convert(const Conversion& steps) {
  gathered_.reset();
  Extender extender(&steps);
  for (Placed& placed : groups_) extender.extend(placed.conversion);
  for (Part& part : loose_) extender.extend(part.conversion);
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
  if (rank == 0) return;  // there is nothing to index
  Parts merged;
  merged.groups_.assign(std::make_move_iterator(small), std::make_move_iterator(groups_.end()));
  merged.loose_.swap(loose_);
  groups_.erase(small, groups_.end());
  groups_.push_back({.group = std::make_shared<const Group>(std::move(merged)),
                     .axes = unmoved(rank),
                     .offset = Shape(rank)});
}

Parts::Search::Search(const Parts& parts) : parts_(parts) {
  placers_.reserve(parts.groups_.size());
  for (const Placed& placed : parts.groups_) placers_.emplace_back(placed);
}

void Parts::Search::find(BoxView bounds, const std::function<bool(BoxView)>& touches,
                         const Visitor& found) {
  for (Placer& placer : placers_) {
    const Placed& placed = placer.placed();
    const Group& group = *placed.group;
    const Group::Index& index = group.index.get([&] { return group.make_index(); });
    moved_.resize(bounds.size());
    const auto in_view = [&](BoxView box) {
      for (std::size_t axis = 0; axis < moved_.size(); ++axis) {
        moved_[axis] = {.low = placed.offset[axis], .high = placed.offset[axis] + 1};
      }
      for (std::size_t i = 0; i < box.size(); ++i) {
        const AxisMove& to = placed.axes[i];
        moved_[to.axis].low += box[i].low * to.spacing;
        moved_[to.axis].high += (box[i].high - 1) * to.spacing;
      }
      return BoxView(moved_);
    };
    numbers_.clear();
    index.tree.find(
        [&](BoxView box) {
          if (!placer.changes_nothing()) box = in_view(box);
          return overlap(bounds, box) && (!touches || touches(box));
        },
        [&](std::size_t box) {
          numbers_.push_back(index.owners[box]);
          return false;
        });
    std::ranges::sort(numbers_);
    numbers_.erase(std::ranges::unique(numbers_).begin(), numbers_.end());
    const std::vector<Part>& parts = group.parts.all();
    for (const std::size_t number : numbers_) found(placer.place(parts[number]));
  }
  for (const Part& part : parts_.loose_) found(part);
}

}  // namespace zj
