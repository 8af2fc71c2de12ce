#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/stats.hpp"
#include "store/store.hpp"
#include "write/assignment.hpp"
#include "write/leaf_write.hpp"

namespace zj {

/// One attempt to replace a chunk or a shard. Its leaves' encoded bytes are appended in order, and
/// the end of the last one commits it. Unless the write covers it, the commit holds only if nobody
/// has replaced the version that it started from. Errors name the key.
class ObjectWrite {
 public:
  ObjectWrite(const Assignment& assignment, TouchedChunk touched, ThreadPool& blocking,
              Stats& stats);
  ObjectWrite(const ObjectWrite&) = delete;
  ObjectWrite& operator=(const ObjectWrite&) = delete;

  [[nodiscard]] const std::string& key() const { return key_; }
  /// Whether anything that is stored now may stay. If so, it holds the stored object open.
  [[nodiscard]] bool merges() const { return merges_; }
  [[nodiscard]] std::size_t leaf_count() const { return inner_ ? inner_->size() : 1; }
  [[nodiscard]] LeafWrite leaf(std::size_t index);

  void append(ConstBytes bytes);
  /// A leaf to which nothing was appended is absent.
  void end_leaf(const LeafWrite& leaf);
  /// Commits at once, as absent. For an object that does not merge.
  void erase();
  /// Whether another writer came first, so that the object has to be written again.
  [[nodiscard]] bool overtaken() const { return overtaken_; }

 private:
  void open_stored();
  [[nodiscard]] std::size_t entry_of(ShapeView coords) const;
  void start();
  void carry_over();
  void write(ConstBytes bytes);
  void write_pending();
  void commit();
  /// Runs `step`, and adds the key to what it throws.
  template <class Step>
  void named(Step step);

  const Assignment& assignment_;
  TouchedChunk touched_;
  ThreadPool& blocking_;
  Stats& stats_;
  std::string key_;
  Precondition expected_;
  bool merges_ = false;

  // For a shard:
  std::vector<GridAxis> grid_;
  Shape index_shape_;
  std::optional<ChunkList> inner_;
  std::vector<ByteRange> stored_index_;
  std::vector<ByteRange> index_;

  std::unique_ptr<Draft> draft_;
  bool started_ = false;
  /// Small pieces, which end at `size_`, on their way to the draft.
  std::vector<std::uint8_t> pending_;
  std::uint64_t size_ = 0;
  std::uint64_t leaf_start_ = 0;
  std::size_t ended_ = 0;
  bool overtaken_ = false;
};

}  // namespace zj
