#include "read/read_ahead.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

#include "runtime/tuning.hpp"

namespace zj {
namespace {

/// The first read of a Blosc chunk covers its table if blocks are at least this large.
constexpr std::uint64_t kUsualLeastBlock = 32 * kKiB;
constexpr std::uint64_t kLeastGrain = 64 * kKiB;
constexpr std::uint64_t kGrains = 128;

std::uint64_t size_of(const StoredChunk& chunk) {
  const auto item_size = static_cast<std::int64_t>(chunk.chain->placement().item_size);
  return checked_product(chunk.touched.shape, item_size).value_or(INT64_MAX);
}

/// Roughly what is wanted of a decoded chunk, in bytes.
struct Wanted {
  /// From the first wanted element to the last.
  ByteRange span;
  /// The wanted elements, and those with their surroundings.
  std::uint64_t exact = 0;
  std::uint64_t coarse = 0;

  explicit Wanted(const StoredChunk& chunk) {
    const std::uint64_t item_size = std::max<std::uint64_t>(1, chunk.chain->placement().item_size);
    const std::uint64_t size = size_of(chunk);
    const std::uint64_t grain = ceil_div(std::max(kLeastGrain, ceil_div(size, kGrains)), item_size);
    std::bitset<kGrains> touched;
    std::uint64_t first = UINT64_MAX;
    std::uint64_t last = 0;
    for (const Region& region : chunk_regions(chunk.touched, chunk.order)) {
      first = std::min<std::uint64_t>(first, region.source_of(0));
      last = std::max<std::uint64_t>(last, region.source_of(region.count - 1));
      exact += region.count * item_size;
      for (std::int64_t item = 0; item < region.count;) {
        const std::uint64_t index = region.source_of(item) / grain;
        touched.set(index);
        item = region.count_before(static_cast<std::int64_t>((index + 1) * grain));
      }
    }
    const std::uint64_t start = first * item_size / kLeastGrain * kLeastGrain;
    span = {.offset = start,
            .size = std::min(size, round_up((last + 1) * item_size, kLeastGrain)) - start};
    coarse = touched.count() * grain * item_size;
  }
};

bool is_most_of(std::uint64_t part, std::uint64_t size) {
  return part + std::max(Tuning::kNegligibleRead, size / 4) >= size;
}

/// A stored size that a chunk seldom exceeds.
std::uint64_t likely_most(const StoredChunk& chunk) {
  const std::uint64_t size = size_of(chunk);
  const bool strings = chunk.array->metadata->data_type.variable_length();
  return size + (size / 64) + (strings ? Tuning::kNegligibleRead : kKiB);
}

InitialRead first_range_shard(const StoredChunk& chunk, const Sharding& sharding, bool sparing) {
  constexpr std::uint64_t kAnyShardSize = 1ULL << 46;
  const std::uint64_t size = size_of(chunk);
  const std::uint64_t index = sharding.index_size(index_shape_of(chunk));
  const bool whole =
      !sparing && size <= Tuning::kLargestWholeRead && is_most_of(Wanted(chunk).exact, size);
  return {.wanted = {.size = std::min(index, Tuning::kLargestWholeRead) +
                             (whole ? likely_most(chunk) : 0)},
          .from_end = !whole && sharding.index_at_end(),
          .whole = whole,
          .assumed_size = [](ConstBytes) { return kAnyShardSize; }};
}

InitialRead first_range_blosc(const StoredChunk& chunk, bool sparing) {
  const bool whole = !sparing && is_better_read_whole(chunk);
  return {.wanted = {.size = whole ? likely_most(chunk)
                                   : std::min(blosc_table_guess(chunk), Tuning::kLargestWholeRead)},
          .whole = whole,
          .assumed_size = [](ConstBytes first) -> std::uint64_t {
            if (first.size() < kBloscHeaderSize) return first.size();
            std::uint32_t size = 0;  // the header's last field
            std::memcpy(&size, &first[kBloscHeaderSize - sizeof(size)], sizeof(size));
            return size;
          }};
}

InitialRead first_range_plain(const StoredChunk& chunk, bool sparing) {
  const std::uint64_t size = size_of(chunk);
  const Wanted wanted(chunk);
  const bool at_once = !sparing && wanted.span.size <= Tuning::kLargestWholeRead &&
                       is_most_of(wanted.coarse, wanted.span.size);
  return {.wanted = at_once && size > 0 ? wanted.span : ByteRange{.size = 1},
          .whole = at_once && wanted.span.size == size,
          .assumed_size = [size](ConstBytes) { return size; }};
}

class Holding final : public Object {
 public:
  Holding(std::shared_ptr<Object> object, ByteRange held, Arena::Lease memory, Stats& stats)
      : object_(std::move(object)), held_(held), memory_(std::move(memory)), stats_(stats) {}
  ~Holding() override {
    if (origin() != Origin::store) return;
    stats_.count_read(IoPath::remote, held_.size - std::min(held_.size, served_.load()));
  }

