#include "write/gpu/device_encoder.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/trace.hpp"
#include "write/gpu/device_gather.hpp"

namespace zj {
namespace {

/// The most that nvCOMP's encoders take.
constexpr std::uint64_t kLargestStream = 16 * kMiB;
/// The bytes that one row shuffles or packs.
constexpr std::uint64_t kRowBytes = 32 * kKiB;
constexpr std::uint64_t kStreamAlignment = 16;

/// Its blocks are whole groups of 8 elements, which also aligns every stream for the encoder.
BloscHeader blosc_header(const Compression& compression, std::uint32_t size) {
  BloscHeader header = make_blosc_header(compression, size, default_block_size(compression));
  const std::uint32_t group = 8U * header.typesize;
  if (compression.level == 0 || size < group) return as_memcpyed(header);
  std::uint32_t block = header.block_size;
  // A short last block is not split. It must not be the longest stream, for which all get room.
  if (size % block > block / header.stream_count(block)) block = size / ceil_div(size, block);
  header.block_size = std::max(group, block / group * group);
  return header;
}

}  // namespace

std::optional<DeviceFormat> device_format(const Assignment& assignment, const Device& device) {
  const CodecChain& chain = *assignment.chain;
  const auto program = chain.encode_program();
  if (!program) return std::nullopt;
  DeviceFormat format{.program = *program,
                      .rearranges = chain.swap_unit() > 1 || program->shuffle > 1,
                      .stream_size = assignment.leaf_size};
  if (program->compressor.framing == Compressor::none) return format;
  format.compression = chain.compression();
  StreamCodec codec = program->compressor.codec;
  if (program->compressor.framing == Compressor::blosc) {
    if (program->shuffle > 1) return std::nullopt;
    codec = format.compression.codec;
    format.rearranges |= format.compression.shuffle != Shuffle::none;
    const auto header = blosc_header(format.compression, assignment.leaf_size);
    format.stream_size = header.block_size / header.stream_count(header.block_size);
    if (header.block_size > kLargestStream) return std::nullopt;
  }
  if (codec == StreamCodec::zstd || codec == StreamCodec::lz4) format.codec = codec;
  const bool able = format.codec && device.has_encoders() && format.stream_size <= kLargestStream;
  return able ? std::optional(format) : std::nullopt;
}

std::uint64_t footprint(const DeviceFormat& format, const Device& device, std::uint64_t size) {
  const std::uint64_t elements = (format.rearranges ? 2 : 1) * size;
  if (!format.codec) return elements + size;
  const std::uint64_t largest = std::max<std::uint64_t>(format.stream_size, 1);
  const StreamLoad load{.count = ceil_div(size, largest), .largest = largest, .total = size};
  const EncodeNeeds needs = device.encode_needs(*format.codec, load);
  return elements + (load.count * needs.output_size) + std::max(size, needs.scratch_size);
}

DeviceEncoder::DeviceEncoder(const Assignment& assignment, const DeviceFormat& format,
                             const LeafGroup& group, DevicePool& pool, Workspace& workspace)
    : assignment_(assignment), format_(format), group_(group), pool_(pool), workspace_(workspace) {
  const bool blosc = format.program.compressor.framing == Compressor::blosc;
  const std::uint64_t prepared = format.rearranges ? workspace.take(group.size) : 0;
  for (const LeafWrite& leaf : group.leaves) {
    Chunk& chunk = chunks_.emplace_back(
        Chunk{.first_stream = streams_.size(), .prepared = prepared + leaf.slot});
    if (blosc) {
      plan_blosc(leaf, chunk);
    } else {
      plan_plain(leaf, chunk);
    }
  }
  shuffles_ = workspace.add(shuffle_rows_);
  lay_out_streams();

  differs_ = workspace.reserve<std::uint8_t>(chunks_.size());
  output_sizes_ = workspace.reserve<std::size_t>(streams_.size());
  statuses_ = workspace.reserve<std::int32_t>(streams_.size());
  const bool digests =
      format.program.compressor.wrapper == Wrapper::zstd && format.compression.checksum;
  digests_ = workspace.reserve<std::uint32_t>(digests ? streams_.size() : 0);
  results_ = {.offset = differs_.offset,
              .count = workspace.reserve<std::uint8_t>(0).offset - differs_.offset};

  std::vector<Filling> scans;
  for (std::size_t i = 0; i < chunks_.size() && !assignment.keeps_fill; ++i) {
    add_fill_rows(*assignment.array->metadata, group.leaves[i], differs_.offset + i, scans);
  }
  scans_ = workspace.add(scans);

  const std::uint64_t most_packed = blosc || !format.codec ? group.size + (4 * streams_.size())
                                                           : output_slot_size_ * streams_.size();
  workspace.widen_front(std::max(most_packed, scratch_size_));
  packs_ = workspace.reserve<Packing>((most_packed / kRowBytes) + streams_.size() + chunks_.size());
}

void DeviceEncoder::add_shuffle(Shuffling block) {
  if (block.from == block.to) return;
  block.swap_unit = static_cast<std::uint8_t>(assignment_.chain->swap_unit());
  const auto step = round_up(kRowBytes, std::uint64_t{8} * block.typesize);
  for (; block.first < block.size; block.first += block.count) {
    block.count = std::min(step, block.size - block.first);
    shuffle_rows_.push_back(block);
  }
}

void DeviceEncoder::plan_plain(const LeafWrite& leaf, Chunk& chunk) {
  add_shuffle({.from = leaf.slot,
               .to = chunk.prepared,
               .size = leaf.size,
               .typesize = format_.program.shuffle,
               .shuffle = format_.program.shuffle > 1 ? Shuffle::byte : Shuffle::none});
  if (format_.codec) streams_.push_back({.offset = chunk.prepared, .size = leaf.size});
}

void DeviceEncoder::plan_blosc(const LeafWrite& leaf, Chunk& chunk) {
  const BloscHeader& header = chunk.blosc = blosc_header(format_.compression, leaf.size);
  for (std::uint32_t block = 0; !header.memcpyed() && block < header.block_count(); ++block) {
    const std::uint64_t start = std::uint64_t{block} * header.block_size;
    const std::uint32_t size = header.size_of(block);
    add_shuffle({.from = leaf.slot + start,
                 .to = chunk.prepared + start,
                 .size = size,
                 .typesize = header.typesize,
                 .shuffle = header.shuffle(size)});
    const std::uint64_t each = size / header.stream_count(size);
    for (std::uint64_t at = 0; at < size; at += each) {
      streams_.push_back({.offset = chunk.prepared + start + at, .size = each});
    }
  }
}

void DeviceEncoder::lay_out_streams() {
  inputs_ = workspace_.reserve<const std::uint8_t*>(streams_.size());
  input_sizes_ = workspace_.reserve<std::size_t>(streams_.size());
  outputs_ = workspace_.reserve<std::uint8_t*>(streams_.size());
  if (!format_.codec || streams_.empty()) return;
  for (const ByteRange& stream : streams_) load_.add(stream.size);
  const EncodeNeeds needs = pool_.device.encode_needs(*format_.codec, load_);
  output_slot_size_ = round_up<std::uint64_t>(needs.output_size, kStreamAlignment);
  output_slots_ = workspace_.take(output_slot_size_ * streams_.size());
  scratch_size_ = needs.scratch_size;
}

void DeviceEncoder::complete_tables() const {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    workspace_.on_host(inputs_)[i] = workspace_.data() + streams_[i].offset;
    workspace_.on_host(input_sizes_)[i] = streams_[i].size;
    workspace_.on_host(outputs_)[i] = workspace_.data() + output_slots_ + (i * output_slot_size_);
  }
}

