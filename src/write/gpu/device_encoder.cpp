#include "write/gpu/device_encoder.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/trace.hpp"
#include "write/gpu/device_gather.hpp"

namespace zj {
namespace {

/// The numbers that one row filters.
constexpr std::uint64_t kRowNumbers = 8 * kKiB;
constexpr std::uint64_t kStreamAlignment = 16;

/// Deflate in a window of 32 KiB, by the fastest method.
constexpr FewBytes kZlibHeader{.bits = 0x0178, .size = 2};
/// Deflate, with no name, no time and no known system.
constexpr std::array<std::uint8_t, 10> kGzipHeader{0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF};

FewBytes four_bytes(std::uint32_t value) { return {.bits = value, .size = 4}; }

StreamLoad load_of(std::span<const ByteRange> streams) {
  StreamLoad load;
  for (const ByteRange& stream : streams) load.add(stream.size);
  return load;
}

void add_shuffle_rows(Shuffling block, std::vector<Shuffling>& rows) {
  const auto step = round_up(kRowBytes, std::uint64_t{8} * block.typesize);
  for (; block.first < block.size; block.first += block.count) {
    block.count = std::min(step, block.size - block.first);
    rows.push_back(block);
  }
}

void add_filter_rows(Filtering row, std::uint64_t count, std::vector<Filtering>& rows) {
  for (; row.first < count; row.first += row.count) {
    row.count = std::min(kRowNumbers, count - row.first);
    rows.push_back(row);
  }
}

}  // namespace

DeviceEncoder::DeviceEncoder(const Assignment& assignment, const DeviceFormat& format,
                             const LeafGroup& group, DevicePool& pool, Workspace& workspace)
    : assignment_(assignment), format_(format), group_(group), pool_(pool), workspace_(workspace) {
  for (const LeafWrite& leaf : group.leaves) {
    chunks_.push_back({.filtered = {.offset = leaf.slot, .size = leaf.size}});
  }
  differs_ = workspace.reserve<std::uint8_t>(chunks_.size());
  doubts_ = workspace.reserve<std::uint8_t>(chunks_.size());
  flags_ = workspace.since(differs_);
  std::vector<Filling> scans;
  for (std::size_t i = 0; i < chunks_.size() && !assignment.keeps_fill; ++i) {
    add_fill_rows(*assignment.array->metadata, group.leaves[i], differs_.offset + i, scans);
  }
  scans_ = workspace.add(scans);

  for (const EncodePass& pass : format.program.passes) plan_pass(pass);
  if (format.blosc()) {
    plan_blosc();
  } else if (format.options) {
    for (Chunk& chunk : chunks_) {
      chunk.first_stream = streams_.size();
      streams_.push_back(chunk.filtered);
    }
    blocks_ = streams_;
  }
  own_streams_ = streams_.size();
  if (format.options && !streams_.empty()) plan_streams(*format.options);
  plan_packing();
}

void DeviceEncoder::plan_pass(const EncodePass& pass) {
  const Table<FilterStep> steps = workspace_.add(pass.steps);
  std::vector<Filtering> filters;
  std::vector<Shuffling> shuffles;
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    const auto [from, size] = chunks_[i].filtered;
    const std::uint64_t to = workspace_.take(pass.result_size(size));
    chunks_[i].filtered = {.offset = to, .size = pass.result_size(size)};
    if (pass.steps.empty()) {
      add_shuffle_rows({.from = from,
                        .to = to,
                        .size = size,
                        .typesize = pass.shuffle,
                        .shuffle = Shuffle::byte},
                       shuffles);
    } else {
      add_filter_rows({.from = from,
                       .to = to,
                       .steps = steps.offset,
                       .doubt = doubts_.offset + i,
                       .step_count = static_cast<std::uint32_t>(steps.count)},
                      size / number_size(pass.steps.front().from), filters);
    }
  }
  passes_.push_back({.filters = workspace_.add(filters), .shuffles = workspace_.add(shuffles)});
}

void DeviceEncoder::plan_blosc() {
  const bool shuffles = format_.compression.shuffle != Shuffle::none;
  std::vector<Shuffling> rows;
  for (Chunk& chunk : chunks_) {
    const BloscHeader& header = chunk.blosc = format_.blosc_header(chunk.filtered.size);
    chunk.first_stream = streams_.size();
    if (header.memcpyed()) continue;
    const std::uint64_t from = chunk.filtered.offset;
    const std::uint64_t to = shuffles ? workspace_.take(chunk.filtered.size) : from;
    for (std::uint32_t block = 0; block < header.block_count(); ++block) {
      const std::uint64_t start = std::uint64_t{block} * header.block_size;
      const std::uint32_t size = header.size_of(block);
      if (shuffles) {
        add_shuffle_rows({.from = from + start,
                          .to = to + start,
                          .size = size,
                          .typesize = header.typesize,
                          .shuffle = header.shuffle(size)},
                         rows);
      }
      blocks_.push_back({.offset = to + start, .size = size});
      const std::uint64_t each = size / header.stream_count(size);
      for (std::uint64_t at = 0; at < size; at += each) {
        streams_.push_back({.offset = to + start + at, .size = each});
      }
    }
  }
  passes_.push_back({.shuffles = workspace_.add(rows)});
}

