#include "wave/routing.hpp"

#include <algorithm>

namespace zj {
namespace {

/// Milliseconds per decoded megabyte, measured with nvCOMP 5.1 on an H100 and on its host.
struct Costs {
  /// For one core among many that are busy.
  double host;
  /// With enough streams to fill the GPU.
  double device;
  /// For one stream alone, beyond its start.
  double stream;
};

Costs costs_of(StreamCodec codec, double ratio) {
  switch (codec) {
    case StreamCodec::zstd:
      // A frame's blocks are entropy-decoded side by side, but its matches are copied in turn.
      return {.host = 2.0, .device = 0.03, .stream = 0.6 + (36 * (1 - ratio) * (1 - ratio))};
    case StreamCodec::zlib:
    case StreamCodec::gzip:
      return {.host = 5.0, .device = 0.06, .stream = 100};
    default:
      return {.host = 1.3, .device = 0.03, .stream = 30};
  }
}

/// The start of any stream is decoded by a single warp, whatever the codec.
constexpr double kStartMb = 0.13;
constexpr double kStartCost = 50;
constexpr double kLaunchMs = 0.5;
/// However many threads decode, their output must cross the bus.
constexpr double kBusCost = 0.04;

}  // namespace

bool device_finishes_first(const Workload& workload, std::size_t threads) {
  const Costs costs = costs_of(workload.codec, std::min(workload.ratio, 1.0));
  const double total = workload.total_size / 1e6;
  const double stream = workload.stream_size / 1e6;
  const double start = std::min(stream, kStartMb);
  const double busy = std::clamp(total / stream, 1.0, static_cast<double>(threads));
  const double host = total * std::max(costs.host / busy, kBusCost);
  const double latency = kLaunchMs + (start * kStartCost) + ((stream - start) * costs.stream);
  return latency + (total * costs.device) < host;
}

}  // namespace zj