void DeviceEncoder::compress() const {
  workspace_.run(scans_);
  workspace_.run(shuffles_);
  const EncodeTable table{.inputs = workspace_.on_device(inputs_).data(),
                          .input_sizes = workspace_.on_device(input_sizes_).data(),
                          .outputs = workspace_.on_device(outputs_).data(),
                          .output_sizes = workspace_.on_device(output_sizes_).data(),
                          .statuses = workspace_.on_device(statuses_).data()};
  DeviceQueue& queue = workspace_.queue();
  if (format_.codec && !streams_.empty()) {
    queue.encode(*format_.codec, table, load_, {workspace_.front(), scratch_size_});
  }
  queue.digest(table, workspace_.on_device(digests_));
  workspace_.receive(results_);
  queue.wait();
}

ByteRange DeviceEncoder::compressed(std::size_t stream) const {
  const std::int32_t status = workspace_.on_host(statuses_)[stream];
  const std::uint64_t size = workspace_.on_host(output_sizes_)[stream];
  if (status != 0 || size == 0 || size > output_slot_size_) {
    fail(ErrorCode::device, "the GPU could not compress {} bytes (status {}, size {})",
         streams_[stream].size, status, size);
  }
  return {.offset = output_slots_ + (stream * output_slot_size_), .size = size};
}

