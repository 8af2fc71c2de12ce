// Turns a view with masks that have to be read into views without: some fill tables with what is
// needed of the masks, and the others look those up.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "view/view.hpp"

namespace zj {

class MaskPlan {
 public:
  /// It may start only once those before it have ended.
  struct Phase {
    View view;
    /// Whether the view is the bytes of the tables. Otherwise it is the result. Either way it
    /// covers only some elements, and the phases together write each element of the result once.
    bool fills_tables = false;
  };

  /// Where the tables would take more than about `limit` bytes, the result is made in rounds, which
  /// use the same memory.
  MaskPlan(const View& view, std::int64_t limit);

  [[nodiscard]] std::int64_t table_size() const { return table_size_; }
  /// The phases, for tables that lie at `memory`. The last writes the result.
  [[nodiscard]] std::vector<Phase> locate(const std::uint8_t* memory) &&;

 private:
  /// A table is filled at its mask's depth, and so after the tables that the mask looks up.
  using Depth = std::uint32_t;
  static constexpr Depth kResult = UINT32_MAX;

  /// What a table, or some of it, has of a mask.
  struct Filling {
    const View* mask;
    /// A masked part, which lies where its elements do in the table.
    Part selection;
    /// Whether its selectors index the mask as broadcast to the values.
    bool broadcast;
  };

  void add_outermost(const Part& part);
  /// Replaces a masked part by those of its values, which look up tables, and by those that fill
  /// these.
  void unmask(Part part, Depth depth);
  /// Returns where a table of `size` elements lies that is filled so.
  std::int64_t find_table(std::vector<Filling> fillings, std::int64_t size);
  void end_round();

  const View& view_;
  std::int64_t limit_;
  std::int64_t table_size_ = 0;
  std::vector<std::pair<Depth, std::vector<Part>>> phases_;
  /// Parts that are yet to be put in the round.
  std::vector<std::pair<Depth, Part>> pending_;

  // The current round:
  std::map<Depth, std::vector<Part>> round_;
  /// By their masks and their indices.
  std::map<Shape, std::int64_t> tables_;
  std::int64_t used_ = 0;
};

}  // namespace zj
