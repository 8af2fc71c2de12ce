// The last step of a read of sparse rows, whose entries are in memory by then. A group of threads
// takes one row. All its arithmetic is here, and runs on either side.
//
// A dense row is written a window of columns at a time: the entries first claim their columns in
// the window, and each element then looks up its own. So no stored index is ever part of an address
// in the destination, and each element is written once, whatever the order of the entries.
#pragma once

#include <cstdint>

#include "gpu/kernels/filter/place_filtered.hpp"

namespace zj {

/// What the rows report. Any of them may write it.
struct SparseFindings {
  /// 0, or 1 more than the `number` of a row that has an index outside the matrix.
  std::int64_t broken_row;
  /// Nonzero if the indices of a compressed row do not strictly ascend.
  std::int64_t disordered;
};

/// What the rows of one selection share.
struct SparseTarget {
  Ref<SparseFindings> findings;
  Address values;
  /// Of int32 or int64.
  Address indices;
  std::uint32_t index_size;
  Number type;
  std::int64_t matrix_columns;

  /// For rows that stay compressed, where their indices go. Otherwise null.
  Address compressed;
  /// Of an element of the destination, or of an index there.
  std::uint32_t size;
  /// Whether all the elements lie at multiples of that.
  bool aligned;

  /// The selected columns, which ascend. Evenly spaced ones count from `first_column`.
  RegionDim columns;
  std::int64_t first_column;
  Ref<const Pick> picks;
  /// Only its conversion counts.
  Target conversion;
  bool has_lookups;
};

struct SparseRow {
  Ref<const SparseTarget> target;
  /// Of the row's elements, or of its end in a compressed result's indptr.
  Address destination;
  std::int64_t channel;
  /// Its entries among the target's.
  std::int64_t first;
  std::int64_t count;
  /// In the matrix.
  std::int64_t number;
};

inline constexpr std::uint32_t kSparseThreads = 256;
inline constexpr std::uint32_t kSparseWindow = 4096;

namespace sparse {

/// For each column of the window, the entry of the row that holds it, or one of these.
using Claims = std::uint32_t[kSparseWindow];
inline constexpr std::uint32_t kUnclaimed = UINT32_MAX;
/// The row must be searched: it has several entries for the column, or too many to number.
inline constexpr std::uint32_t kContested = kUnclaimed - 1;

ZJ_HOST_DEVICE inline std::uint64_t load(Address list, std::int64_t at, std::uint32_t size) {
  if (size == 4) return Ref<const std::uint32_t>{list.value}.get()[at];
  if (size == 8) return Ref<const std::uint64_t>{list.value}.get()[at];
  return size == 2 ? Ref<const std::uint16_t>{list.value}.get()[at] : list.get()[at];
}

ZJ_HOST_DEVICE inline void store(const SparseTarget& target, Address to, std::uint64_t value) {
  if (!target.aligned || target.size == 1) {
    store_le(to.get(), value, target.size);
  } else if (target.size == 4) {
    *Ref<std::uint32_t>{to.value}.get() = static_cast<std::uint32_t>(value);
  } else if (target.size == 2) {
    *Ref<std::uint16_t>{to.value}.get() = static_cast<std::uint16_t>(value);
  } else {
    *Ref<std::uint64_t>{to.value}.get() = value;
  }
}

ZJ_HOST_DEVICE inline std::int64_t column_of(const SparseTarget& target, std::int64_t entry) {
  const std::uint64_t bits = load(target.indices, entry, target.index_size);
  return target.index_size == 4 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

ZJ_HOST_DEVICE inline void report(std::int64_t& finding, std::int64_t value) {
#ifdef __CUDA_ARCH__
  finding = value;
#else
  __atomic_store_n(&finding, value, __ATOMIC_RELAXED);
#endif
}

ZJ_HOST_DEVICE inline void claim(std::uint32_t& column, std::uint64_t entry) {
  const std::uint32_t mine = entry < kContested ? static_cast<std::uint32_t>(entry) : kContested;
#ifdef __CUDA_ARCH__
  if (atomicCAS(&column, kUnclaimed, mine) != kUnclaimed) atomicExch(&column, kContested);
#else
  column = column == kUnclaimed ? mine : kContested;
#endif
}

ZJ_HOST_DEVICE inline std::int64_t checked_column(const SparseTarget& target, const SparseRow& row,
                                                  std::int64_t i) {
  const std::int64_t column = column_of(target, row.first + i);
  if (column < 0 || column >= target.matrix_columns) {
    report(target.findings.get()->broken_row, row.number + 1);
  }
  return column;
}

/// The row's entries for a column, added in their order, as SciPy does.
ZJ_HOST_DEVICE inline std::uint64_t sum_of(const SparseTarget& target, const SparseRow& row,
                                           std::int64_t column) {
  const Number wide = convert::widest(target.type);
  const std::uint32_t size = number_size(target.type);
  std::uint64_t sum = 0;
  for (std::int64_t entry = row.first; entry < row.first + row.count; ++entry) {
    if (column_of(target, entry) != column) continue;
    const std::uint64_t a = convert::widen(target.type, sum);
    const std::uint64_t b = convert::widen(target.type, load(target.values, entry, size));
    const double real = convert::bits_as<double>(a) + convert::bits_as<double>(b);
    sum = convert::narrow(wide, target.type, wide == Number::f64 ? convert::bits_of(real) : a + b);
  }
  return size == 8 ? sum : sum & ((std::uint64_t{1} << (8 * size)) - 1);
}

ZJ_HOST_DEVICE inline Pick selected(const SparseTarget& target, std::int64_t position) {
  Pick pick = target.columns.at(position, target.picks.get());
  pick.source += target.first_column;
  return pick;
}

ZJ_HOST_DEVICE inline bool are_consecutive(const RegionDim& columns) {
  return columns.first_pick == RegionDim::kEven && columns.stride.source == 1;
}

/// The first of the selected columns from position `low` on that is at least `column`.
ZJ_HOST_DEVICE inline std::int64_t position_of(const SparseTarget& target, std::int64_t low,
                                               std::int64_t column) {
  if (are_consecutive(target.columns)) {
    const std::int64_t position = column - target.first_column;
    return position < target.columns.count ? position : target.columns.count;
  }
  for (std::int64_t high = target.columns.count; low < high;) {
    const std::int64_t middle = low + ((high - low) / 2);
    if (selected(target, middle).source < column) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

template <std::uint32_t kThreads>
ZJ_HOST_DEVICE void copy_indices(const SparseTarget& target, const SparseRow& row,
                                 std::uint32_t thread) {
  if (thread == 0) store(target, row.destination, row.first + row.count);
  for (std::int64_t i = thread; i < row.count; i += kThreads) {
    const std::int64_t column = checked_column(target, row, i);
    if (i > 0 && column <= column_of(target, row.first + i - 1)) {
      report(target.findings.get()->disordered, 1);
    }
    store(target, {target.compressed.value + ((row.first + i) * target.size)}, column);
  }
}

/// As `write_window`, for consecutive words that need no conversion.
template <std::uint32_t kThreads>
ZJ_HOST_DEVICE void copy_window(const SparseTarget& target, const SparseRow& row,
                                const Claims& claims, std::int64_t base, std::int64_t low,
                                std::int64_t high, std::uint32_t thread) {
  const std::uint32_t* values = Ref<const std::uint32_t>{target.values.value}.get() + row.first;
  std::uint32_t* to = Ref<std::uint32_t>{row.destination.value}.get() + low;
  const auto count = static_cast<std::uint32_t>(high - low);
  for (std::uint32_t i = thread; i < count; i += kThreads) {
    const std::uint32_t entry = claims[i];
    std::uint32_t value = entry < kContested ? values[entry] : 0;
    if (entry == kContested) value = static_cast<std::uint32_t>(sum_of(target, row, base + i));
    to[i] = value;
  }
}

/// Writes the selected columns from position `low` up to `high`, which lie in the window at `base`.
template <std::uint32_t kThreads>
ZJ_HOST_DEVICE void write_window(const SparseTarget& target, const SparseRow& row,
                                 const Claims& claims, std::int64_t base, std::int64_t low,
                                 std::int64_t high, std::uint32_t thread) {
  using placement::converted_or_chosen;
  if (are_consecutive(target.columns) && target.conversion.step_count == 0 && target.aligned &&
      target.size == 4 && target.columns.stride.destination == 4) {
    copy_window<kThreads>(target, row, claims, base, low, high, thread);
    return;
  }
  const std::uint64_t zero = target.has_lookups ? 0 : converted_or_chosen(target.conversion, 0, 0);
  const std::uint32_t size = number_size(target.type);
  for (std::int64_t position = low + thread; position < high; position += kThreads) {
    const Pick at = selected(target, position);
    const std::uint32_t entry = claims[at.source - base];
    std::uint64_t value = zero;
    if (entry == kContested) value = sum_of(target, row, at.source);
    if (entry < kContested) value = load(target.values, row.first + entry, size);
    if (entry != kUnclaimed || target.has_lookups) {
      value = converted_or_chosen(target.conversion, row.channel + at.channel, value);
    }
    store(target, {row.destination.value + at.destination}, value);
  }
}

}  // namespace sparse

/// `each` calls its argument with the number of each of `kThreads`, and waits for all.
template <std::uint32_t kThreads, class Each>
ZJ_HOST_DEVICE void place_sparse_row(const SparseRow& row, sparse::Claims& claims, Each each) {
  const SparseTarget target = *row.target.get();
  if (target.compressed.value != 0) {
    each([&](std::uint32_t thread) { sparse::copy_indices<kThreads>(target, row, thread); });
    return;
  }
  for (std::int64_t low = 0; low < target.columns.count;) {
    const std::int64_t base = sparse::selected(target, low).source;
    const std::int64_t high = sparse::position_of(target, low, base + kSparseWindow);
    const auto last = static_cast<std::uint32_t>(sparse::selected(target, high - 1).source - base);
    each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i <= last; i += kThreads) claims[i] = sparse::kUnclaimed;
    });
    each([&](std::uint32_t thread) {
      for (std::int64_t i = thread; i < row.count; i += kThreads) {
        const std::int64_t column = sparse::checked_column(target, row, i);
        if (column >= base && column - base <= last) sparse::claim(claims[column - base], i);
      }
    });
    each([&](std::uint32_t thread) {
      sparse::write_window<kThreads>(target, row, claims, base, low, high, thread);
    });
    low = high;
  }
}

}  // namespace zj