void DeviceEncoder::pack(Chunk& chunk, ByteRange bytes, bool with_length, std::uint32_t swap_unit) {
  const std::uint64_t start = chunk.packed.end() + (with_length ? 4 : 0);
  for (std::uint64_t at = 0; at < bytes.size; at += kRowBytes) {
    workspace_.on_host(packs_)[packs_used_++] = {
        .from = bytes.offset + at,
        .to = start + at,
        .size = static_cast<std::uint32_t>(std::min(kRowBytes, bytes.size - at)),
        .length = static_cast<std::uint32_t>(with_length && at == 0 ? bytes.size : 0),
        .swap_unit = static_cast<std::uint8_t>(swap_unit)};
  }
  chunk.packed.size = start + bytes.size - chunk.packed.offset;
}

/// Returns false, and packs nothing, if the chunk is no larger uncompressed.
bool DeviceEncoder::frame_blocks(Chunk& chunk) {
  BloscHeader& header = chunk.blosc;
  const std::size_t packs_before = packs_used_;
  chunk.head.resize(header.table_end());
  for (std::size_t block = 0, stream = chunk.first_stream; block < header.block_count(); ++block) {
    store_le(&chunk.head[kBloscHeaderSize + (4 * block)], chunk.head.size() + chunk.packed.size, 4);
    for (auto left = header.stream_count(header.size_of(block)); left > 0; --left, ++stream) {
      // A stream of its decoded length is raw.
      const ByteRange bytes = compressed(stream);
      pack(chunk, bytes.size < streams_[stream].size ? bytes : streams_[stream], true);
    }
  }
  const std::uint64_t size = chunk.head.size() + chunk.packed.size;
  header.stored_size = static_cast<std::uint32_t>(size);
  if (size < kBloscHeaderSize + header.decoded_size) return true;
  packs_used_ = packs_before;
  chunk.packed.size = 0;
  return false;
}

void DeviceEncoder::frame(const LeafWrite& leaf, Chunk& chunk) {
  if (format_.program.compressor.framing == Compressor::blosc) {
    if (chunk.blosc.memcpyed() || !frame_blocks(chunk)) {
      chunk.blosc = as_memcpyed(chunk.blosc);
      chunk.head.resize(kBloscHeaderSize);
      pack(chunk, {.offset = leaf.slot, .size = leaf.size}, false, assignment_.chain->swap_unit());
    }
    write_blosc_header(chunk.blosc, chunk.head.data());
  } else if (format_.codec) {
    pack(chunk, compressed(chunk.first_stream), false);
  } else {
    pack(chunk, {.offset = chunk.prepared, .size = leaf.size}, false);
  }
  if (format_.program.compressor.wrapper == Wrapper::lz4) {
    chunk.head.resize(4);
    store_le(chunk.head.data(), leaf.size, 4);
  }
}

void DeviceEncoder::encode() {
  const TraceRange trace("encode");
  const auto turn = pool_.take_turn();
  compress();
  std::uint64_t packed = 0;
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    Chunk& chunk = chunks_[i];
    chunk.absent = !assignment_.keeps_fill && workspace_.on_host(differs_)[i] == 0;
    chunk.packed.offset = packed;
    if (!chunk.absent) frame(group_.leaves[i], chunk);
    packed = chunk.packed.end();
  }
  packs_.count = packs_used_;
  workspace_.send(packs_);
  workspace_.run(packs_);
  workspace_.keep_front(packed);
}

}  // namespace zj
