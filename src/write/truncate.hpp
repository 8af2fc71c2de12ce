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
  /// Only looks, and returns whether `run` has anything to do. That is then all that it does.
  [[nodiscard]] bool find_leftovers(Engine& engine);
  /// Whether it may have changed the store, also after a failure.
  [[nodiscard]] bool has_changed_store() const { return has_changed_store_; }

 private:
  /// The chunks from `first` up to `end` along each dimension.
  struct Block {
    Shape first;
    Shape end;

    static Block of(const Shape& coords);
  };
  using CoordsAt = std::function<Shape(std::size_t)>;

  /// The stored chunks that reach outside. Nothing if listing them would cost more than it saves.
  [[nodiscard]] std::optional<std::vector<Shape>> list_stored() const;
  /// The same chunks, by trying each key.
  [[nodiscard]] std::vector<Shape> probe_stored() const;
  /// Cuts the chunks outside `inner` into blocks, and gives `use` the size and the chunks of each.
  void for_each_slab(const Shape& inner,
                     const std::function<void(std::size_t, const CoordsAt&)>& use) const;
  /// Side by side. Both can be interrupted.
  void for_each_chunk(std::size_t count, const std::function<void(std::size_t)>& task) const;
  [[nodiscard]] std::vector<Shape> select_chunks(
      std::size_t count, const CoordsAt& coords_at,
      const std::function<bool(const Shape&)>& wanted) const;
  [[nodiscard]] std::string key_of(const Shape& coords) const;
  /// The parts outside of a block whose chunks all hold kept elements.
  [[nodiscard]] std::vector<std::shared_ptr<const View>> cuts_of(const Block& block) const;
  [[nodiscard]] bool is_known_as_fill(Engine& engine, const std::shared_ptr<const View>& cut) const;
  void fill_edges(std::span<const Block> blocks);
  void erase_chunks(std::size_t count, const CoordsAt& coords_at);

  Writer& writer_;
  std::shared_ptr<const Array> array_;
  Store& store_;
  Shape kept_;
  /// Along each dimension, how many chunks there are, hold kept elements, and hold no others.
  Shape all_;
  Shape touching_;
  Shape inside_;
  /// What `find_leftovers` has found.
  std::optional<std::vector<Shape>> stored_;
  bool has_changed_store_ = false;
};

}  // namespace zj
