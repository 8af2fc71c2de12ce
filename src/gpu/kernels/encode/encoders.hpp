// The passes that encode the streams of one call, on a GPU and on the host alike.
#pragma once

#include "gpu/kernels/encode/deflate.hpp"
#include "gpu/kernels/encode/far_links.hpp"
#include "gpu/kernels/encode/links.hpp"
#include "gpu/kernels/encode/lz4.hpp"
#include "gpu/kernels/encode/parse.hpp"
#include "gpu/kernels/encode/periods.hpp"
#include "gpu/kernels/encode/repeats.hpp"
#include "gpu/kernels/encode/zstd.hpp"

namespace zj::encode {

/// Calls `launch(pass, teams)` for each pass in turn. A pass has a `kName`, the `Memory` that a
/// team shares, and `run(team, memory, batch, index)`.
///
/// A format has:
///   `kShortest`, `longest(distance)`, `kFarthest`: the matches to look for.
///   `kLastLiterals`, `kLastStart`: how near the end of a stream a match may end, and start.
///   `kRemembered`: how far before their block links lead.
///   `kLinksPerThread`: 4 or 8. Fewer are slower, and find more of the nearest matches.
///   `hashed_bytes(percent, options)`: 3 to 8, given how often four bytes recur.
///   `kCodesEntropy`: whether it does. Its library then searches far, and literals may be cheap.
///   `kRepeats`: whether a recent distance costs nothing.
///   `gain(length, distance_bits)`: about how many bits a match saves.
///   `Code`, the step that finds a block's size, and `Write`, which puts it into the output.
void launch_passes(const EncodeBatch& batch, auto launch) {
  const auto launch_format = [&]<class Format>(Format) {
    launch(ListBlocks{}, 1);
    if (batch.options.effort > 0) {
      launch(BlockPass<FindLinks<Format>>{}, batch.teams);
      if constexpr (Format::kFarthest > kBlockSize) {
        launch(BlockPass<FindAnchors>{}, batch.teams);
        launch(BlockPass<FindRepeats<Format>>{}, batch.teams);
      }
      if constexpr (Format::kCodesEntropy) {
        launch(BlockPass<FillFarTables<Format>>{}, batch.teams);
        launch(BlockPass<SearchFarTables<Format>>{}, batch.teams);
      }
      launch(BlockPass<FindMatches<Format>>{}, batch.teams);
      if constexpr (Format::kCodesEntropy) {
        if (!batch.options.bit_planes) launch(BlockPass<TryPeriods<Format>>{}, batch.teams);
      }
    }
    launch(BlockPass<typename Format::Code>{}, batch.teams);
    launch(BlockPass<typename Format::Write>{}, batch.teams);
  };
  if (batch.streams == 0) return;
  if (batch.options.codec == DeviceCodec::lz4) launch_format(lz4::Format{});
  if (batch.options.codec == DeviceCodec::zstd) launch_format(zstd::Format{});
  if (batch.options.codec == DeviceCodec::deflate) launch_format(deflate::Format{});
}

}  // namespace zj::encode