void DeviceEncoder::plan_streams(const encode::Options& options) {
  if (format_.sampled) {
    brief_.emplace(format_, SizeSample::Depth::brief, own_streams_, streams_, pool_, workspace_);
  }
  // The thorough sample's parts are compressed later, and need less scratch than their sources.
  const EncodeNeeds needs = pool_.device.encode_needs(options, load_of(streams_));
  if (format_.sampled) {
    thorough_.emplace(format_, SizeSample::Depth::thorough, own_streams_, streams_, pool_,
                      workspace_);
  }
  inputs_ = workspace_.reserve<const std::uint8_t*>(streams_.size());
  input_sizes_ = workspace_.reserve<std::size_t>(streams_.size());
  outputs_ = workspace_.reserve<std::uint8_t*>(streams_.size());
  output_sizes_ = workspace_.reserve<std::size_t>(streams_.size());
  statuses_ = workspace_.reserve<std::int32_t>(streams_.size());
  digests_ = workspace_.reserve<std::uint32_t>(streams_.size());
  results_ = workspace_.since(output_sizes_);

  std::vector<Check> checks;
  for (std::size_t i = 0; i < own_streams_; ++i) {
    const std::uint32_t parts = Check::parts_of(format_.digest, streams_[i].size);
    for (std::uint32_t part = 0; part < parts; ++part) {
      checks.push_back({.stream = i, .checksum = format_.digest, .part = part, .parts = parts});
    }
  }
  checks_ = workspace_.add(checks);

  scratch_size_ = needs.scratch_size;
  std::uint64_t end = 0;
  for (const ByteRange& stream : streams_) {
    const std::uint64_t room =
        std::max(needs.output_size, encode::output_bound(options.codec, stream.size));
    end = slots_.emplace_back(ByteRange{end, round_up(room, kStreamAlignment)}).end();
  }
  const std::uint64_t start = workspace_.take(end);
  for (ByteRange& slot : slots_) slot.offset += start;
}

void DeviceEncoder::plan_packing() {
  std::uint64_t most = 2 * sizeof(FewBytes::bits) * streams_.size();
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    const bool one_stream = format_.options && !format_.blosc();
    most += std::max(group_.leaves[i].size, one_stream ? slots_[i].size : chunks_[i].filtered.size);
  }
  workspace_.widen_front(std::max(most, scratch_size_));
  packs_ = workspace_.reserve<Packing>((most / kRowBytes) + streams_.size() + chunks_.size());
}

void DeviceEncoder::complete_tables() {
  if (brief_) brief_->choose(blocks_, 0.5, workspace_);
  if (thorough_) thorough_->choose(blocks_, 0.5, workspace_);
  write_stream_table();
}

void DeviceEncoder::write_stream_table() const {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    workspace_.on_host(inputs_)[i] = workspace_.data() + streams_[i].offset;
    workspace_.on_host(input_sizes_)[i] = streams_[i].size;
    workspace_.on_host(outputs_)[i] = workspace_.data() + slots_[i].offset;
  }
}

bool DeviceEncoder::compress(ThreadPool& helpers) {
  const TraceRange trace("encode");
  workspace_.run(scans_);
  for (const Pass& pass : passes_) {
    workspace_.run(pass.filters);
    workspace_.run(pass.shuffles);
  }
  workspace_.receive(flags_);
  if (streams_.empty()) {
    workspace_.finish();
    return true;
  }
  if (brief_ && thorough_) return compress_within_bound(*brief_, *thorough_, helpers);
  run_compressor(0, streams_.size());
  return true;
}

void DeviceEncoder::run_compressor(std::size_t first, std::size_t count) {
  if (!format_.options || count == 0) return;
  DeviceQueue& queue = workspace_.queue();
  const EncodeTable table{.inputs = &workspace_.on_device(inputs_)[first],
                          .input_sizes = &workspace_.on_device(input_sizes_)[first],
                          .outputs = &workspace_.on_device(outputs_)[first],
                          .output_sizes = &workspace_.on_device(output_sizes_)[first],
                          .statuses = &workspace_.on_device(statuses_)[first]};
  if (first == 0) {
    queue.digest(table, workspace_.on_device(checks_), workspace_.on_device(digests_).data());
    // XXH64 takes long and leaves the device nearly idle, so it must not use up a turn.
    if (format_.digest == DigestKind::xxh64) queue.wait();
  }
  const auto turn = pool_.take_turn();
  queue.encode(*format_.options, table, load_of(std::span(streams_).subspan(first, count)),
               {workspace_.front(), scratch_size_});
  workspace_.receive(results_);
  queue.wait();
}

