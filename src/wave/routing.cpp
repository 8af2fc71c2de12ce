#include "wave/routing.hpp"

#include <algorithm>

namespace zj {
namespace {

/// Milliseconds per decoded megabyte, for nvCOMP on an H100 and for one server core.
struct Costs {
  double host;
  /// With enough streams to fill the GPU.
  double device;
  /// For one stream alone: for every byte, and again for every byte that compression saved, since
  /// a stream's matches are copied one after another.
  double stream;
  double stream_saved;
};

Costs costs_of(StreamCodec codec) {
  switch (codec) {
    case StreamCodec::zstd:
      return {.host = 1.0, .device = 0.011, .stream = 1.5, .stream_saved = 18};
    case StreamCodec::zlib:
    case StreamCodec::gzip:
      return {.host = 1.8, .device = 0.018, .stream = 20, .stream_saved = 5};
    default:
      return {.host = 0.4, .device = 0.004, .stream = 10, .stream_saved = 50};
  }
}

constexpr double kLaunchMs = 0.5;
/// Decoded bytes must cross the bus, where the GPU's decoders would send the stored ones.
constexpr double kBusMs = 0.025;

}  // namespace

bool device_finishes_first(const Workload& workload, std::size_t threads) {
  const Costs costs = costs_of(workload.codec);
  const double total = workload.total_size / 1e6;
  const double stream = workload.stream_size / 1e6;
  const double ratio = std::min(workload.ratio, 1.0);
  const double busy = std::clamp(total / stream, 1.0, static_cast<double>(threads));
  const double host = total * std::max(costs.host / busy, kBusMs);
  const double device = kLaunchMs + (stream * (costs.stream + (costs.stream_saved * (1 - ratio)))) +
                        (total * std::max(costs.device, kBusMs * ratio));
  return device < host;
}

}  // namespace zj
