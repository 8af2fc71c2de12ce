#include "write/combined_write.hpp"

#include <algorithm>
#include <utility>

#include "codec/registry.hpp"
#include "runtime/tuning.hpp"

namespace zj {
namespace {

/// Whether either serves for both, in all but the values.
bool stored_alike(const Assignment& a, const Assignment& b) {
  return a.source.on_device == b.source.on_device && !a.source.erases && !b.source.erases &&
         a.array->opened_in == b.array->opened_in &&
         a.array->metadata->shape == b.array->metadata->shape &&
         a.array->identity == b.array->identity;
}

bool may_refuse_values(const CodecChain& chain) {
  return std::ranges::any_of(chain.traits(), [](const CodecTraits& codec) {
    return (codec.flags & (kLossy | kRefusesValues)) != 0;
  });
}

}  // namespace

bool CombinedWrite::can_take(const PendingWrite& write, std::uint64_t most_held) const {
  if (!stored_alike(first(), write.assignment) || held_ + write.held > most_held ||
      leaf_count_ + write.leaf_count() > Tuning::kMostCombinedLeaves) {
    return false;
  }
  // A codec would never see a value that lies under a later one.
  return !may_refuse_values(first().array->chain) ||
         std::ranges::none_of(writes_, [&](const auto& earlier) {
           return earlier->elements.overlaps(write.elements);
         });
}

void CombinedWrite::add(std::unique_ptr<PendingWrite> write) {
  if (writes_.empty()) bounds_ = write->objects;
  const PendingWrite& added = *writes_.emplace_back(std::move(write));
  for (std::size_t d = 0; d < bounds_.first.size(); ++d) {
    bounds_.first[d] = std::min(bounds_.first[d], added.objects.first[d]);
    bounds_.last[d] = std::max(bounds_.last[d], added.objects.last[d]);
  }
  held_ += added.held;
  size_ += static_cast<double>(added.request().size());
  leaf_count_ += added.leaf_count();
}

bool CombinedWrite::is_full() const {
  return size_ >= decoded_size(bounds_, *first().array->metadata);
}

void CombinedWrite::plan(const GroupWriter& groups) {
  std::vector<Selection> selections;
  for (const auto& write : writes_) {
    selections.insert(selections.end(), write->selections().begin(), write->selections().end());
    owners_.resize(selections.size(), write.get());
  }
  const ArrayMetadata& array = *first().array->metadata;
  object_count_ = objects_.emplace(array.grid.axes, Shape(array.shape.size()), selections).size();

  const auto times_objects = [&](std::uint64_t size) {
    return static_cast<double>(object_count_) * static_cast<double>(size);
  };
  route_ = groups.route(first(), std::clamp(size_, times_objects(first().leaf_size),
                                            times_objects(first().object_size)));
  slice_length_ = std::clamp<std::size_t>(route_.slice_size / first().object_size, 1,
                                          Tuning::kMostObjectsPerSlice);
}

std::size_t CombinedWrite::slice_count() const { return ceil_div(object_count_, slice_length_); }

std::vector<TouchedObject> CombinedWrite::slice(std::size_t index) const {
  const ChunkList& list = *objects_;  // NOLINT(*-optional-access): it has been planned
  const std::size_t start = index * slice_length_;
  std::vector<TouchedObject> objects(std::min(slice_length_, object_count_ - start));
  for (std::size_t i = 0; i < objects.size(); ++i) {
    objects[i].chunk = list.at(start + i);
    for (const std::size_t number : list.selection_numbers(start + i)) {
      objects[i].writes.push_back(owners_[number]);
    }
  }
  return objects;
}

bool CombinedWrite::failed() const {
  return std::ranges::all_of(writes_, [](const auto& write) { return write->request().failed(); });
}

void CombinedWrite::fail(const Error& error) const {
  for (const auto& write : writes_) write->request().fail(error);
}

}  // namespace zj
