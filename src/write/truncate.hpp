#pragma once

#include <memory>

#include "write/writer.hpp"

namespace zj {

/// Erases what an array holds outside a smaller shape, so that it would read as the fill value.
/// That takes time for the chunks of the grid that lie there, or for the stored ones if they are
/// fewer.
class Truncation {
 public:
  /// `store` is the array's own, without adapters. `kept` may exceed its shape.
  Truncation(Writer& writer, std::shared_ptr<const Array> array, Store& store, ShapeView kept);

  /// Rewrites the chunks on the edge and then erases those beyond it. It can be interrupted.
  void run();
  /// Whether it may have changed the store, also after a failure.
  [[nodiscard]] bool has_changed_store() const { return has_changed_store_; }

 private:
  /// The chunks from `first` up to `end` along each dimension.
  struct Block {
    Shape first;
    Shape end;
  };

  /// The stored chunks that reach outside. Nothing if listing them would cost more than it saves.
  [[nodiscard]] std::optional<std::vector<Shape>> list_stored() const;
  /// Fills the parts outside of blocks whose chunks all hold kept elements.
  void fill_edges(std::span<const Block> blocks);
  void erase_chunks(std::size_t count, const std::function<Shape(std::size_t)>& coords_at);

  Writer& writer_;
  std::shared_ptr<const Array> array_;
  Store& store_;
  Shape kept_;
  /// Along each dimension, how many chunks there are, hold kept elements, and hold no others.
  Shape all_;
  Shape touching_;
  Shape inside_;
  bool has_changed_store_ = false;
};

}  // namespace zj
