#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "read/engine.hpp"
#include "write/assignment.hpp"
#include "write/gpu/workspace.hpp"
#include "write/leaf_write.hpp"

namespace zj {

/// Assembles a group's leaves at the start of a workspace, from a source on the device.
class DeviceGather {
 public:
  /// Lays out its part of the workspace, which must be empty.
  DeviceGather(const Assignment& assignment, LeafGroup& group, Workspace& workspace);

  /// Once the workspace is acquired: reads what is stored, sends all the tables and queues the
  /// rest.
  void launch(Engine& engine);
  /// Once that work has finished: throws `invalid_argument` if a value did not fit the array's
  /// type.
  void check() const;

 private:
  const Assignment& assignment_;
  LeafGroup& group_;
  Workspace& workspace_;
  Table<Filling> fills_;
  std::set<const Fence*> gates_;
  /// The rows of each leaf's first layer, of its second, and so on. Layers may overlap, so each of
  /// these is launched on its own.
  std::vector<std::pair<Table<Gathering>, Table<SmallGathering>>> gathers_;
  /// The layers whose casts are checked, and a word for each, as in `Gathering`.
  std::vector<std::pair<const LeafWrite*, const Layer*>> checked_;
  Table<std::uint64_t> misfits_;
};

/// Adds the rows that set a leaf to the fill value, or compare it; `differs` is as in `Filling`.
void add_fill_rows(const ArrayMetadata& array, const LeafWrite& leaf, std::uint64_t differs,
                   std::vector<Filling>& rows);

}  // namespace zj
