// A chain as data: what a GPU, which cannot call the codecs, has to do instead.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codec/filter_steps.hpp"
#include "codec/streams.hpp"

namespace zj {

/// A transpose inside a chain. Its input has the chain's shape permuted by `before`, and its output
/// is that permuted by `order`.
struct Transposition {
  std::vector<int> before;
  std::vector<int> order;
  std::uint32_t element_size;
};

/// Each row of `length` numbers is stored as `count` planes, of one byte of each number.
struct RowPlanes {
  std::uint64_t length;
  std::uint32_t count;
  /// Whether the first plane has the numbers' last bytes.
  bool reversed;
};

/// One pass over a whole chunk, from one buffer to the next, in the order of these members.
struct ChunkPass {
  /// Of an element that it takes, and of one that it gives.
  std::uint32_t in_size;
  std::uint32_t out_size;
  /// Whether it takes elements that are shuffled. For the first pass, the framing says that.
  bool shuffled = false;
  /// Element-wise.
  FilterSteps filters;
  /// To undo. A pass has at most one of these two, and with `planes` its elements are bytes.
  std::optional<RowPlanes> planes;
  std::optional<Transposition> transposition;
  /// An `accumulate`.
  std::optional<FilterStep> scan;
};

inline constexpr std::size_t kMaxChunkPasses = 4;

/// From a stored chunk to the elements that placement takes, in the order of these members.
struct DecodeProgram {
  bool checksummed = false;
  Compressor compressor;
  /// The element size of a shuffle filter next to the compressor; 1 where there is none.
  std::uint32_t shuffle = 1;
  /// For steps that reach across the chunk, and for all that must come before them.
  std::vector<ChunkPass> passes;

  /// What the compressor gives for a chunk of which placement takes `size` bytes.
  [[nodiscard]] std::uint64_t unpacked_size(std::uint64_t size) const;
  /// That, and what each pass gives.
  [[nodiscard]] std::uint64_t work_size(std::uint64_t size) const;
  /// Whether a pass sums floats, which a GPU must do on one thread to round as NumPy does.
  [[nodiscard]] bool is_sequential() const;

  /// These add to the passes what undoes one more codec.
  void add_shuffle(std::uint32_t size);
  void add_step(const FilterStep& step);
  void add_planes(const RowPlanes& planes);
  void add_transposition(const Transposition& transposition);

 private:
  /// The last pass if it can go on with elements of `size` bytes, and otherwise a new one.
  ChunkPass& open_pass(std::uint32_t size);
};

/// One pass over a whole chunk that is being encoded, from one buffer to the next.
struct EncodePass {
  /// Only the first may be a `difference`. Without any, it shuffles elements of `shuffle` bytes.
  FilterSteps steps;
  std::uint32_t shuffle = 1;

  /// What it makes of `size` bytes.
  [[nodiscard]] std::uint64_t result_size(std::uint64_t size) const;
};

/// From elements to a stored chunk, in the order of these members.
struct EncodeProgram {
  std::vector<EncodePass> passes;
  Compressor compressor;
  bool checksummed = false;

  /// Adds a codec's steps, to the last pass as far as that can take them.
  void add_steps(const FilterSteps& steps);
};

}  // namespace zj
