#include "write/object_write.hpp"

#include <algorithm>
#include <utility>

#include "engine/batch.hpp"

namespace zj {
namespace {

/// Pieces below this size share a system call.
constexpr std::uint64_t kLeastWrite = 256 * kKiB;
constexpr std::uint64_t kCarryStep = 2 * kMiB;

/// A write names each element once, so counting them tells what it covers.
std::int64_t selected_count(const TouchedChunk& chunk) {
  const Selection& selection = chunk.selections.front();
  if (selection.points != nullptr) return std::ssize(selection.chosen);
  std::int64_t count = 1;
  for (const AxisSelection& axis : selection.axes) count *= axis.count;
  return count;
}

bool covers(const TouchedChunk& chunk) {
  return selected_count(chunk) == checked_product(chunk.shape);
}

bool covers_inside(const TouchedChunk& chunk, ShapeView array_shape) {
  Shape inside = chunk.shape;
  for (std::size_t d = 0; d < inside.size(); ++d) {
    inside[d] = std::min(inside[d], array_shape[d] - chunk.origin[d]);
  }
  return selected_count(chunk) == checked_product(inside);
}

}  // namespace

template <class Step>
void ObjectWrite::named(Step step) {
  try {
    step();
  } catch (...) {
    throw error_at(*assignment_.array, key_);
  }
}

ObjectWrite::ObjectWrite(const Assignment& assignment, TouchedChunk touched, ThreadPool& blocking,
                         Stats& stats)
    : assignment_(assignment),
      touched_(std::move(touched)),
      blocking_(blocking),
      stats_(stats),
      key_(assignment.array->prefix +
           assignment.array->metadata->key_encoding.key(touched_.coords)) {
  if (assignment.sharding != nullptr) {
    const std::vector<int>& order = assignment.array->chain.order();
    index_shape_ = assignment.sharding->chunk_shape();
    grid_.assign(order.size(), GridAxis(1));
    for (std::size_t k = 0; k < order.size(); ++k) {
      grid_[order[k]] = GridAxis(index_shape_[k]);
      index_shape_[k] = touched_.shape[order[k]] / index_shape_[k];
    }
    inner_.emplace(grid_, touched_.origin, touched_.selections);
  }
  // Even beyond the array's edge there may be values: someone may have appended them.
  if (!covers(touched_)) named([this] { open_stored(); });
}

void ObjectWrite::open_stored() {
  expected_ = {.applies = true,
               .current = open_and_wait(*assignment_.array->store, key_, blocking_)};
  merges_ = expected_.current != nullptr;
  if (!merges_ || !inner_) return;
  const std::uint64_t size = expected_.current->size();
  try {
    const ByteRange range = assignment_.sharding->index_range(index_shape_, size);
    std::vector<std::uint8_t> stored(range.size);
    read_and_wait(*expected_.current, {.range = range, .into = stored.data()}, blocking_);
    stats_.bytes_read += range.size;
    stored_index_ = assignment_.sharding->decode_index(stored, index_shape_, size);
  } catch (const Error& error) {
    // Writing all of a damaged shard repairs it.
    if (error.code() != ErrorCode::corrupt_chunk ||
        !covers_inside(touched_, assignment_.array->metadata->shape)) {
      throw;
    }
  }
}

std::size_t ObjectWrite::entry_of(ShapeView coords) const {
  std::int64_t entry = 0;
  for (std::size_t k = 0; k < coords.size(); ++k) {
    entry = (entry * index_shape_[k]) + coords[assignment_.array->chain.order()[k]];
  }
  return entry;
}

LeafWrite ObjectWrite::leaf(std::size_t index) {
  const TouchedChunk chunk = inner_ ? inner_->at(index) : touched_;
  LeafWrite leaf{.object = this,
                 .entry = inner_ ? entry_of(chunk.coords) : 0,
                 .origin = chunk.origin,
                 .shape = chunk.shape,
                 .regions = chunk_regions(chunk, assignment_.order),
                 .size = checked_product(chunk.shape).value_or(0) * assignment_.data_type().size,
                 .replaced = covers_inside(chunk, assignment_.array->metadata->shape)};
  if (covers(chunk)) return leaf;
  const bool stored =
      inner_ ? !stored_index_.empty() && stored_index_[leaf.entry] != Sharding::kAbsent : merges_;
  leaf.background = stored ? Background::stored : Background::fill;
  return leaf;
}

void ObjectWrite::start() {
  if (std::exchange(started_, true) || !inner_) return;
  index_.assign(checked_product(index_shape_).value_or(0), Sharding::kAbsent);
  if (!assignment_.sharding->index_at_end()) size_ = assignment_.sharding->index_size(index_shape_);
  if (!stored_index_.empty()) carry_over();
  leaf_start_ = size_;
}

/// Copies the inner chunks that the write does not touch, as they are.
void ObjectWrite::carry_over() {
  std::vector<ByteRange> kept = stored_index_;
  for (std::size_t i = 0; i < leaf_count(); ++i) {
    kept[entry_of(inner_->at(i).coords)] = Sharding::kAbsent;  // NOLINT(*-optional-access)
  }
  std::vector<std::uint8_t> buffer;
  ByteRange run;
  const auto copy_run = [&] {
    for (std::uint64_t at = run.offset; at < run.end(); at += buffer.size()) {
      buffer.resize(std::min(kCarryStep, run.end() - at));
      read_and_wait(*expected_.current,
                    {.range = {.offset = at, .size = buffer.size()}, .into = buffer.data()},
                    blocking_);
      stats_.bytes_read += buffer.size();
      write(buffer);
    }
  };
  for (std::size_t entry = 0; entry < kept.size(); ++entry) {
    if (kept[entry] == Sharding::kAbsent) continue;
    if (kept[entry].offset != run.end()) {
      copy_run();
      run = {.offset = kept[entry].offset};
    }
    index_[entry] = {.offset = size_ + run.size, .size = kept[entry].size};
    run.size += kept[entry].size;
  }
  copy_run();
}

void ObjectWrite::write_pending() {
  if (!pending_.empty()) draft_->write(size_ - pending_.size(), pending_);
  pending_.clear();
}

void ObjectWrite::write(ConstBytes bytes) {
  if (!draft_) draft_ = assignment_.array->store->draft(key_, assignment_.array->prefix);
  if (pending_.size() + bytes.size() > kLeastWrite) write_pending();
  if (bytes.size() > kLeastWrite) {
    draft_->write(size_, bytes);
  } else {
    pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  }
  size_ += bytes.size();
}

void ObjectWrite::append(ConstBytes bytes) {
  named([&] {
    start();
    write(bytes);
  });
}

void ObjectWrite::end_leaf(const LeafWrite& leaf) {
  named([&] {
    start();
    if (inner_ && size_ > leaf_start_) {
      index_[leaf.entry] = {.offset = leaf_start_, .size = size_ - leaf_start_};
    }
    leaf_start_ = size_;
    if (++ended_ == leaf_count()) commit();
  });
}

void ObjectWrite::erase() {
  named([this] { commit(); });
}

void ObjectWrite::commit() {
  if (draft_) {
    Encoded index;
    if (inner_) index = assignment_.sharding->encode_index(index_, index_shape_);
    const bool index_first = inner_ && !assignment_.sharding->index_at_end();
    if (!index_first) write(index.bytes);
    write_pending();
    if (index_first) draft_->write(0, index.bytes);
    overtaken_ = !draft_->commit(expected_);
    stats_.bytes_written += size_;
  } else {
    overtaken_ = !assignment_.array->store->erase(key_, expected_);
  }
  draft_.reset();
  expected_ = {};
  pending_ = std::vector<std::uint8_t>();
  index_ = stored_index_ = std::vector<ByteRange>();
}

}  // namespace zj
