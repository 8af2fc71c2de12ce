#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/lazy.hpp"
#include "view/box_tree.hpp"
#include "view/part.hpp"

namespace zj {

/// What becomes of an axis. The members mean what those of a `Selector` do.
struct AxisMove {
  int axis;
  std::int64_t spacing = 1;
  std::int64_t channel_step = 0;

  bool operator==(const AxisMove&) const = default;
};

/// The moves that leave `rank` axes as they are.
std::vector<AxisMove> unmoved(std::size_t rank);

/// The parts of a view, in no particular order. Many parts lie in a few immutable groups, which
/// copies and joins share, and a change to all of a group's parts is only noted beside it. So no
/// step of a loop over a join copies it. Each group is indexed when it is first searched.
class Parts {
 public:
  /// The part that it is given lasts only until it returns.
  using Visitor = std::function<void(const Part&)>;
  class Search;

  /// The greatest of these among the parts' conversions.
  struct Most {
    std::uint32_t channel_bits = 0;
    std::uint32_t mask_depth = 0;
  };

  /// A number in each element's channel. It is `first` at the origin, and changes by `strides`
  /// along the axes.
  struct TableIndex {
    Shape strides;
    std::int64_t first = 0;

    bool operator==(const TableIndex&) const = default;
  };

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return loose_.empty() && groups_.empty(); }
  [[nodiscard]] Most most() const;
  void for_each(const Visitor& visit) const;
  /// It may copy them all, which `for_each` does not.
  [[nodiscard]] const std::vector<Part>& all() const;
  [[nodiscard]] const Part& front() const { return all().front(); }

  void reserve(std::size_t count) { loose_.reserve(count); }
  void push_back(Part part);
  /// Adds the parts of `other`, moved by `distance` along `axis`, which they lack if `is_new`.
  void append(const Parts& other, int axis, std::int64_t distance, bool is_new);
  /// `moves` has one for each axis. Any of the `rank` that none moves to is a new one. `channel` is
  /// added to that of every element.
  void rearrange(std::span<const AxisMove> moves, std::size_t rank, std::int64_t channel = 0);
  /// Puts `index` into the bits of every channel that `bits` names, which are unused.
  void add_index(const TableIndex& index, Lookup bits);
  /// Where `add_index` has put an equal one, unless parts have been added or moved since.
  [[nodiscard]] std::optional<Lookup> find_index(const TableIndex& index) const;
  /// Adds steps to each part's conversion.
  void convert(const Conversion& steps);
  /// Puts what has been added into a group, if it is much. Call it before copying or searching.
  void compact();

 private:
  struct Group;
  /// What is yet to be done to a group's parts.
  struct Placed {
    std::shared_ptr<const Group> group;
    /// One for each of the group's axes.
    std::vector<AxisMove> axes;
    /// Null for none.
    std::shared_ptr<const Conversion> conversion;
    /// Of the group's origin.
    Shape offset;
    std::int64_t channel = 0;

    [[nodiscard]] bool changes_nothing() const;
  };

  /// Adds the same steps to conversions. Those that were one stay one.
  class Extender {
   public:
    explicit Extender(const Conversion* steps) : steps_(steps) {}
    void extend(std::shared_ptr<const Conversion>& conversion);

   private:
    /// Null for none.
    const Conversion* steps_;
    std::map<std::shared_ptr<const Conversion>, std::shared_ptr<const Conversion>> extended_;
  };

  /// Gives a group's parts as they are in the view, one at a time and without allocating.
  class Placer {
   public:
    explicit Placer(const Placed& placed)
        : placed_(placed), plain_(placed.changes_nothing()), extender_(placed.conversion.get()) {}
    [[nodiscard]] const Placed& placed() const { return placed_; }
    [[nodiscard]] bool changes_nothing() const { return plain_; }
    const Part& place(const Part& part);

   private:
    const Placed& placed_;
    bool plain_;
    Extender extender_;
    Part part_;
  };

  std::vector<Placed> groups_;
  std::vector<Part> loose_;
  std::vector<std::pair<TableIndex, Lookup>> indices_;
  /// All the parts in one list, where they do not lie in one already.
  Lazy<std::vector<Part>> gathered_;
};

/// Finds the parts in one box after another. The parts must outlive it.
class Parts::Search {
 public:
  explicit Search(const Parts& parts);

  /// Calls `found` for each part whose box overlaps `bounds`, and perhaps for a few more. Unless
  /// `touches` is empty, it narrows that down as in `BoxTree::find`.
  void find(BoxView bounds, const std::function<bool(BoxView)>& touches, const Visitor& found);

 private:
  const Parts& parts_;
  std::vector<Placer> placers_;
  // Scratch:
  std::vector<Interval> moved_;
  std::vector<std::size_t> numbers_;
};

}  // namespace zj
