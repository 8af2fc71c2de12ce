#include "write/gpu/cost_model.hpp"

#include <algorithm>
#include <optional>

namespace zj {
namespace {

/// For a Hopper GPU and its host, in milliseconds per decoded megabyte.
struct EncodeCosts {
  /// Measured: for one core, and for a full GPU on fields of middling difficulty.
  double host;
  double device;
  /// Estimated, for one team.
  double team;
};

std::optional<EncodeCosts> encode_costs(DeviceCodec codec) {
  switch (codec) {
    case DeviceCodec::lz4:
      return EncodeCosts{.host = 2.2, .device = 0.01, .team = 4};
    case DeviceCodec::zstd:
      return EncodeCosts{.host = 3.2, .device = 0.03, .team = 4};
    case DeviceCodec::deflate:
      return EncodeCosts{.host = 10, .device = 0.04, .team = 12};
    default:  // a GPU encodes no other
      return std::nullopt;
  }
}

}  // namespace

bool device_encodes_sooner(const EncodeWorkload& workload, std::size_t threads, DeviceSpeed speed) {
  constexpr double kLaunchMs = 0.3;
  // In megabytes. Teams share a longer stream.
  constexpr double kTeamShare = 0.13;
  constexpr double kHashMsPerMegabyte = 0.4;
  const auto costs = encode_costs(workload.codec);
  if (!costs) return false;
  const double total = workload.total_size / 1e6;
  const double busy =
      std::clamp(workload.total_size / workload.leaf_size, 1.0, static_cast<double>(threads));
  const double stream = workload.stream_size / 1e6;
  const double alone = (costs->team * std::min(stream, kTeamShare)) +
                       (workload.hashed ? kHashMsPerMegabyte * stream : 0);
  const double latency = kLaunchMs + (alone * speed.stream_factor());
  return latency + (total * costs->device * speed.bulk_factor()) < total * costs->host / busy;
}

}  // namespace zj
