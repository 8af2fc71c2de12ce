// The steps of a write that run on a device, around its compressor. A group of threads does one row
// of a table. All their arithmetic is here, and runs on either side.
#pragma once

#include <cstdint>

#include "codec/encode_step.hpp"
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

/// Runs an `EncodePass`'s steps on the numbers `first` to `first + count` of a chunk.
struct Filtering {
  /// Of the chunk's first number, before and after. Both are multiples of 8.
  std::uint64_t from;
  std::uint64_t to;
  /// In the tables: the steps, and a byte that becomes 1 if they doubt a value.
  std::uint64_t steps;
  std::uint64_t doubt;
  std::uint64_t first;
  std::uint32_t count;
  std::uint32_t step_count;
};

/// Shuffles the bytes `first` to `first + count` of a block. `first` is a multiple of 8 times the
/// type size, and `from` and `to` are multiples of 8.
struct Shuffling {
  std::uint64_t from;
  std::uint64_t to;
  std::uint64_t size;
  std::uint64_t first;
  std::uint64_t count;
  std::uint32_t typesize;
  Shuffle shuffle;
};

/// Up to 8 bytes of a stream's wrapper.
struct FewBytes {
  /// Little-endian.
  std::uint64_t bits = 0;
  std::uint32_t size = 0;

  [[nodiscard]] FewBytes then(FewBytes more) const {
    return {.bits = bits | (more.bits << (8 * size)), .size = size + more.size};
  }
};

/// Copies data to its place among the packed bytes, which will cross the bus.
struct Packing {
  std::uint64_t from;
  std::uint64_t to;
  /// They go on either side of the copy.
  FewBytes before;
  FewBytes after;
  std::uint32_t size;
  /// Whether the data start a zstd frame, which is to announce a checksum.
  bool announces_checksum;
};

namespace encoding {

/// So many loads are issued before the first store, which the compiler cannot move them past.
inline constexpr std::uint32_t kInFlight = 4;

template <class Word, class Byte>
ZJ_HOST_DEVICE Word& word_at(Byte* at) {
#ifndef __CUDA_ARCH__
  // A GPU faults at a misaligned address, so the host does too.
  if (reinterpret_cast<std::uintptr_t>(at) % sizeof(Word) != 0) __builtin_trap();
#endif
  return *reinterpret_cast<Word*>(at);
}

ZJ_HOST_DEVICE inline std::uint64_t load_word(const std::uint8_t* from, std::uint32_t size) {
  if (size == 8) return word_at<const std::uint64_t>(from);
  if (size == 4) return word_at<const std::uint32_t>(from);
  return size == 2 ? word_at<const std::uint16_t>(from) : *from;
}

template <class Word, std::uint32_t kWords = 1>
ZJ_HOST_DEVICE void gather_words(const Gathering& row, Bases bases, std::uint32_t thread) {
  const auto* dims = reinterpret_cast<const RegionDim*>(bases.tables + row.dims);
  const auto* picks = reinterpret_cast<const Pick*>(bases.tables + row.picks);
  for (std::uint32_t i = thread; i < row.count; i += kInFlight * kRowThreads) {
    Word values[kInFlight][kWords] = {};
    std::int64_t places[kInFlight] = {};
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      const std::uint32_t item = i + (k * kRowThreads);
      const Pick at = locate(dims, row.rank, picks, row.first + (item < row.count ? item : i));
      places[k] = at.source * kWords;
      const Word* from = &word_at<const Word>(row.source.get() + at.destination);
      for (std::uint32_t w = 0; w < kWords; ++w) values[k][w] = from[w];
    }
    Word* to = &word_at<Word>(bases.data + row.element);
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      if (i + (k * kRowThreads) >= row.count) break;
      for (std::uint32_t w = 0; w < kWords; ++w) to[places[k] + w] = values[k][w];
    }
  }
}

/// Stores `bytes`, which are byte `j` of the 8 elements from `element` on.
ZJ_HOST_DEVICE inline void store_planes(const Shuffling& row, std::uint8_t* data, std::uint64_t j,
                                        std::uint64_t element, std::uint64_t elements,
                                        std::uint64_t bytes) {
  std::uint8_t* plane = data + row.to + (j * elements);
  if (row.shuffle == Shuffle::byte) {
    word_at<std::uint64_t>(plane + element) = bytes;
    return;
  }
  bytes = transpose_bits(bytes);
  ZJ_UNROLL
  for (unsigned bit = 0; bit < 8; ++bit) {
    plane[(bit * (elements / 8)) + (element / 8)] = static_cast<std::uint8_t>(bytes >> (8 * bit));
  }
}

/// These shuffle the 8 elements from `element` on, of a block that has a multiple of 8.
template <std::uint32_t kSize>
ZJ_HOST_DEVICE void shuffle_words(const Shuffling& row, std::uint8_t* data, std::uint64_t element,
                                  std::uint64_t elements) {
  const auto* from = &word_at<const std::uint64_t>(data + row.from + (element * kSize));
  std::uint64_t words[kSize];
  ZJ_UNROLL
  for (std::uint32_t w = 0; w < kSize; ++w) words[w] = from[w];
  ZJ_UNROLL
  for (std::uint32_t j = 0; j < kSize; ++j) {
    std::uint64_t bytes = 0;
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < 8; ++k) {
      const std::uint32_t at = (k * kSize) + j;
      bytes |= ((words[at / 8] >> (8 * (at % 8))) & 0xFFU) << (8 * k);
    }
    store_planes(row, data, j, element, elements, bytes);
  }
}

