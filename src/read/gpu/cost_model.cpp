#include "read/gpu/cost_model.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace zj {
namespace {

/// Milliseconds per decoded megabyte, measured with the native decoders on an H100 and on its host.
struct DecodeCosts {
  /// For one core among many that are busy.
  double host;
  /// With enough streams to fill the GPU.
  double device;
  /// For one stream alone.
  double stream;
};

DecodeCosts decode_costs(StreamCodec codec, double ratio) {
  switch (codec) {
    case StreamCodec::zstd:
      // Sequences decode more slowly than literals, and a smaller ratio means more of them.
      return {.host = 2.0,
              .device = 0.012,
              .stream = std::min(4.2, 0.6 + (14 * (1 - ratio) * (1 - ratio)))};
    case StreamCodec::deflate:
      return {.host = 5.0, .device = 0.035, .stream = 12};
    case StreamCodec::blosclz:
    case StreamCodec::lz4:
    case StreamCodec::snappy:
      return {.host = 1.3, .device = 0.005, .stream = 3};
  }
  fail(ErrorCode::internal, "a stream codec has no decoding costs");
}

}  // namespace

bool device_decodes_sooner(const DecodeWorkload& workload, std::size_t threads, DeviceSpeed speed) {
  constexpr double kLaunchMs = 0.25;
  // However many threads decode, their output must cross the bus.
  constexpr double kBusCost = 0.04;
  const DecodeCosts costs = decode_costs(workload.codec, std::min(workload.ratio, 1.0));
  const double total = workload.total_size / 1e6;
  const double stream = workload.stream_size / 1e6;

  const double busy = std::clamp(total / stream, 1.0, static_cast<double>(threads));
  const double host = total * std::max(costs.host / busy, kBusCost);
  const double latency = kLaunchMs + (stream * costs.stream * speed.stream_factor());
  return latency + (total * costs.device * speed.bulk_factor()) < host;
}

}  // namespace zj
