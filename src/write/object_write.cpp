#include "write/object_write.hpp"

#include <algorithm>
#include <utility>

#include "base/trace.hpp"
#include "runtime/tuning.hpp"
#include "store/cache/folder.hpp"

namespace zj {
namespace {

/// A write names each element once, so counting them tells what it covers.
bool covers(const Selection& selection, ShapeView shape) {
  std::int64_t count = selection.points != nullptr ? std::ssize(selection.chosen) : 1;
  for (const AxisSelection& axis : selection.axes) count *= axis.count;
  return count == checked_product(shape);
}

bool one_covers(const TouchedChunk& chunk, ShapeView shape) {
  return std::ranges::any_of(chunk.selections,
                             [&](const Selection& selection) { return covers(selection, shape); });
}

bool covers_inside(const TouchedChunk& chunk, ShapeView array_shape) {
  Shape inside = chunk.shape;
  for (std::size_t d = 0; d < inside.size(); ++d) {
    inside[d] = std::min(inside[d], array_shape[d] - chunk.origin[d]);
  }
  return one_covers(chunk, inside);
}

/// `writes` has one for each of the chunk's selections.
std::vector<Layer> layers_of(TouchedChunk chunk, std::span<PendingWrite* const> writes) {
  std::vector<Selection> selections = std::exchange(chunk.selections, std::vector<Selection>(1));
  std::vector<Layer> layers;
  bool hidden = false;
  for (std::size_t i = writes.size(); i-- > 0;) {
    const Assignment& assignment = writes[i]->assignment;
    if (assignment.request->failed()) fail(ErrorCode::cancelled, "the write was cancelled");
    // Values that a later write replaces matter only if their cast may refuse them.
    if (hidden && assignment.source.cast.steps.empty()) continue;
    hidden = hidden || covers(selections[i], chunk.shape);
    chunk.selections.front() = std::move(selections[i]);
    layers.push_back(
        {.assignment = &assignment, .regions = chunk_regions(chunk, assignment.order)});
  }
  std::ranges::reverse(layers);
  return layers;
}

}  // namespace

ObjectWrite::ObjectWrite(const TouchedObject& touched, Io io, ThreadPool& blocking, Stats& stats)
    : touched_(touched.chunk),
      writes_(touched.writes),
      assignment_(writes_.front()->assignment),
      direct_(io == Io::direct),
      blocking_(blocking),
      stats_(stats),
      key_(array().prefix + array().metadata->key_encoding.key(touched_.coords)),
      tail_(std::bind_front(&ObjectWrite::write_at, this),
            direct_ ? Tuning::kLeastDirectWrite : Tuning::kLeastWrite) {
  if (assignment_.sharding != nullptr) {
    const std::vector<int>& order = array().chain.order();
    index_shape_ = assignment_.sharding->chunk_shape();
    for (std::size_t k = 0; k < order.size(); ++k) {
      index_shape_[k] = touched_.shape[order[k]] / index_shape_[k];
    }
    inner_.emplace(assignment_.inner_grid, touched_.origin, touched_.selections);
  }
  // Even beyond the array's edge there may be values: someone may have appended them.
  if (!one_covers(touched_, touched_.shape)) named([this] { open_stored(); });
}

void ObjectWrite::open_stored() {
  for (int tries = 1;; ++tries) {
    try {
      open_version();
      return;
    } catch (const Error&) {
      if (tries == kMostReopenings || !expected_.current || !expected_.current->outdated()) throw;
      expected_ = {};
    }
  }
}

void ObjectWrite::open_version() {
  expected_ = {.applies = true,
               .current = open_and_wait(*assignment_.array->store, key_, blocking_)};
  merges_ = expected_.current != nullptr;
  if (!merges_ || !inner_) return;
  const std::uint64_t size = expected_.current->size();
  try {
    const ByteRange range = assignment_.sharding->index_range(index_shape_, size);
    std::vector<std::uint8_t> stored(range.size);
    read_and_wait(*expected_.current, {.range = range, .into = stored.data()}, blocking_);
    stats_.count_read(*array().store, *expected_.current, range.size);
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

bool ObjectWrite::touches_stored() const {
  if (!expected_.applies) return true;
  if (!merges_ || !inner_ || stored_index_.empty()) return merges_;
  for (std::size_t i = 0; i < inner_->size(); ++i) {
    if (stored_index_[entry_of(inner_->at(i).coords)] != Sharding::kAbsent) return true;
  }
  return false;
}

LeafWrite ObjectWrite::leaf(std::size_t index) {
  const TouchedChunk chunk = inner_ ? inner_->at(index) : touched_;
  std::vector<PendingWrite*> inner_writes;
  if (inner_) {
    for (const std::size_t i : inner_->selection_numbers(index)) inner_writes.push_back(writes_[i]);
  }
  LeafWrite leaf{
      .object = this,
      .entry = inner_ ? entry_of(chunk.coords) : 0,
      .origin = chunk.origin,
      .shape = chunk.shape,
      .layers = layers_of(chunk, inner_ ? std::span(std::as_const(inner_writes)) : writes_),
      .size = checked_product(chunk.shape).value_or(0) * assignment_.data_type().size,
      .replaced = covers_inside(chunk, assignment_.array->metadata->shape),
      .kept = index == 0 && merges_ && !array().store->traits().erases_conditionally};
  if (one_covers(chunk, chunk.shape)) return leaf;
  const bool stored =
      inner_ ? !stored_index_.empty() && stored_index_[leaf.entry] != Sharding::kAbsent : merges_;
  leaf.background = stored ? Background::stored : Background::fill;
  return leaf;
}

void ObjectWrite::start() {
  if (std::exchange(started_, true) || !inner_) return;
  index_.assign(checked_product(index_shape_).value_or(0), Sharding::kAbsent);
  if (!assignment_.sharding->index_at_end())
    tail_.skip(assignment_.sharding->index_size(index_shape_));
  if (!stored_index_.empty()) carry_over();
  leaf_start_ = tail_.end();
}

/// Copies the inner chunks that no write touches, as they are.
void ObjectWrite::carry_over() {
  std::vector<ByteRange> kept = stored_index_;
  for (std::size_t i = 0; i < leaf_count(); ++i) {
    kept[entry_of(inner_->at(i).coords)] = Sharding::kAbsent;  // NOLINT(*-optional-access)
  }
  std::vector<std::uint8_t> buffer;
  ByteRange run;
  const auto copy_run = [&] {
    Object& stored = *expected_.current;
    const std::uint64_t step = (array().store->costs().high_latency ? 16 : 1) * Tuning::kCarryStep;
    for (std::uint64_t at = run.offset; at < run.end(); at += buffer.size()) {
      buffer.resize(std::min(step, run.end() - at));
      try {
        if (!stored.outdated()) {
          read_and_wait(stored,
                        {.range = {.offset = at, .size = buffer.size()}, .into = buffer.data()},
                        blocking_);
          stats_.count_read(*array().store, stored, buffer.size());
        }
      } catch (const Error&) {
        if (!stored.outdated()) throw;  // otherwise the commit will be overtaken
      }
      write(buffer);
    }
  };
  for (std::size_t entry = 0; entry < kept.size(); ++entry) {
    if (kept[entry] == Sharding::kAbsent) continue;
    if (kept[entry].offset != run.end()) {
      copy_run();
      run = {.offset = kept[entry].offset};
    }
    index_[entry] = {.offset = tail_.end() + run.size, .size = kept[entry].size};
    run.size += kept[entry].size;
  }
  copy_run();
}

Draft& ObjectWrite::draft() {
  if (draft_) return *draft_;
  if (!array().store->costs().high_latency) confirm();  // a draft may make directories
  draft_ = array().store->draft(key_, array().prefix);
  return *draft_;
}

DraftFile* ObjectWrite::file() { return dynamic_cast<DraftFile*>(&draft()); }

void ObjectWrite::write_at(std::uint64_t offset, ConstBytes bytes) {
  const TraceRange trace("store");
  DraftFile* const local = file();
  std::uint64_t direct = 0;
  if (direct_ && local != nullptr) {
    direct = local->write_direct(offset, bytes);
    stats_.count_write(IoPath::direct, direct);
  } else {
    draft_->write(offset, bytes);
  }
  stats_.count_write(local != nullptr ? IoPath::posix : path_to(*array().store),
                     bytes.size() - direct);
}

void ObjectWrite::write(ConstBytes bytes) {
  draft();
  tail_.append(bytes);
}

void ObjectWrite::append(ConstBytes bytes) {
  named([&] {
    start();
    write(bytes);
  });
}

std::uint64_t ObjectWrite::skip(std::uint64_t size) {
  named([&] {
    start();
    draft();
    tail_.skip(size);
  });
  return tail_.end() - size;
}

void ObjectWrite::end_leaf(const LeafWrite& leaf) {
  named([&] {
    start();
    if (inner_ && tail_.end() > leaf_start_) {
      index_[leaf.entry] = {.offset = leaf_start_, .size = tail_.end() - leaf_start_};
    }
    leaf_start_ = tail_.end();
    if (++ended_ == leaf_count()) commit();
  });
}

void ObjectWrite::confirm() const {
  for (PendingWrite* write : writes_) write->check.renew();  // so that they wait side by side
  for (PendingWrite* write : writes_) write->check.confirm();
}

void ObjectWrite::begin_change() {
  confirm();
  expected_.confirm = [this] {
    stopped_ = true;
    confirm();
    stopped_ = false;
  };
  for (const PendingWrite* write : writes_) write->request().has_changed_store = true;
}

void ObjectWrite::change(const std::function<void()>& call) {
  try {
    call();
    forget_cached(*array().opened_in, key_);
  } catch (...) {
    if (stopped_) throw;
    forget_cached(*array().opened_in, key_);  // the store may have made the change all the same
    const Error error = error_at(array(), key_);
    for (const PendingWrite* write : writes_) write->request().fail(error);
    throw;
  }
}

void ObjectWrite::conclude() {
  named([this] {
    if (sending_) change([this] { done_ = std::exchange(sending_, nullptr)->commit({}); });
    if (!std::exchange(erasing_, false)) return;
    begin_change();
    change([this] { done_ = array().store->erase(key_, std::exchange(expected_, {})); });
  });
}

void ObjectWrite::commit() {
  const TraceRange trace("commit");
  if (draft_) {
    Encoded index;
    if (inner_) index = assignment_.sharding->encode_index(index_, index_shape_);
    const bool index_first = inner_ && !assignment_.sharding->index_at_end();
    if (!index_first) write(index.bytes);
    tail_.finish();
    if (index_first) write_at(0, index.bytes);
    begin_change();
    change([this] {
      if (draft_->start_commit(expected_)) {
        sending_ = std::move(draft_);
      } else {
        done_ = draft_->commit(expected_);
      }
    });
    draft_.reset();
    expected_ = {};
  } else {
    erasing_ = true;
  }
  index_ = stored_index_ = std::vector<ByteRange>();
}

}  // namespace zj