ZJ_HOST_DEVICE inline void shuffle_group(const Shuffling& row, std::uint8_t* data,
                                         std::uint64_t element, std::uint64_t elements) {
  if (row.typesize == 2) shuffle_words<2>(row, data, element, elements);
  if (row.typesize == 4) shuffle_words<4>(row, data, element, elements);
  if (row.typesize == 8) shuffle_words<8>(row, data, element, elements);
  if (row.typesize == 2 || row.typesize == 4 || row.typesize == 8) return;
  for (std::uint64_t j = 0; j < row.typesize; ++j) {
    std::uint64_t bytes = 0;
    for (unsigned k = 0; k < 8; ++k) {
      bytes |= std::uint64_t{data[row.from + ((element + k) * row.typesize) + j]} << (8 * k);
    }
    store_planes(row, data, j, element, elements, bytes);
  }
}

/// From any address to an aligned one. It reads up to 7 bytes before `from`, and 8 past the end.
ZJ_HOST_DEVICE inline void copy_words(std::uint64_t* to, const std::uint8_t* from,
                                      std::uint32_t count, std::uint32_t thread) {
  const std::uint32_t skew = reinterpret_cast<std::uintptr_t>(from) % 8;
  const auto* words = &word_at<const std::uint64_t>(from - skew);
  for (std::uint32_t i = thread; i < count; i += kInFlight * kRowThreads) {
    std::uint64_t values[kInFlight] = {};
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      const std::uint32_t at = i + (k * kRowThreads) < count ? i + (k * kRowThreads) : i;
      values[k] = (words[at] >> (8 * skew)) | (words[at + 1] << 1U << (63 - (8 * skew)));
    }
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      if (i + (k * kRowThreads) < count) to[i + (k * kRowThreads)] = values[k];
    }
  }
}

}  // namespace encoding

// One thread's share of each kind of row.

ZJ_HOST_DEVICE inline void run_row(const Gathering& row, Bases bases, std::uint32_t thread) {
  if (row.words) {
    if (row.item_size == 1) encoding::gather_words<std::uint8_t>(row, bases, thread);
    if (row.item_size == 2) encoding::gather_words<std::uint16_t>(row, bases, thread);
    if (row.item_size == 4) encoding::gather_words<std::uint32_t>(row, bases, thread);
    if (row.item_size == 8) encoding::gather_words<std::uint64_t>(row, bases, thread);
    if (row.item_size == 16) encoding::gather_words<std::uint64_t, 2>(row, bases, thread);
    return;
  }
  const auto* dims = reinterpret_cast<const RegionDim*>(bases.tables + row.dims);
  const auto* picks = reinterpret_cast<const Pick*>(bases.tables + row.picks);
  for (std::uint32_t i = thread; i < row.count; i += kRowThreads) {
    const Pick at = locate(dims, row.rank, picks, row.first + i);
    const std::uint8_t* from = row.source.get() + at.destination;
    std::uint8_t* to = bases.data + row.element + (at.source * row.item_size);
    if (row.from == row.to) {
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

ZJ_HOST_DEVICE inline void run_row(const Filtering& row, Bases bases, std::uint32_t thread) {
  using encoding::kInFlight;
  const auto* steps = reinterpret_cast<const FilterStep*>(bases.tables + row.steps);
  const FilterStep first = steps[0];
  const std::uint32_t in_size = number_size(first.from);
  const std::uint32_t out_size = number_size(steps[row.step_count - 1].to);
  const auto number = [&](std::uint64_t at) {
    return encoding::load_word(bases.data + row.from + (at * in_size), in_size);
  };
  bool plain = true;
  for (std::uint32_t i = thread; i < row.count; i += kInFlight * kRowThreads) {
    std::uint64_t values[kInFlight] = {};
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      const std::uint32_t item = i + (k * kRowThreads);
      const std::uint64_t at = row.first + (item < row.count ? item : i);
      values[k] = number(at);
      if (first.op != FilterOp::difference) continue;
      const bool leads = (first.a != 0 ? at % first.a : at) < first.b;
      plain &= filter::subtract(first.from, values[k], leads ? 0 : number(at - first.b));
    }
    plain &= filter::run_encoding(steps, row.step_count, values);
    ZJ_UNROLL
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      const std::uint32_t item = i + (k * kRowThreads);
      if (item >= row.count) break;
      placement::store_word(bases.data + row.to + ((row.first + item) * out_size), values[k],
                            out_size);
    }
  }
  if (!plain) bases.tables[row.doubt] = 1;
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
        bases.data[row.from + at];
  }
}

ZJ_HOST_DEVICE inline void run_row(const Packing& row, Bases bases, std::uint32_t thread) {
  constexpr std::uint32_t kZstdDescriptor = 4;
  constexpr std::uint8_t kHasChecksum = 0x04;
  const std::uint8_t* from = bases.data + row.from;
  std::uint8_t* to = bases.packed + row.to;
  if (thread == 0) store_le(to - row.before.size, row.before.bits, row.before.size);
  if (thread == 0) store_le(to + row.size, row.after.bits, row.after.size);
  // At least 8 bytes at either end go one by one, so that no word reaches outside the data.
  const std::uint32_t head = 16 - (row.to % 8);
  const std::uint32_t words = row.size > head + 8 ? (row.size - head - 8) / 8 : 0;
  if (words > 0) {
    encoding::copy_words(&encoding::word_at<std::uint64_t>(to + head), from + head, words, thread);
  }
  const std::uint32_t at = thread < head ? thread : thread + (8 * words);
  if (at >= row.size) return;
  to[at] = from[at] | (row.announces_checksum && at == kZstdDescriptor ? kHasChecksum : 0);
}

}  // namespace zj
