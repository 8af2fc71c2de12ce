// The steps of a write that run on a device, around its compressor. A group of threads does one row
// of a table. All their arithmetic is here, and runs on either side.
#pragma once

#include <cstdint>

#include "gpu/kernels/place/placement.hpp"
#include "view/small_casts.hpp"

namespace zj {

inline constexpr std::uint32_t kRowThreads = 256;

/// Rows hold offsets from these, so they can be made before their memory is.
struct Bases {
  std::uint8_t* data;
  std::uint8_t* tables;
  std::uint8_t* packed;
};

/// Copies the elements `first` to `first + count` of a region from the caller's memory to a chunk.
struct Gathering {
  static constexpr std::uint64_t kUnchecked = UINT64_MAX;

  /// Of the region's element 0.
  Address source;
  std::uint64_t element;
  /// In the tables.
  std::uint64_t dims;
  std::uint64_t picks;
  /// `kUnchecked`, or the place in the tables of a word that stays 0 if all values fit `to`, and
  /// otherwise becomes one that does not, widened.
  std::uint64_t misfit;
  std::int64_t first;
  std::uint32_t count;
  std::uint8_t rank;
  std::uint8_t item_size;
  std::uint8_t source_size;
  /// Whether the source's elements can be loaded as whole words, and need no cast.
  bool words;
  /// Equal unless there is a cast.
  Number from;
  Number to;
};

/// A gathering that casts from or to a small kind. In one kernel with the others, it would double
/// their registers. As zero need not fit a small kind, a misfit of one is given by its exclusive or
/// with `small::kFitting`.
struct SmallGathering {
  Gathering gathering;
};

/// Sets bytes at a multiple of 16 to the fill value, or compares them with it.
struct Filling {
  static constexpr std::uint64_t kSet = UINT64_MAX;

