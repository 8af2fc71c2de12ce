// How `DeviceEncoder` holds a group to 1.1 times the space that the codec's own library takes.
#include <algorithm>
#include <array>

#include "base/parallel.hpp"
#include "write/gpu/device_encoder.hpp"

namespace zj {
namespace {

/// The bound is a tenth. The rest allows for the sample's error.
constexpr double kThoroughExcess = 0.09;
/// Where the thorough sample is taken again, while it meets only padding or fill.
constexpr std::array kLaterPhases{0.0, 0.25, 0.75};

/// As `kThoroughExcess`. zlib gains more from a full window than the device does, and short pieces
/// have less of that.
double brief_excess(const DeviceFormat& format) {
  return format.compression.codec == StreamCodec::deflate ? 0.06 : 0.08;
}

/// Of a group that a brief sample can clear. Beyond it, what is lost between blocks can be a tenth:
/// the start of a repeat that is found late, or under Deflate only some 60 bytes of Huffman codes.
double greatest_ratio(const DeviceFormat& format) {
  return format.compression.codec == StreamCodec::deflate ? 128 : 8;
}

/// A long zstd frame that repeats itself exactly is little more than its first copy. Any one block
/// that finds the repeat late then breaks the bound, and no sample rules that out.
bool repeats_exactly(const DeviceFormat& format, const SizeSample::Estimate& brief,
                     const SizeSample::Estimate& thorough) {
  return format.wrapper == Wrapper::zstd && thorough.ratio > 256 &&
         thorough.reference_ratio > 3 * brief.reference_ratio;
}

/// Those that shrink no further than all do together.
std::vector<ByteRange> largest_stored(std::span<const ByteRange> streams,
                                      std::span<const std::uint64_t> sizes) {
  std::uint64_t decoded = 0;
  std::uint64_t stored = 0;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    decoded += streams[i].size;
    stored += sizes[i];
  }
  std::vector<ByteRange> largest;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (sizes[i] > 0 && sizes[i] * decoded >= stored * streams[i].size)
      largest.push_back(streams[i]);
  }
  return largest;
}

void together(ThreadPool& helpers, auto on_device, auto on_host) {
  for_each_index(helpers, 1, 2, [&](std::size_t task) { task == 0 ? on_device() : on_host(); });
}

}  // namespace

std::vector<std::uint64_t> DeviceEncoder::stored_sizes(const SizeSample& sample) const {
  std::vector<std::uint64_t> sizes(streams_.size());
  const auto note = [&](std::size_t first, std::size_t last) {
    for (auto i = first; i < last; ++i) sizes[i] = std::min(compressed(i).size, streams_[i].size);
  };
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    const std::size_t last = i + 1 < chunks_.size() ? chunks_[i + 1].first_stream : own_streams_;
    if (!is_absent(i)) note(chunks_[i].first_stream, last);
  }
  note(sample.first_part(), sample.first_part() + sample.part_count());
  return sizes;
}

bool DeviceEncoder::compress_within_bound(SizeSample& brief, SizeSample& thorough,
                                          ThreadPool& helpers) {
  const auto measure_thoroughly = [&] {
    if (thorough.is_measured()) return;
    const auto queue = pool_.borrow_queue();
    thorough.measure({thorough, pool_, workspace_, *queue}, helpers);
  };
  std::optional<SizeSample::Copy> copy(std::in_place, brief, pool_, workspace_, workspace_.queue());
  together(
      helpers, [&] { run_compressor(0, own_streams_ + brief.part_count()); },
      [&] {
        brief.measure(*copy, helpers);
        copy.reset();
        if (brief.reference_ratio() > greatest_ratio(format_)) measure_thoroughly();
      });
  const auto sizes = stored_sizes(brief);
  const auto first = brief.estimate(sizes);
  if (first && first->excess <= brief_excess(format_) && first->ratio <= greatest_ratio(format_))
    return true;
  const auto largest = largest_stored(std::span(streams_).first(own_streams_), sizes);
  if (largest.empty()) return true;

  for (std::size_t tries = 0;; ++tries) {
    together(
        helpers, [&] { run_compressor(thorough.first_part(), thorough.part_count()); },
        measure_thoroughly);
    if (const auto second = thorough.estimate(stored_sizes(thorough))) {
      return second->most_excess <= kThoroughExcess &&
             !(first && repeats_exactly(format_, *first, *second));
    }
    if (tries == kLaterPhases.size()) return false;
    thorough.choose(largest, kLaterPhases.at(tries), workspace_);
    write_stream_table();
    workspace_.send(inputs_);
    workspace_.send(input_sizes_);
    workspace_.send(thorough.rows());
    workspace_.finish();
  }
}

}  // namespace zj
