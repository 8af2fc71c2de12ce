#include "wave/wave_backend.hpp"

#include <algorithm>
#include <utility>

#include "base/tune.hpp"
#include "engine/host_decode.hpp"
#include "wave/parcel_builder.hpp"
#include "wave/routing.hpp"
#include "wave/uploader.hpp"

namespace zj {
namespace {

/// A unit needs up to this many times its decoded size on the device: the output, zstd's scratch of
/// three times that, and a realigned or flattened copy.
constexpr std::uint64_t kWorkFactor = 6;
/// Well inside what every nvCOMP decoder takes.
constexpr std::uint64_t kLargestStream = 1 * kGiB;
constexpr std::uint64_t kLargestHostUpload = 8 * kMiB;
constexpr std::uint64_t kUploadAlignment = 64;

/// What the decoder would see of a leaf. A whole Blosc chunk shows that only once it is fetched.
Workload workload_of(const Leaf& leaf, const Layout& layout) {
  constexpr double kUsualBloscStream = 128 * kKiB;
  const auto size = static_cast<double>(leaf.decoded_size);
  switch (layout.compressor) {
    case Compressor::blosc:
      if (const std::uint32_t block = leaf.blosc.block_size; block != 0) {
        const std::uint32_t stream = block / leaf.blosc.stream_count(block);
        return {.codec = leaf.blosc.codec(), .stream_size = static_cast<double>(stream)};
      }
      return {.codec = StreamCodec::zstd, .stream_size = std::min(size, kUsualBloscStream)};
    case Compressor::zstd:
      return {.codec = StreamCodec::zstd, .stream_size = size};
    case Compressor::lz4:
      return {.codec = StreamCodec::lz4, .stream_size = size};
    default:
      return {.codec = StreamCodec::zlib, .stream_size = size};
  }
}

class WaveBackend final : public Backend {
 public:
  WaveBackend(std::unique_ptr<Device> device, const WaveOptions& options, Intake& intake,
              Arena& pageable, Stats& stats)
      : device_(std::move(device)),
        options_(options),
        intake_(intake),
        pageable_(pageable),
        stats_(stats),
        uploader_(*device_, intake, stats, options) {}

  std::shared_ptr<void> gate(const void* destination, void* stream) override {
    return device_->mark(destination, stream);
  }

  void seal(const Pass& pass) noexcept override { uploader_.seal(pass); }

  [[nodiscard]] Route route(const Pass& pass, const Leaf& leaf, const Units& units,
                            double leaves) const override {
    if (units.units.front().kind == UnitKind::plain) return Route::device;
    std::uint64_t decoded = 0;
    std::uint64_t largest_decoded = 0;
    std::uint64_t largest_stored = 0;
    for (const Unit& unit : units.units) {
      decoded += unit.decoded.size;
      largest_decoded = std::max(largest_decoded, unit.decoded.size);
      largest_stored = std::max(largest_stored, unit.stored.size);
    }
    const Route host = host_route(largest_decoded);
    const auto& layout = leaf.chain->layout();
    if (!layout || pass.host_only || options_.decoder == Decoder::host ||
        largest_stored > uploader_.largest_upload() ||
        largest_decoded > std::min(kLargestStream, options_.work_memory() / kWorkFactor)) {
      return host;
    }
    if (layout->compressor == Compressor::none) return Route::device;
    Workload workload = workload_of(leaf, *layout);
    if (!device_->has_decoders() || workload.codec == StreamCodec::blosclz) return host;
    workload.total_size = leaves * static_cast<double>(decoded);
    workload.ratio = static_cast<double>(leaf.extent.size) / static_cast<double>(leaf.decoded_size);
    const bool on_device =
        options_.decoder == Decoder::nvcomp || device_finishes_first(workload, options_.threads);
    return on_device ? Route::device : host;
  }

  [[nodiscard]] BatchLimits limits(Route route) const override {
    switch (route) {
      case Route::device:
        // A copy of 1 MiB is large enough to fill the bus, and small enough to stay in cache.
        return {.input_size = tune("PIECE", 1024) * kKiB,
                .load = std::min(8 * kMiB, options_.work_memory() / (4 * kWorkFactor))};
      case Route::host:
        return {.input_size = 512 * kKiB, .load = 512 * kKiB};
      default:
        return {};  // each unit alone
    }
  }