  [[nodiscard]] std::uint64_t size() const override { return object_->size(); }
  [[nodiscard]] std::string version() const override { return object_->version(); }
  [[nodiscard]] Origin origin() const override { return object_->origin(); }
  [[nodiscard]] bool outdated() const override { return object_->outdated(); }

  void read(const Unwanted& unwanted, std::span<const RangeRead> reads, ThreadPool& blocking,
            ReadDone done) override {
    std::vector<RangeRead> rest;
    for (const auto& [range, into] : reads) {
      const std::uint64_t first = std::clamp(held_.offset, range.offset, range.end());
      const std::uint64_t last = std::clamp(held_.end(), range.offset, range.end());
      if (first > range.offset) rest.push_back({{range.offset, first - range.offset}, into});
      if (last < range.end())
        rest.push_back({{last, range.end() - last}, into + (last - range.offset)});
      if (first == last) continue;
      std::memcpy(into + (first - range.offset), memory_.data() + (first - held_.offset),
                  last - first);
      served_ += last - first;
    }
    if (rest.empty()) {
      done(std::nullopt);
      return;
    }
    const auto kept = std::make_shared<const std::vector<RangeRead>>(std::move(rest));
    object_->read(
        unwanted, *kept, blocking,
        [kept, done = std::move(done)](std::optional<Error> error) { done(std::move(error)); });
  }

 private:
  std::shared_ptr<Object> object_;
  ByteRange held_;
  Arena::Lease memory_;
  Stats& stats_;
  std::atomic<std::uint64_t> served_ = 0;
};

}  // namespace

Shape index_shape_of(const StoredChunk& chunk) {
  Shape shape = chunk.chain->sharding()->chunk_shape();
  for (std::size_t k = 0; k < shape.size(); ++k) {
    shape[k] = ceil_div(chunk.touched.shape[chunk.order[k]], shape[k]);
  }
  return shape;
}

std::uint64_t blosc_table_guess(const StoredChunk& chunk) {
  return kBloscHeaderSize + (4 * ceil_div(decoded_size(chunk), kUsualLeastBlock));
}

bool is_better_read_whole(const StoredChunk& chunk) {
  const std::uint64_t size = size_of(chunk);
  return size <= Tuning::kNegligibleRead ||
         (size <= Tuning::kLargestWholeRead && is_most_of(Wanted(chunk).coarse, size));
}

InitialRead first_range(const StoredChunk& chunk, bool sparing) {
  if (const Sharding* sharding = chunk.chain->sharding()) {
    return first_range_shard(chunk, *sharding, sparing);
  }
  if (has_block_table(*chunk.chain)) return first_range_blosc(chunk, sparing);
  if (is_plain(*chunk.chain)) return first_range_plain(chunk, sparing);
  // A large chunk may yet have shrunk to little.
  const std::uint64_t size =
      size_of(chunk) <= Tuning::kLargestWholeRead ? likely_most(chunk) : Tuning::kNegligibleRead;
  return {.wanted = {.size = sparing ? 1 : size}, .whole = true};
}

bool comes_with_open(const StoredChunk& chunk, std::uint64_t size) {
  const std::uint64_t first = first_range(chunk, false).wanted.size;
  return first >= size ||
         (chunk.chain->sharding() == nullptr && is_plain(*chunk.chain) && first > 1);
}

std::shared_ptr<Object> with_held_bytes(std::shared_ptr<Object> object, ByteRange held,
                                        Arena::Lease memory, Stats& stats) {
  return std::make_shared<Holding>(std::move(object), held, std::move(memory), stats);
}

}  // namespace zj
