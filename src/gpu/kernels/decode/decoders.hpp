// The passes that decode the streams of one call, on a GPU and on the host alike.
#pragma once

#include <cstdint>

#include "base/types.hpp"
#include "gpu/kernels/decode/blosclz.hpp"
#include "gpu/kernels/decode/deflate.hpp"
#include "gpu/kernels/decode/lz4.hpp"
#include "gpu/kernels/decode/snappy.hpp"
#include "gpu/kernels/decode/split/deflate.hpp"
#include "gpu/kernels/decode/split/lz4.hpp"
#include "gpu/kernels/decode/split/zstd.hpp"
#include "gpu/kernels/decode/zstd.hpp"

namespace zj::decode {

/// Calls `visit` with the decoder of a codec. Each has the `Memory` that a team shares, and
/// `decode`.
auto with_decoder(DeviceCodec codec, auto visit) {
  switch (codec) {
    case DeviceCodec::lz4:
      return visit(Lz4{});
    case DeviceCodec::snappy:
      return visit(Snappy{});
    case DeviceCodec::deflate:
      return visit(Deflate{});
    case DeviceCodec::blosclz:
      return visit(Blosclz{});
    case DeviceCodec::zstd:
      break;
  }
  return visit(Zstd{});
}

/// Likewise with the codec's split form, if it has one. Besides what expansion.hpp asks, each has:
///   `kSplitting`: the decoded sizes from which splitting is faster.
///   `scratch_size(count, size, stored)`: a multiple of 16, and for several streams together no
///   less than the sum for each. `launch_passes(batch, launch)`: all that comes between
///   `ListStreams` and the expansion.
void with_split_format(DeviceCodec codec, auto visit) {
  if (codec == DeviceCodec::lz4) visit(lz4::SplitBlock{});
  if (codec == DeviceCodec::zstd) visit(zstd::SplitFrame{});
  if (codec == DeviceCodec::deflate) visit(deflate::SplitBlocks{});
}

/// The last pass, with a team for each stream: decodes those that are not split, and reports on
/// all.
template <class Decoder>
struct DecodeWhole {
  using Memory = Decoder::Memory;

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    const StreamTable& table = batch.table;
    const std::size_t stored = table.input_sizes[index];
    const Input input{.data = in_global_memory(table.inputs[index]),
                      .size = static_cast<std::uint32_t>(stored)};
    Output output{.data = in_global_memory(table.outputs[index]),
                  .capacity = static_cast<std::uint32_t>(
                      least<std::size_t>(table.capacities[index], kLargestStream))};
    Status status = Status::ok;
    if (batch.streams != nullptr && !batch.streams[index].declined) {
      output.size = batch.streams[index].output.size;
    } else {
      const auto room = static_cast<std::uint32_t>(
          least(batch.whole_scratch_size / batch.count / sizeof(std::uint64_t), kMiB));
      auto* words = reinterpret_cast<std::uint64_t*>(batch.whole_scratch);
      const Scratch scratch{.data = words + (std::size_t{index} * room), .room = room};
      status = stored > kLargestStream ? Status::too_long
                                       : Decoder::decode(team, memory, input, output, scratch);
    }
    team.apart([&](std::uint32_t thread) {
      if (thread != 0) return;
      table.statuses[index] = static_cast<std::int32_t>(status);
      table.decoded_sizes[index] = output.size;
    });
  }
};

/// `scratch` starts at a multiple of 16, and has at least `scratch_size` bytes.
DecodeBatch make_batch(const DecodeLoad& load, const StreamTable& table, Bytes scratch);

/// Calls `launch(pass, batch, teams)` for each pass in turn. A pass has the `Memory` that a team
/// shares, and `run(team, memory, batch, index)`.
void launch_passes(DeviceCodec codec, const DecodeBatch& batch, auto launch) {
  with_split_format(codec, [&]<class Format>(Format) {
    if (batch.streams == nullptr) return;
    launch(ListStreams<Format>{}, batch, 1);
    Format::launch_passes(batch, launch);
    launch_expansion<Format>(batch, launch);
  });
  with_decoder(codec,
               [&]<class Decoder>(Decoder) { launch(DecodeWhole<Decoder>{}, batch, batch.count); });
}

}  // namespace zj::decode
