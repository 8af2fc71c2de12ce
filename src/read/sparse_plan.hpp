// The tables that `place_sparse_row` works from.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "gpu/kernels/place/sparse_rows.hpp"
#include "plan/selection.hpp"
#include "view/sparse.hpp"

namespace zj {

/// Rows that stay compressed, and where their structure goes. Their values are the read's view.
struct CompressedRows {
  std::shared_ptr<const SparseMatrix> matrix;
  Shape rows;
  /// Of `SparseMatrix::entries`.
  View stored_indices;
  std::uint8_t* indices = nullptr;
  std::uint8_t* indptr = nullptr;
  std::uint32_t index_size = 0;
  /// Unless null, host memory that is told whether the indices of every row strictly ascend.
  std::int32_t* canonical = nullptr;
};

/// What one read needs of sparse matrices. Its working memory holds the tables, and then the
/// entries.
class SparsePlan {
 public:
  /// Where the side that places finds a table that a conversion looks up.
  using Locate = std::function<const std::uint8_t*(const HeldValues&)>;

  /// Takes the sparse matrices out of `bound`, which must outlive this. `compressed` may be null.
  SparsePlan(BoundView& bound, std::shared_ptr<const CompressedRows> compressed);

  /// Both are multiples of 16.
  [[nodiscard]] std::size_t table_size() const { return table_size_; }
  [[nodiscard]] std::size_t memory_size() const { return memory_size_; }
  /// The tables start with this many bytes of findings.
  [[nodiscard]] std::size_t findings_size() const {
    return sources_.size() * sizeof(SparseFindings);
  }

  /// Has the read bring the entries into `memory`. The plan must then outlive the read's work.
  void bind(BoundView& bound, std::uint8_t* memory) const;
  /// Fills `tables`, which are to be at the start of `memory`, and returns the rows as
  /// they will lie there.
  std::span<const SparseRow> write_tables(std::uint8_t* tables, std::uint8_t* memory,
                                          const Locate& locate) const;
  /// Throws what the findings at the start of `tables` call for, and tells the caller the rest.
  void conclude(const std::uint8_t* tables) const;

 private:
  /// A matrix, and the rows whose entries are read.
  struct Source {
    const SparseMatrix* matrix = nullptr;
    Shape rows;
    std::int64_t count = 0;
    SparseEntries entries;
    /// In the working memory.
    std::size_t values_at = 0;
    std::size_t indices_at = 0;
  };
  /// Its target's addresses in the working memory are yet to be filled in.
  struct Selected {
    SparseTarget target;
    std::size_t source;
    const Conversion* conversion;
    std::vector<Pick> picks;
  };

  class Tables;

  void add_dense(const SparseMatrix& matrix, const Selection& selection);
  void add_compressed();
  void lay_out();
  /// Adds all but the rows, and returns where the targets are. `locate` is empty for measuring.
  Ref<const SparseTarget> add_targets(Tables& tables, const Locate& locate) const;

  std::shared_ptr<const CompressedRows> compressed_;
  std::vector<Source> sources_;
  std::vector<Selected> selected_;
  /// Each one's `target` is an index into `selected_`.
  std::vector<SparseRow> rows_;
  std::size_t table_size_ = 0;
  std::size_t memory_size_ = 0;
};

}  // namespace zj