bool DeviceEncoder::is_absent(std::size_t chunk) const {
  const bool kept = assignment_.keeps_fill || group_.leaves[chunk].kept;
  return !kept && workspace_.on_host(differs_)[chunk] == 0;
}

ByteRange DeviceEncoder::compressed(std::size_t stream) const {
  const std::int32_t status = workspace_.on_host(statuses_)[stream];
  const std::uint64_t size = workspace_.on_host(output_sizes_)[stream];
  if (status != 0 || size == 0 || size > slots_[stream].size) {
    fail(ErrorCode::device, "the GPU could not compress {} bytes (status {}, size {})",
         streams_[stream].size, status, size);
  }
  return {.offset = slots_[stream].offset, .size = size};
}

DeviceEncoder::Wrapping DeviceEncoder::wrapping(std::size_t stream) const {
  const std::uint32_t digest = workspace_.on_host(digests_)[stream];
  const FewBytes size = four_bytes(streams_[stream].size);
  switch (format_.wrapper) {
    case Wrapper::lz4:
      return {.before = size};
    case Wrapper::zlib:
      return {.before = kZlibHeader, .after = four_bytes(__builtin_bswap32(digest))};
    case Wrapper::gzip:  // its header is the chunk's `head`
      return {.after = four_bytes(digest).then(size)};
    default:
      if (format_.digest == DigestKind::none) return {};
      return {.after = four_bytes(digest), .announces_checksum = true};
  }
}

void DeviceEncoder::add_packing(Chunk& chunk, ByteRange bytes, const Wrapping& around) {
  const std::uint64_t start = chunk.packed.end() + around.before.size;
  for (std::uint64_t at = 0; at < bytes.size; at += kRowBytes) {
    const std::uint64_t size = std::min(kRowBytes, bytes.size - at);
    workspace_.on_host(packs_)[packs_used_++] = {
        .from = bytes.offset + at,
        .to = start + at,
        .before = at == 0 ? around.before : FewBytes{},
        .after = at + size == bytes.size ? around.after : FewBytes{},
        .size = static_cast<std::uint32_t>(size),
        .announces_checksum = at == 0 && around.announces_checksum};
  }
  chunk.packed.size = start + bytes.size + around.after.size - chunk.packed.offset;
}

/// Returns false, and packs nothing, if the chunk is no larger uncompressed.
bool DeviceEncoder::frame_blocks(Chunk& chunk) {
  BloscHeader& header = chunk.blosc;
  const std::size_t packs_before = packs_used_;
  chunk.head.resize(header.table_end());
  for (std::size_t block = 0, stream = chunk.first_stream; block < header.block_count(); ++block) {
    store_le(&chunk.head[kBloscHeaderSize + (4 * block)], chunk.head.size() + chunk.packed.size, 4);
    for (auto left = header.stream_count(header.size_of(block)); left > 0; --left, ++stream) {
      const ByteRange bytes = compressed(stream);
      const Wrapping around = wrapping(stream);
      const std::uint64_t length = around.before.size + bytes.size + around.after.size;
      if (length < streams_[stream].size) {
        add_packing(chunk, bytes,
                    {.before = four_bytes(length).then(around.before), .after = around.after});
      } else {  // a stream of its decoded length is raw
        add_packing(chunk, streams_[stream], {.before = four_bytes(streams_[stream].size)});
      }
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
  if (chunk.doubted) {
    add_packing(chunk, {.offset = leaf.slot, .size = leaf.size}, {});
  } else if (format_.blosc()) {
    if (chunk.blosc.memcpyed() || !frame_blocks(chunk)) {
      chunk.blosc = as_memcpyed(chunk.blosc);
      chunk.head.resize(kBloscHeaderSize);
      add_packing(chunk, chunk.filtered, {});
    }
    write_blosc_header(chunk.blosc, chunk.head.data());
  } else if (format_.options) {
    if (format_.wrapper == Wrapper::gzip) chunk.head.assign(kGzipHeader.begin(), kGzipHeader.end());
    add_packing(chunk, compressed(chunk.first_stream), wrapping(chunk.first_stream));
  } else {
    add_packing(chunk, chunk.filtered, {});
  }
}

void DeviceEncoder::pack() {
  const TraceRange trace("encode");
  std::uint64_t size = 0;
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    Chunk& chunk = chunks_[i];
    chunk.absent = is_absent(i);
    chunk.doubted = !chunk.absent && workspace_.on_host(doubts_)[i] != 0;
    chunk.packed.offset = size;
    if (!chunk.absent) frame(group_.leaves[i], chunk);
    size = chunk.packed.end();
  }
  packs_.count = packs_used_;
  packed_ = workspace_.pack(packs_, size);
}

std::uint64_t DeviceEncoder::doubted_size() const {
  std::uint64_t size = 0;
  for (const Chunk& chunk : chunks_) size += chunk.doubted ? chunk.packed.size : 0;
  return size;
}

}  // namespace zj
