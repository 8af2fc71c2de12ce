#include "read/host/backend.hpp"

#include <algorithm>
#include <utility>

#include "read/chunk_cache.hpp"
#include "read/host/decode.hpp"
#include "read/host/place.hpp"

namespace zj {
namespace {

/// Where the unit's decoded bytes go if they are all wanted, once, as one run. Otherwise null.
std::uint8_t* direct_destination(const Batch& batch, const Batch::Item& item) {
  const Leaf& leaf = *item.leaf;
  if (item.unit.share_count != 1 || leaf.swap_unit > 1 || !leaf.filters.empty()) return nullptr;
  const Share& share = batch.shares[item.unit.first_share];
  const Region& region = leaf.regions[share.region];

  const auto size = static_cast<std::int64_t>(leaf.item_size);
  const bool one_run = region.is_run(share.first, share.last, size) &&
                       std::cmp_equal((share.last - share.first) * size, item.unit.decoded.size);
  return one_run ? region.destination + region.locate(share.first).destination : nullptr;
}

class HostBackend final : public Backend {
 public:
  HostBackend(Arena& memory, Stats& stats, Io io)
      : memory_(memory), stats_(stats), sources_(make_sources({.io = io}, stats)) {}

  std::shared_ptr<Fence> gate(const void* /*destination*/, void* /*stream*/) override { return {}; }
  void seal(const Attempt& /*attempt*/) noexcept override {}

  [[nodiscard]] Side side(const Attempt& /*attempt*/, const Leaf& /*leaf*/, const Units& /*units*/,
                          double /*leaves*/) const override {
    return Side::host;
  }

  [[nodiscard]] const Sources& sources() const override { return sources_; }

  [[nodiscard]] BatchLimits limits(Side /*side*/) const override {
    return {.input_size = 512 * kKiB, .load = 512 * kKiB, .growth = 8};
  }

  std::optional<BatchBuffers> reserve(const Batch& batch) override {
    std::uint64_t scratch = 0;
    for (const auto& item : batch.items) {
      if (item.unit.kind != UnitKind::plain && direct_destination(batch, item) == nullptr) {
        scratch = std::max(scratch, item.unit.decoded.size);
      }
    }
    auto lease = memory_.try_acquire(batch.scratch_offset() + scratch);
    if (!lease) return std::nullopt;
    return BatchBuffers{.input = std::move(*lease)};
  }

  void consume(const Batch& batch, BatchBuffers buffers) override {
    std::uint8_t* const input = buffers.input.data();
    for (const auto run : cacheable_runs(batch)) keep_on_host(batch, run, input);
    for (const auto& item : batch.items) {
      if (batch.attempt().stopped()) return;
      std::uint8_t* decoded = input + item.input;
      if (item.unit.kind == UnitKind::plain) {
        if (batch.origin(item) != Origin::memory)
          stats_.bytes_decoded_cpu += item.unit.decoded.size;
      } else if (std::uint8_t* const direct = direct_destination(batch, item)) {
        decode_on_host(batch, item, input, direct, stats_);
        continue;
      } else {
        decoded = input + batch.scratch_offset();
        decode_on_host(batch, item, input, decoded, stats_);
      }
      try {
        for (const Share& share : shares_of(batch, item.unit)) {
          place_on_host(*item.leaf, share, decoded, item.unit.decoded.offset);
        }
      } catch (const Error&) {  // from a filter, so the leaf has an array
        throw error_at(*item.leaf->array, item.leaf->key);
      }
    }
  }

 private:
  Arena& memory_;
  Stats& stats_;
  Sources sources_;
};

}  // namespace

std::unique_ptr<Backend> make_host_backend(Arena& memory, Stats& stats, Io io) {
  return std::make_unique<HostBackend>(memory, stats, io);
}

}  // namespace zj
