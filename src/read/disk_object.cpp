#include "read/disk_object.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "runtime/version_probe.hpp"

namespace zj {
namespace {

/// A longer range is fetched in place, but for its ends.
constexpr std::uint64_t kLargestBuffer = 8 * kMiB;

/// The blocks that hold `reads`, in order, and joined across gaps of up to `gap`. The gaps
/// together are at most `spare`, which bounds the memory that they take.
std::vector<ByteRange> spans_of(std::vector<RangeRead>& reads, std::uint64_t gap,
                                std::uint64_t spare, std::uint64_t size) {
  std::ranges::sort(reads, {}, [](const RangeRead& read) { return read.range.offset; });
  std::vector<ByteRange> spans;
  for (const RangeRead& read : reads) {
    const ByteRange blocks = whole_blocks(read.range);
    if (spans.empty() || blocks.offset > spans.back().end() + std::min(gap, spare)) {
      spans.push_back({.offset = blocks.offset});
    } else if (blocks.offset > spans.back().end()) {
      spare -= blocks.offset - spans.back().end();
    }
    ByteRange& last = spans.back();
    last.size = std::max(last.end(), std::min(blocks.end(), size)) - last.offset;
  }
  return spans;
}

}  // namespace

ByteRange whole_blocks(ByteRange range) {
  const std::uint64_t first = range.offset / CacheEntry::kBlock * CacheEntry::kBlock;
  return {.offset = first, .size = round_up(range.end(), CacheEntry::kBlock) - first};
}

/// One `read`, which ends when the last step lets go of it.
struct DiskObject::Reading {
  Reading(Unwanted given, ThreadPool& pool, ReadDone done)
      : completion(std::move(done)), unwanted(std::move(given)), blocking(pool) {}

  template <class Step>
  void attempt(const Step& step) {
    completion.note(error_of(step));
  }

  ReadCompletion completion;  // first, so that it is released last
  Unwanted unwanted;
  ThreadPool& blocking;
  std::uint64_t size = 0;
  std::vector<RangeRead> missing;
  /// Whole blocks, in order. Each lies in one of `missing`, or in one of `buffers`.
  std::vector<RangeRead> pieces;
  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would be cleared first
  std::vector<std::unique_ptr<std::uint8_t[]>> buffers;

  void add_pieces(ByteRange span) {
    for (std::uint64_t at = span.offset; at < span.end(); at = pieces.back().range.end()) {
      const std::uint64_t size = std::min(span.end() - at, kLargestBuffer);
      const auto holder = std::ranges::find_if(missing, [&](const RangeRead& read) {
        return read.range.offset <= at && at + size <= read.range.end();
      });
      std::uint8_t* into = nullptr;
      if (holder != missing.end()) {
        into = holder->into + (at - holder->range.offset);
      } else {
        // NOLINTNEXTLINE(*-avoid-c-arrays)
        into = buffers.emplace_back(std::make_unique_for_overwrite<std::uint8_t[]>(size)).get();
      }
      pieces.push_back({.range = {.offset = at, .size = size}, .into = into});
    }
  }

  void deliver(const RangeRead& piece) const {
    for (const auto& [range, into] : missing) {
      const std::uint64_t first = std::max(range.offset, piece.range.offset);
      const std::uint64_t last = std::min(range.end(), piece.range.end());
      if (first >= last) continue;
      const std::uint8_t* from = piece.into + (first - piece.range.offset);
      if (auto* to = into + (first - range.offset); to != from) std::memcpy(to, from, last - first);
    }
  }
};

std::string DiskObject::version() const { return std::string(as_text(entry_->facts().version)); }

bool DiskObject::is_same(const Object* stored) const {
  return stored != nullptr && stored->size() == size() &&
         cache_digest(stored->version()) == entry_->facts().version;
}

void DiskObject::confirm(const Unwanted& unwanted, std::uint64_t promise, ThreadPool& blocking,
                         Confirmed done) {
  const auto once = std::make_shared<Confirmed>(std::move(done));
  const auto judge = [=, this, &blocking](const std::shared_ptr<Object>& stored,
                                          std::optional<Error> error) {
    const bool same = !error && is_same(stored.get());
    const auto record = [=, this] {
      same ? entry_->set_promise(promise) : entry_->remove();
      (*once)(same, std::nullopt);
    };
    if (error || (same && promise == 0) || error_of([&] { blocking.post(record); })) {
      (*once)(same, std::move(error));
    }
  };
  probe_->get(false, unwanted, blocking, judge);
}

void DiskObject::read(const Unwanted& unwanted, std::span<const RangeRead> reads,
                      ThreadPool& blocking, ReadDone done) {
  const auto reading = std::make_shared<Reading>(unwanted, blocking, std::move(done));
  for (const RangeRead& read : reads) reading->size += read.range.size;
  reading->attempt([&] {
    if (auto missing = entry_->read(reads, false)) {
      fetch(reading, *std::move(missing));
      return;
    }
    blocking.post([this, reading, reads] {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it may wait
      reading->attempt([&] { fetch(reading, *entry_->read(reads, true)); });
    });
  });
}

void DiskObject::fetch(const std::shared_ptr<Reading>& reading, std::vector<RangeRead> missing) {
  std::uint64_t hits = reading->size;
  for (const RangeRead& read : missing) hits -= read.range.size;
  stats_.bytes_from_cache += hits;
  stats_.bytes_from_disk_cache += hits;
  folder_.note_hit(hits);
  if (missing.empty()) return;
  reading->missing = std::move(missing);
  probe_->get(true, reading->unwanted, reading->blocking,
              [this, reading](const std::shared_ptr<Object>& stored, const auto& error) {
                reading->completion.note(error);
                if (!error) reading->attempt([&] { fetch_from(reading, stored); });
              });
}

void DiskObject::fetch_from(const std::shared_ptr<Reading>& reading,
                            const std::shared_ptr<Object>& stored) {
  const auto discard = [this, reading] {
    outdated_ = true;
    reading->blocking.post([this, reading] { entry_->remove(); });
  };
  if (!is_same(stored.get())) {
    discard();
    fail(ErrorCode::store, "it was replaced or removed after a part of it entered the disk cache");
  }
  for (const ByteRange span :
       spans_of(reading->missing, probe_->merge_gap(), reading->size, size())) {
    reading->add_pieces(span);
    stats_.count_read(probe_->path(*stored), span.size);
  }
  stored->read(reading->unwanted, reading->pieces, reading->blocking,
               [=, this](const std::optional<Error>& error) {
                 reading->completion.note(error);
                 reading->attempt([&] {
                   if (!error) {
                     reading->blocking.post([this, reading] { keep(*reading); });
                   } else if (stored->outdated()) {
                     discard();
                   }
                 });
               });
}

void DiskObject::keep(Reading& reading) {
  for (const RangeRead& piece : reading.pieces) {
    reading.deliver(piece);
    stats_.bytes_to_disk_cache += entry_->write(piece.range.offset, {piece.into, piece.range.size});
  }
}

}  // namespace zj