  std::optional<Room> reserve(const Batch& batch) override {
    std::optional<Arena::Lease> input;
    std::optional<Arena::Lease> output = Arena::Lease();
    if (batch.route == Route::device) {
      input = uploader_.stage(batch.input_size);
    } else if (batch.route == Route::host_then_pages) {
      input = pageable_.try_acquire(batch.scratch_offset() + decoded_size(batch));
    } else if ((output = uploader_.stage(decoded_size(batch)))) {
      input = pageable_.try_acquire(batch.input_size);
    }
    if (!input || !output) return std::nullopt;
    return Room{.input = std::move(*input), .output = std::move(*output)};
  }

  void consume(const Batch& batch, Room room) override {
    if (batch.route == Route::device) {
      send_stored(batch, std::move(room.input));
    } else if (batch.route == Route::host) {
      send_decoded(batch, std::move(room));
    } else {
      decode_to_pages(batch, std::move(room.input));
    }
  }

 private:
  [[nodiscard]] Route host_route(std::uint64_t decoded_size) const {
    const bool fits = decoded_size <= std::min(kLargestHostUpload, uploader_.largest_upload() / 2);
    return fits ? Route::host : Route::host_then_pages;
  }

  static std::uint64_t decoded_size(const Batch& batch) {
    std::uint64_t size = 0;
    for (const auto& item : batch.items) size += round_up(item.unit.decoded.size, kUploadAlignment);
    return size;
  }

  static std::shared_ptr<const Leaf> leaf_of(const Batch& batch, const Batch::Item& item) {
    return *std::ranges::find(batch.leaves, item.leaf, &std::shared_ptr<const Leaf>::get);
  }

  void send_stored(const Batch& batch, Arena::Lease staged) {
    ParcelBuilder builder(*device_, {staged.data(), batch.input_size});
    Batcher refused(batch.feed, [this](Batch again) { intake_.push(std::move(again)); });
    std::uint64_t uncompressed = 0;
    bool any = false;
    for (const auto& item : batch.items) {
      const auto shares = shares_of(batch, item.unit);
      try {
        if (item.unit.kind == UnitKind::plain) {
          builder.add_decoded(*item.leaf, item.unit, shares, item.input);
          uncompressed += batch.from_store(item) ? item.unit.decoded.size : 0;
        } else if (!builder.add_stored(*item.leaf, item.unit, shares, item.input)) {
          Units alone{.units = {item.unit}, .shares = {shares.begin(), shares.end()}};
          alone.units.front().first_share = 0;
          refused.add(leaf_of(batch, item), batch.fetches[item.fetch].object, alone,
                      host_route(item.unit.decoded.size));
          continue;
        }
      } catch (...) {
        throw error_at(*item.leaf->array, item.leaf->key);
      }
      any = true;
    }
    refused.flush();
    if (!any) return;
    Parcel parcel = std::move(builder).finish(batch.load);
    if (options_.decoder == Decoder::host) {
      stats_.bytes_decoded_cpu += uncompressed;
    } else {
      parcel.decoded_on_device += uncompressed;
    }
    uploader_.send(batch.feed, std::move(parcel), std::move(staged));
  }

  void send_decoded(const Batch& batch, Room room) {
    ParcelBuilder builder(*device_, {room.output.data(), decoded_size(batch)});
    std::uint64_t offset = 0;
    for (const auto& item : batch.items) {
      decode_on_host(batch, item, room.input.data(), room.output.data() + offset, stats_);
      builder.add_decoded(*item.leaf, item.unit, shares_of(batch, item.unit), offset);
      offset += round_up(item.unit.decoded.size, kUploadAlignment);
    }
    uploader_.send(batch.feed, std::move(builder).finish(batch.load), std::move(room.output));
  }

  void decode_to_pages(const Batch& batch, Arena::Lease memory) {
    const Batch::Item& item = batch.items.front();
    std::uint8_t* const decoded = memory.data() + batch.scratch_offset();
    decode_on_host(batch, item, memory.data(), decoded, stats_);
    Batcher pages(batch.feed, [this](Batch next) {
      next.drains = true;
      intake_.push(std::move(next));
    });
    pages.add(leaf_of(batch, item),
              memory_object({decoded, item.unit.decoded.size},
                            std::make_shared<Arena::Lease>(std::move(memory))),
              decoded_pages(*item.leaf, item.unit, shares_of(batch, item.unit)), Route::device);
    pages.flush();
  }

  std::unique_ptr<Device> device_;
  WaveOptions options_;
  Intake& intake_;
  Arena& pageable_;
  Stats& stats_;
  Uploader uploader_;
};

}  // namespace

std::unique_ptr<Backend> make_wave_backend(std::unique_ptr<Device> device,
                                           const WaveOptions& options, Intake& intake,
                                           Arena& pageable, Stats& stats) {
  return std::make_unique<WaveBackend>(std::move(device), options, intake, pageable, stats);
}

}  // namespace zj
