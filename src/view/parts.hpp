#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/lazy.hpp"
#include "view/box_tree.hpp"
#include "view/part.hpp"

namespace zj {

/// The parts of a view, in no particular order. Many parts lie in a few immutable groups, which
/// copies and joins share, and a change to all of a group's parts is only noted beside it. So no
/// step of a loop over a join copies it. Each group is indexed when it is first searched.
class Parts {
 public:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return loose_.empty() && groups_.empty(); }
  [[nodiscard]] const Part& front() const { return all().front(); }
  [[nodiscard]] auto begin() const { return all().begin(); }
  [[nodiscard]] auto end() const { return all().end(); }
  /// Whether any part's conversion has scales.
  [[nodiscard]] bool has_channels() const;

  void push_back(Part part);
  /// Adds the parts of `other`, moved by `distance` along `axis`, which they lack if `is_new`.
  void append(const Parts& other, int axis, std::int64_t distance, bool is_new);
  /// Axis `i` becomes axis `moved_to[i]`.
  void transpose(std::span<const int> moved_to);
  /// Adds steps to each part's conversion. If they have scales, those run along `axis`.
  void convert(const Conversion& steps, int axis);
  /// Puts what has been added into a group, if it is much. Call it before copying or searching.
  void compact();

  /// Calls `found` for each part whose box `touches`, as `BoxTree::find` means it, and perhaps for
  /// a few more. The part's offset in this view is the one that comes with it.
  void find(const std::function<bool(BoxView)>& touches,
            const std::function<void(const Part&, ShapeView offset)>& found) const;

 private:
  struct Group;
  /// What is yet to be done to a group's parts, in this order.
  struct Placed {
    std::shared_ptr<const Group> group;
    /// The view's axis for each of the group's.
    std::vector<int> axes;
    /// Null for none.
    std::shared_ptr<const Conversion> conversion;
    /// Its axis, and the channel at the group's origin, if that conversion has scales.
    Selector channel{.axis = Selector::kDropped};
    Shape offset;

    [[nodiscard]] bool only_shifts() const;
    void apply(std::span<Part> parts) const;
    template <class NewAxis>
    void move_axes(NewAxis new_axis) {
      for (int& axis : axes) axis = new_axis(axis);
      if (channel.axis != Selector::kDropped) channel.axis = new_axis(channel.axis);
    }
  };

  [[nodiscard]] const std::vector<Part>& all() const;
  void copy_to(std::vector<Part>& parts) const;

  std::vector<Placed> groups_;
  std::vector<Part> loose_;
  /// All the parts in one list, where they do not lie in one already.
  Lazy<std::vector<Part>> gathered_;
};

}  // namespace zj
