#include "gpu/kernels/decode/load.hpp"

#include "gpu/kernels/decode/decoders.hpp"

namespace zj::decode {
namespace {

/// How the scratch of a call is divided. The parts follow each other in this order, and the streams
/// that are decoded whole reuse all but the first.
struct ScratchParts {
  std::size_t streams = 0;
  std::size_t tiles = 0;
  std::size_t cells = 0;
  SplitExtent extent;
  std::uint32_t rounds = 0;

  explicit ScratchParts(const DecodeLoad& load) {
    const auto [count, largest, total] = load.split;
    if (count == 0) return;
    streams = round_up<std::size_t>((load.all.count + 1) * sizeof(SplitStream), 16);
    with_split_format(load.codec, [&]<class Format>(Format) {
      extent.scratch = Format::scratch_size(load.split.count, load.split.total, load.split_stored);
    });
    extent.tiles = total / kTile;
    extent.streams = count;
    // With so many rounds, the cells take no more memory than the output. A round is a tile at
    // least.
    constexpr std::size_t kLeastRounds = sizeof(std::uint32_t);
    rounds = std::min(std::max(ceil_div(total, load.splitting.window), kLeastRounds),
                      (largest / kTile) + 1);
    tiles = std::size_t{extent.teams(rounds)} * rounds * sizeof(SplitTile);
    cells = std::size_t{extent.teams(rounds)} * kTile * sizeof(std::uint32_t);
  }
};

}  // namespace

Splitting splitting_of(DeviceCodec codec, std::size_t read_size) {
  // Links between teams double the work of long matches, which the bus is too fast to hide. So many
  // such streams keep the GPU busy whole.
  constexpr std::size_t kEnoughStreams = 128;
  Splitting splitting;
  with_split_format(codec, [&]<class Format>(Format) { splitting = Format::kSplitting; });
  splitting.least_shrunk_size = read_size / kEnoughStreams;
  return splitting;
}

std::size_t scratch_size(const DecodeLoad& load) {
  const auto [count, largest, total] = load.all;
  const std::size_t whole =
      load.codec == DeviceCodec::zstd ? std::clamp(total / 2, count * 64, count * 2 * kMiB) : 0;
  const ScratchParts parts(load);
  return parts.streams + std::max(whole, parts.tiles + parts.cells + parts.extent.scratch);
}

DecodeBatch make_batch(const DecodeLoad& load, const StreamTable& table, Bytes scratch) {
  const ScratchParts parts(load);
  const Bytes rest = scratch.subspan(parts.streams);
  return {.table = table,
          .count = static_cast<std::uint32_t>(load.all.count),
          .whole_scratch = rest.data(),
          .whole_scratch_size = rest.size(),
          .streams = parts.streams > 0 ? reinterpret_cast<SplitStream*>(scratch.data()) : nullptr,
          .splitting = load.splitting,
          .extent = parts.extent,
          .split_scratch = rest.data() + parts.tiles + parts.cells,
          .rounds = parts.rounds,
          .tiles = reinterpret_cast<SplitTile*>(rest.data()),
          .cells = reinterpret_cast<std::uint32_t*>(rest.data() + parts.tiles)};
}

}  // namespace zj::decode
