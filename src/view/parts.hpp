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
/// copies and joins share, so a loop that adds to a join does not copy it each time. Each group is
/// indexed when it is first searched. Changing a part in place makes a private copy of them all.
class Parts {
 public:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return loose_.empty() && groups_.empty(); }
  [[nodiscard]] const Part& front() const { return all().front(); }
  [[nodiscard]] auto begin() const { return all().begin(); }
  [[nodiscard]] auto end() const { return all().end(); }
  [[nodiscard]] auto begin() { return own().begin(); }
  [[nodiscard]] auto end() { return own().end(); }

  void push_back(Part part);
  /// Adds the parts of `other`, moved by `distance` along `axis`.
  void append(const Parts& other, std::size_t axis, std::int64_t distance);
  /// Puts what has been added into a group, if it is much. Call it before copying or searching.
  void compact();

  /// Calls `found` for each part whose box `touches`, as `BoxTree::find` means it, and perhaps for
  /// a few more. The part's offset in this view is the one that comes with it.
  void find(const std::function<bool(BoxView)>& touches,
            const std::function<void(const Part&, ShapeView offset)>& found) const;

 private:
  struct Group;
  struct Placed {
    std::shared_ptr<const Group> group;
    /// Is added to its parts' offsets.
    Shape shift;

    void copy_to(std::vector<Part>& parts) const;
  };

  [[nodiscard]] const std::vector<Part>& all() const;
  std::vector<Part>& own();

  std::vector<Placed> groups_;
  std::vector<Part> loose_;
  /// All the parts in one list, where they do not lie in one already.
  Lazy<std::vector<Part>> gathered_;
};

}  // namespace zj
