#include "read/gpu/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "gpu/kernels/decode/load.hpp"
#include "runtime/tuning.hpp"

namespace zj {
namespace {

/// Milliseconds per decoded megabyte, measured with the native decoders on Hopper GPUs and on their
/// hosts.
struct DecodeCosts {
  /// For one core among many that are busy.
  double host;
  /// With enough streams to fill the GPU.
  double device;
  /// For one stream that is decoded whole.
  double stream;
  /// In milliseconds, the serial steps of a stream that is split, which grow little with its size.
  double split;
};

DecodeCosts decode_costs(StreamCodec codec, double ratio) {
  switch (codec) {
    case StreamCodec::zstd: {
      // Sequences decode more slowly than literals, and a smaller ratio means more of them.
      const double stream = std::min(4.2, 0.6 + (14 * (1 - ratio) * (1 - ratio)));
      return {.host = 0.75 * (1 + stream),
              .device = 0.012,
              .stream = stream,
              .split = 0.2 + (0.1 * stream)};
    }
    case StreamCodec::deflate:
      return {.host = 4.5, .device = 0.02, .stream = 7, .split = 0.35};
    case StreamCodec::blosclz:
    case StreamCodec::lz4:
    case StreamCodec::snappy:
      return {.host = 0.7, .device = 0.005, .stream = 2.2, .split = 0.15};
  }
  fail(ErrorCode::internal, "a stream codec has no decoding costs");
}

/// In a stream that shrank much, long matches are most of the work, and cost any codec the same.
DecodeCosts with_long_matches(const DecodeCosts& usual, double ratio) {
  constexpr double kRepetitive = 0.2;
  const double share = std::min(ratio / kRepetitive, 1.0);
  return {.host = std::lerp(0.6, usual.host, share),
          .device = std::lerp(0.005, usual.device, share),
          .stream = std::lerp(0.6, usual.stream, share),
          .split = std::lerp(0.25, usual.split, share)};
}

}  // namespace

bool device_decodes_sooner(const DecodeWorkload& workload, std::size_t threads, DeviceSpeed speed) {
  constexpr double kLaunchMs = 0.25;
  constexpr double kWakeMs = 0.3;
  // However many threads decode, their output must cross the bus.
  constexpr double kBusCost = 0.04;
  const double ratio = std::min(workload.ratio, 1.0);
  const DecodeCosts costs = with_long_matches(decode_costs(workload.codec, ratio), ratio);
  const double total = workload.total_size / 1e6;
  const double stream = workload.stream_size / 1e6;

  const double slice = std::max<double>(workload.stream_size, Tuning::kLeastSliceBytes);
  const double slices = std::floor(workload.total_size / slice);
  const double busy = std::clamp(slices, 1.0, static_cast<double>(threads));
  const double host = (busy > 1 ? kWakeMs : 0) + (total * std::max(costs.host / busy, kBusCost));

  const bool split =
      workload.stream_size >= static_cast<double>(decode::splitting_of(workload.codec).least_size);
  const double latency = (split ? costs.split : stream * costs.stream) * speed.stream_factor();
  return kLaunchMs + latency + (total * costs.device * speed.bulk_factor()) < host;
}

}  // namespace zj