  std::uint64_t at;
  std::uint64_t size;
  std::uint64_t pattern[2];
  /// `kSet`, or the place in the tables of a byte that becomes 1 if they differ.
  std::uint64_t differs;
};

/// Swaps and shuffles the bytes `first` to `first + count` of a block. `first` is a multiple of 8
/// times the type size, `to` is a multiple of 8, and the block's chunk starts at a multiple of 16.
struct Shuffling {
  std::uint64_t from;
  std::uint64_t to;
  std::uint64_t size;
  std::uint64_t first;
  std::uint64_t count;
  std::uint32_t typesize;
  std::uint8_t swap_unit;
  Shuffle shuffle;
};

/// Copies data to its place among the packed bytes, which will cross the bus.
struct Packing {
  std::uint64_t from;
  std::uint64_t to;
  std::uint32_t size;
  /// Unless 0, it goes into the 4 bytes before `to`.
  std::uint32_t length;
  std::uint8_t swap_unit;
};

namespace encoding {

ZJ_HOST_DEVICE inline std::uint8_t swapped_byte(const std::uint8_t* data, std::uint64_t offset,
                                                std::uint64_t swap_unit) {
  return data[offset ^ (swap_unit - 1)];
}

template <class Word>
ZJ_HOST_DEVICE void copy_word(std::uint8_t* to, const std::uint8_t* from) {
  *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
}

ZJ_HOST_DEVICE inline void copy_words(std::uint8_t* to, const std::uint8_t* from,
                                      std::uint32_t size) {
  if (size == 1) *to = *from;
  if (size == 2) copy_word<std::uint16_t>(to, from);
  if (size == 4) copy_word<std::uint32_t>(to, from);
  if (size >= 8) copy_word<std::uint64_t>(to, from);
  if (size == 16) copy_word<std::uint64_t>(to + 8, from + 8);
}

/// Shuffles the 8 elements from `element` on, of a block that has a multiple of 8.
ZJ_HOST_DEVICE inline void shuffle_group(const Shuffling& row, std::uint8_t* data,
                                         std::uint64_t element, std::uint64_t elements) {
  for (std::uint64_t j = 0; j < row.typesize; ++j) {
    std::uint64_t bytes = 0;
    for (unsigned k = 0; k < 8; ++k) {
      const std::uint64_t at = row.from + ((element + k) * row.typesize) + j;
      bytes |= std::uint64_t{swapped_byte(data, at, row.swap_unit)} << (8 * k);
    }
    std::uint8_t* plane = data + row.to + (j * elements);
    if (row.shuffle == Shuffle::byte) {
      *reinterpret_cast<std::uint64_t*>(plane + element) = bytes;
      continue;
    }
    bytes = transpose_bits(bytes);
    for (unsigned bit = 0; bit < 8; ++bit) {
      plane[((bit * elements) + element) / 8] = static_cast<std::uint8_t>(bytes >> (8 * bit));
    }
  }
}

}  // namespace encoding

// One thread's share of each kind of row.

ZJ_HOST_DEVICE inline void run_row(const Gathering& row, Bases bases, std::uint32_t thread) {
  const auto* dims = reinterpret_cast<const RegionDim*>(bases.tables + row.dims);
  const auto* picks = reinterpret_cast<const Pick*>(bases.tables + row.picks);
  for (std::uint32_t i = thread; i < row.count; i += kRowThreads) {
    const Pick at = locate(dims, row.rank, picks, row.first + i);
    const std::uint8_t* from = row.source.get() + at.destination;
    std::uint8_t* to = bases.data + row.element + (at.source * row.item_size);
    if (row.words) {
      encoding::copy_words(to, from, row.item_size);
    } else if (row.from == row.to) {
      for (std::uint32_t j = 0; j < row.item_size; ++j) to[j] = from[j];
    } else {
      const auto wide = convert::widen(row.from, load_le<std::uint64_t>(from, row.source_size));
      const Number widest = convert::widest(row.from);
      if (row.misfit != Gathering::kUnchecked && !convert::fits(widest, row.to, wide)) {
        *reinterpret_cast<std::uint64_t*>(bases.tables + row.misfit) = wide;
        return;
      }
      store_le(to, convert::narrow(widest, row.to, wide), row.item_size);
    }
  }
}

ZJ_HOST_DEVICE inline void run_row(const SmallGathering& given, Bases bases, std::uint32_t thread) {
  const Gathering& row = given.gathering;
  const auto* dims = reinterpret_cast<const RegionDim*>(bases.tables + row.dims);
  const auto* picks = reinterpret_cast<const Pick*>(bases.tables + row.picks);
  const Number widest = small::widest(row.from);
  for (std::uint32_t i = thread; i < row.count; i += kRowThreads) {
    const Pick at = locate(dims, row.rank, picks, row.first + i);
    const auto bits = load_le<std::uint64_t>(row.source.get() + at.destination, row.source_size);
    const auto wide = small::widen(row.from, bits);
    if (row.misfit != Gathering::kUnchecked && !small::fits(widest, row.to, wide)) {
      *reinterpret_cast<std::uint64_t*>(bases.tables + row.misfit) =
          is_small(row.to) ? wide ^ small::kFitting : wide;
      return;
    }
    store_le(bases.data + row.element + (at.source * row.item_size),
             small::narrow(widest, row.to, wide), row.item_size);
  }
}

ZJ_HOST_DEVICE inline void run_row(const Filling& row, Bases bases, std::uint32_t thread) {
  auto* words = reinterpret_cast<std::uint64_t*>(bases.data + row.at);
  const std::uint64_t pattern = thread % 2 == 0 ? row.pattern[0] : row.pattern[1];
  // A chunk is followed by padding up to a whole word.
  for (std::uint64_t i = thread; 8 * i < row.size; i += kRowThreads) {
    if (row.differs == Filling::kSet) {
      words[i] = pattern;
      continue;
    }
    const std::uint64_t padding = 8 * (i + 1) > row.size ? (8 * (i + 1)) - row.size : 0;
    if ((words[i] ^ pattern) << (8 * padding) != 0) {
      bases.tables[row.differs] = 1;
      return;
    }
  }
}

ZJ_HOST_DEVICE inline void run_row(const Shuffling& row, Bases bases, std::uint32_t thread) {
  const std::uint64_t elements = row.size / row.typesize;
  const std::uint64_t end = row.first + row.count;
  std::uint64_t rest = row.first;
  if (row.shuffle != Shuffle::none && elements % 8 == 0) {
    const std::uint64_t last = end / row.typesize;
    for (std::uint64_t element = (row.first / row.typesize) + (std::uint64_t{8} * thread);
         element < last; element += std::uint64_t{8} * kRowThreads) {
      encoding::shuffle_group(row, bases.data, element, elements);
    }
    rest = last * row.typesize;
  }
  for (std::uint64_t at = rest + thread; at < end; at += kRowThreads) {
    const std::uint64_t element = at / row.typesize;
    const bool moves = row.shuffle == Shuffle::byte && element < elements;
    bases.data[row.to + (moves ? (at % row.typesize * elements) + element : at)] =
        encoding::swapped_byte(bases.data, row.from + at, row.swap_unit);
  }
}

ZJ_HOST_DEVICE inline void run_row(const Packing& row, Bases bases, std::uint32_t thread) {
  std::uint8_t* to = bases.packed + row.to;
  if (thread == 0 && row.length != 0) store_le(to - 4, row.length);
  for (std::uint32_t i = thread; i < row.size; i += kRowThreads) {
    to[i] = encoding::swapped_byte(bases.data, row.from + i, row.swap_unit);
  }
}

}  // namespace zj
