#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "read/batch.hpp"
#include "runtime/stats.hpp"
#include "write/appender.hpp"
#include "write/leaf_write.hpp"
#include "write/pending_write.hpp"

namespace zj {

/// One attempt to replace a chunk or a shard. Its leaves' encoded bytes are appended in order, and
/// the end of the last one commits it. Unless one write covers it, the commit holds only if nobody
/// has replaced the version that it started from. Errors name the key.
class ObjectWrite {
 public:
  /// `touched` must outlive this.
  ObjectWrite(const TouchedObject& touched, Io io, ThreadPool& blocking, Stats& stats);
  ObjectWrite(const ObjectWrite&) = delete;
  ObjectWrite& operator=(const ObjectWrite&) = delete;

  [[nodiscard]] const Array& array() const { return *assignment_.array; }
  [[nodiscard]] const std::string& key() const { return key_; }
  /// Whether anything that is stored now may stay. If so, it holds the stored object open.
  [[nodiscard]] bool merges() const { return merges_; }
  /// Whether any leaf that the writes touch may be stored now.
  [[nodiscard]] bool touches_stored() const;
  [[nodiscard]] std::size_t leaf_count() const { return inner_ ? inner_->size() : 1; }
  /// Throws `cancelled` if a write to it has failed.
  [[nodiscard]] LeafWrite leaf(std::size_t index);

  void append(ConstBytes bytes);
  /// Appends `size` bytes that the caller stores before the last leaf ends. Returns their offset.
  [[nodiscard]] std::uint64_t skip(std::uint64_t size);
  /// A leaf to which nothing was appended is absent.
  void end_leaf(const LeafWrite& leaf);
  /// Ends it without a change, before any leaf.
  void leave() {
    expected_ = {};
    done_ = true;
  }
  /// Once its last leaf has ended: waits for a commit that is under way, or erases the key of an
  /// object that got no bytes. It does nothing a second time.
  void conclude();
  /// Whether the store holds its writes. If it is concluded without that, and without an error,
  /// another writer came first.
  [[nodiscard]] bool done() const { return done_; }

  /// Runs `step`, and adds the key to what it throws. `file` and `write_at` need that.
  template <class Step>
  void named(Step step) {
    try {
      step();
    } catch (...) {
      throw error_at(array(), key_);
    }
  }
  /// Null unless the store is a directory. Only for an object that gets some bytes.
  [[nodiscard]] DraftFile* file();
  /// Stores bytes that were skipped.
  void write_at(std::uint64_t offset, ConstBytes bytes);
  /// Whether several threads may call `write_at` at once, after `prepare_sharing`. As for `file`.
  [[nodiscard]] bool can_share() { return !direct_ && file() != nullptr; }
  void prepare_sharing() { file()->prepare_sharing(tail_.end()); }

 private:
  /// Opens again if the object is replaced before its index is read.
  void open_stored();
  void open_version();
  [[nodiscard]] std::size_t entry_of(ShapeView coords) const;
  Draft& draft();
  void start();
  void carry_over();
  void write(ConstBytes bytes);
  void commit();
  /// As `WriteCheck::confirm`, for all its writes.
  void confirm() const;
  /// Just before the key changes.
  void begin_change();
  /// Runs a call that may change the key. If the store fails in it, nobody can tell whether the key
  /// has changed, so all the writes fail.
  void change(const std::function<void()>& call);

  const TouchedChunk& touched_;
  std::span<PendingWrite* const> writes_;
  /// Of the first write. The others differ only in their values.
  const Assignment& assignment_;
  bool direct_;
  ThreadPool& blocking_;
  Stats& stats_;
  std::string key_;
  Precondition expected_;
  bool merges_ = false;

  // For a shard:
  Shape index_shape_;
  std::optional<ChunkList> inner_;
  std::vector<ByteRange> stored_index_;
  std::vector<ByteRange> index_;

  std::unique_ptr<Draft> draft_;
  /// The draft, once its commit goes on by itself.
  std::unique_ptr<Draft> sending_;
  bool started_ = false;
  Appender tail_;
  std::uint64_t leaf_start_ = 0;
  std::size_t ended_ = 0;
  bool done_ = false;
  /// A check has stopped the change, so the key is as it was.
  bool stopped_ = false;
  /// It has ended without bytes, and is not yet concluded.
  bool erasing_ = false;
};

}  // namespace zj
