#include "write/gpu/cost_model.hpp"

#include <algorithm>
#include <optional>

namespace zj {
namespace {

/// Measured with nvCOMP 5.1 on an H100 and on its host.
struct EncodeCosts {
  /// Milliseconds per decoded megabyte, for one core and for a full GPU.
  double host;
  double device;
  /// Milliseconds for one stream alone.
  double latency;
};

/// `stream` is in megabytes.
std::optional<EncodeCosts> encode_costs(DeviceCodec codec, double stream) {
  switch (codec) {
    case DeviceCodec::zstd:  // a stream is encoded in pieces, side by side
      return EncodeCosts{.host = 3.2, .device = 0.1, .latency = 120 * std::min(stream, 0.5)};
    case DeviceCodec::lz4:  // a stream is encoded from end to end
      return EncodeCosts{
          .host = 2.2, .device = 0.05, .latency = (100 * std::min(stream, 0.065)) + (33 * stream)};
    default:  // a GPU encodes no other
      return std::nullopt;
  }
}

}  // namespace

bool device_encodes_sooner(const EncodeWorkload& workload, std::size_t threads, DeviceSpeed speed) {
  constexpr double kLaunchMs = 1;
  const auto costs = encode_costs(workload.codec, workload.stream_size / 1e6);
  if (!costs) return false;
  const double total = workload.total_size / 1e6;
  const double busy =
      std::clamp(workload.total_size / workload.leaf_size, 1.0, static_cast<double>(threads));
  const double latency = kLaunchMs + (costs->latency * speed.stream_factor());
  return latency + (total * costs->device * speed.bulk_factor()) < total * costs->host / busy;
}

}  // namespace zj
