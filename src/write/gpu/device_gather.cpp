#include "write/gpu/device_gather.hpp"

#include <algorithm>
#include <bit>

#include "base/trace.hpp"
#include "view/conversion.hpp"
#include "write/merge.hpp"
#include "write/object_write.hpp"

namespace zj {
namespace {

constexpr std::int64_t kMostGathered = 16 * kKiB;
constexpr std::uint64_t kMostFilled = 256 * kKiB;

std::vector<Filling> fills_of(const Assignment& assignment, const LeafGroup& group,
                              bool with_stored) {
  std::vector<Filling> rows;
  for (const LeafWrite& leaf : group.leaves) {
    if (leaf.background == Background::fill ||
        (with_stored && leaf.background == Background::stored)) {
      add_fill_rows(*assignment.array->metadata, leaf, Filling::kSet, rows);
    }
  }
  return rows;
}

/// Lets the items of `row` be wider words, where the region's elements lie side by side in such
/// words on both sides. Returns the dimensions of its items.
std::vector<RegionDim> widen(Gathering& row, const Region& region) {
  std::vector<RegionDim> dims = region.dims;
  RegionDim& inner = dims.back();
  if (!row.words || !region.picks.empty() || inner.stride.source != 1 ||
      std::cmp_not_equal(inner.stride.destination, row.item_size)) {
    return dims;
  }
  const std::span outer = std::span(dims).first(dims.size() - 1);
  std::uint64_t offsets = row.source.value | row.element | (inner.count * row.item_size) | 8U;
  for (const RegionDim& dim : outer) {
    offsets |= static_cast<std::uint64_t>(dim.stride.source * row.item_size);
    offsets |= static_cast<std::uint64_t>(dim.stride.destination);
  }
  const int size = 1 << std::countr_zero(offsets);
  if (std::cmp_less_equal(size, row.item_size)) return dims;
  const int factor = size / row.item_size;
  for (RegionDim& dim : outer) dim.stride.source /= factor;
  inner.count /= factor;
  inner.stride.destination = row.item_size = row.source_size = size;
  return dims;
}

Step cast_of(const Layer& layer) {
  const Conversion& cast = layer.assignment->source.cast;
  return cast.steps.empty() ? Step{} : cast.steps.front();
}

std::vector<Gathering> gather_rows(const LeafWrite& leaf, const Layer& layer, std::uint64_t misfit,
                                   Workspace& workspace) {
  const std::size_t item_size = layer.assignment->data_type().size;
  const Step cast = cast_of(layer);
  std::vector<Gathering> rows;
  for (const Region& region : layer.regions) {
    Gathering row{.source = address_of(region.destination),
                  .element = leaf.slot + (region.source * item_size),
                  .picks = workspace.add(region.picks).offset,
                  .misfit = misfit,
                  .rank = static_cast<std::uint8_t>(region.dims.size()),
                  .item_size = static_cast<std::uint8_t>(item_size),
                  .source_size = static_cast<std::uint8_t>(layer.assignment->source.item_size),
                  .words = cast.from == cast.to && region.is_aligned(item_size),
                  .from = cast.from,
                  .to = cast.to};
    row.dims = workspace.add(widen(row, region)).offset;
    const auto count = static_cast<std::int64_t>(region.count * item_size / row.item_size);
    for (; row.first < count; row.first += row.count) {
      row.count = static_cast<std::uint32_t>(std::min(kMostGathered, count - row.first));
      rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace

void add_fill_rows(const ArrayMetadata& array, const LeafWrite& leaf, std::uint64_t differs,
                   std::vector<Filling>& rows) {
  Filling row{.differs = differs};
  const Bytes pattern(reinterpret_cast<std::uint8_t*>(&row.pattern), sizeof(row.pattern));
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    pattern[i] = array.fill_value[i % array.fill_value.size()];
  }
  for (std::uint64_t at = 0; at < leaf.size; at += kMostFilled) {
    row.at = leaf.slot + at;
    row.size = std::min(kMostFilled, leaf.size - at);
    rows.push_back(row);
  }
}

DeviceGather::DeviceGather(const Assignment& assignment, LeafGroup& group, Workspace& workspace)
    : assignment_(assignment), group_(group), workspace_(workspace) {
  workspace.take(group.size);
  // With room for stored leaves that turn out to be damaged.
  fills_ = workspace.reserve<Filling>(fills_of(assignment, group, true).size());

  std::size_t depth = 0;
  for (const LeafWrite& leaf : group.leaves) {
    depth = std::max(depth, leaf.layers.size());
    for (const Layer& layer : leaf.layers) {
      gates_.insert(layer.assignment->gate.get());
      if (cast_of(layer).checked) checked_.emplace_back(&leaf, &layer);
    }
  }
  misfits_ = workspace.reserve<std::uint64_t>(checked_.size());

  std::vector<std::vector<Gathering>> rows(depth);
  std::vector<std::vector<SmallGathering>> small_rows(depth);
  std::uint64_t next_misfit = misfits_.offset;
  for (const LeafWrite& leaf : group.leaves) {
    for (std::size_t k = 0; k < leaf.layers.size(); ++k) {
      const Step cast = cast_of(leaf.layers[k]);
      const std::uint64_t misfit =
          cast.checked ? std::exchange(next_misfit, next_misfit + sizeof(std::uint64_t))
                       : Gathering::kUnchecked;
      for (const Gathering& row : gather_rows(leaf, leaf.layers[k], misfit, workspace)) {
        if (cast.operation == Operation::small_cast) {
          small_rows[k].push_back({row});
        } else {
          rows[k].push_back(row);
        }
      }
    }
  }
  for (std::size_t k = 0; k < depth; ++k) {
    gathers_.emplace_back(workspace.add(rows[k]), workspace.add(small_rows[k]));
  }
}

void DeviceGather::launch(Engine& engine) {
  read_backgrounds(engine, assignment_, group_, workspace_.data());
  const TraceRange trace("gather");
  const std::vector<Filling> fills = fills_of(assignment_, group_, false);
  fills_.count = fills.size();
  std::ranges::copy(fills, workspace_.on_host(fills_).begin());
  workspace_.send_tables();
  workspace_.run(fills_);
  for (const Fence* gate : gates_) workspace_.queue().follow(*gate);
  for (const auto& [rows, small_rows] : gathers_) {
    workspace_.run(rows);
    workspace_.run(small_rows);
  }
  if (misfits_.count > 0) workspace_.receive(misfits_);
}

void DeviceGather::check() const {
  const std::span<const std::uint64_t> misfits = workspace_.on_host(misfits_);
  for (std::size_t i = 0; i < misfits.size(); ++i) {
    if (misfits[i] == 0) continue;
    const auto [leaf, layer] = checked_[i];
    const Step cast = cast_of(*layer);
    const std::uint64_t value = is_small(cast.to) ? misfits[i] ^ small::kFitting : misfits[i];
    leaf->object->named([&] { fail_misfit(cast, value); });
  }
}

}  // namespace zj
