#include "read/sparse_plan.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "codec/filter_steps.hpp"

namespace zj {
namespace {

constexpr std::size_t kSparseAlignment = 16;

/// By ascending index.
std::vector<Pick> list_picks(const AxisSelection& axis) {
  std::vector<Pick> picks(axis.picks.begin(), axis.picks.end());
  if (!picks.empty()) return picks;
  const Pick stride{axis.step, axis.destination_stride, axis.channel_stride};
  const auto add = [&](const PickRun& run) {
    for (std::int64_t i = 0; i < run.count; ++i) picks.push_back(run.first + (stride * i));
  };
  if (axis.runs.empty()) add({.first = {.source = axis.start}, .count = axis.count});
  std::ranges::for_each(axis.runs, add);
  if (axis.runs.size() > 1) std::ranges::sort(picks, {}, &Pick::source);
  return picks;
}

/// With the addresses that the side which places has for the tables.
std::vector<Step> located_steps(const Conversion& conversion, const SparsePlan::Locate& locate) {
  std::vector<Step> steps = conversion.steps;
  for (Step& step : steps) {
    for (Lookup* lookup : {&step.a.lookup, &step.b.lookup}) {
      const auto table = std::ranges::find_if(conversion.tables, [&](const HeldValues& held) {
        return address_of(held->data()).value == lookup->table;
      });
      if (locate && table != conversion.tables.end()) {
        lookup->table = address_of(locate(*table)).value;
      }
    }
  }
  return steps;
}

}  // namespace

/// Appends lists to tables that are `destined` for other memory. Without any, it only measures
/// them.
class SparsePlan::Tables {
 public:
  Tables(std::uint8_t* tables, const std::uint8_t* destined)
      : tables_(tables), base_(address_of(destined).value) {}

  template <class T>
  Ref<const T> add(std::span<const T> items) {
    const std::size_t at = size_;
    size_ += round_up(items.size_bytes(), kSparseAlignment);
    if (tables_ != nullptr && !items.empty()) {
      std::memcpy(tables_ + at, items.data(), items.size_bytes());
    }
    return {base_ + at};
  }

  [[nodiscard]] std::uint64_t base() const { return base_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::uint8_t* tables_;
  std::uint64_t base_;
  std::size_t size_ = 0;
};

SparsePlan::SparsePlan(BoundView& bound, std::shared_ptr<const CompressedRows> compressed)
    : compressed_(std::move(compressed)) {
  for (const BoundView::Entry& entry : bound.take_sparse()) {
    for (const Selection& selection : entry.selections) {
      add_dense(*entry.constant->sparse, selection);
    }
  }
  for (Source& source : sources_) source.entries = source.matrix->entries(source.rows);
  if (compressed_) add_compressed();
  if (!sources_.empty()) lay_out();
}

void SparsePlan::add_dense(const SparseMatrix& matrix, const Selection& selection) {
  auto source = std::ranges::find(sources_, &matrix, &Source::matrix);
  if (source == sources_.end()) source = sources_.insert(source, {.matrix = &matrix});
  const Conversion* conversion = selection.conversion;
  const std::int64_t size = conversion != nullptr ? conversion->size : matrix.data_type().size;
  const AxisSelection& columns = selection.axes[1];
  Selected selected{.target = {.size = static_cast<std::uint32_t>(size),
                               .columns = {.count = columns.count,
                                           .stride = {columns.step, columns.destination_stride,
                                                      columns.channel_stride},
                                           .first_pick = RegionDim::kEven},
                               .first_column = columns.start},
                    .source = static_cast<std::size_t>(source - sources_.begin()),
                    .conversion = conversion};
  // All addresses are multiples of the size, a power of two, if this is.
  auto offsets = static_cast<std::uint64_t>(columns.destination_stride);
  if (!columns.picks.empty() || !columns.runs.empty()) {
    selected.picks = list_picks(columns);
    selected.target.columns = {.count = std::ssize(selected.picks), .first_pick = 0};
    selected.target.first_column = 0;
    for (const Pick& pick : selected.picks) offsets |= static_cast<std::uint64_t>(pick.destination);
  }
  for (const Pick& row : list_picks(selection.axes[0])) {
    const Address destination = address_of(selection.destination + row.destination);
    const std::int64_t count = matrix.entries_in(row.source);
    if (count > kMaxExtent - source->count) {
      fail(ErrorCode::unsupported, "the rows have more than {} entries", kMaxExtent);
    }
    if (source->rows.empty() || source->rows.back() != row.source) {
      source->rows.push_back(row.source);
      source->count += count;
    }
    rows_.push_back({.target = {selected_.size()},
                     .destination = destination,
                     .channel = selection.channel + row.channel,
                     .first = source->count - count,
                     .count = count,
                     .number = row.source});
    offsets |= destination.value;
  }
  selected.target.aligned = offsets % size == 0;
  selected_.push_back(std::move(selected));
}

void SparsePlan::add_compressed() {
  const CompressedRows& given = *compressed_;
  // A row without entries comes first, to write the leading 0.
  SparseRow row{.target = {selected_.size()}, .destination = address_of(given.indptr)};
  rows_.push_back(row);
  for (const std::int64_t number : given.rows) {
    row.destination.value += given.index_size;
    row.first += std::exchange(row.count, given.matrix->entries_in(number));
    row.number = number;
    rows_.push_back(row);
  }
  selected_.push_back({.target = {.compressed = address_of(given.indices),
                                  .size = given.index_size,
                                  .aligned = true},
                       .source = sources_.size()});
  sources_.push_back({.matrix = given.matrix.get(),
                      .entries = {.values = {.shape = {0}}, .indices = given.stored_indices}});
}

void SparsePlan::lay_out() {
  Tables measure(nullptr, nullptr);
  add_targets(measure, {});
  measure.add<SparseRow>(rows_);
  memory_size_ = table_size_ = measure.size();
  const auto reserve = [this](const View& view) {
    const auto size = round_up<std::size_t>(byte_size(view, view.data_type.size), kSparseAlignment);
    if (size > kMaxExtent - memory_size_) {
      fail(ErrorCode::out_of_memory, "the entries of the sparse rows take too much memory");
    }
    return std::exchange(memory_size_, memory_size_ + size);
  };
  for (Source& source : sources_) {
    source.values_at = reserve(source.entries.values);
    source.indices_at = reserve(source.entries.indices);
  }
}

void SparsePlan::bind(BoundView& bound, std::uint8_t* memory) const {
  const auto add = [&](const View& view, std::size_t at) {
    bound.add(view, memory + at, Shape{static_cast<std::int64_t>(view.data_type.size)});
  };
  for (const Source& source : sources_) {
    add(source.entries.values, source.values_at);
    add(source.entries.indices, source.indices_at);
  }
}

Ref<const SparseTarget> SparsePlan::add_targets(Tables& tables, const Locate& locate) const {
  tables.add<SparseFindings>(std::vector<SparseFindings>(sources_.size()));
  std::map<const Conversion*, Ref<const Step>> steps;
  std::vector<SparseTarget> targets;
  targets.reserve(selected_.size());
  for (const Selected& selected : selected_) {
    const Source& source = sources_[selected.source];
    const DataType& type = source.matrix->data_type();
    SparseTarget& target = targets.emplace_back(selected.target);
    target.findings = {tables.base() + (selected.source * sizeof(SparseFindings))};
    target.values = {tables.base() + source.values_at};
    target.indices = {tables.base() + source.indices_at};
    target.index_size = static_cast<std::uint32_t>(source.entries.indices.data_type.size);
    target.type = number_of(type.kind, type.size).value_or(Number::boolean);
    target.matrix_columns = source.matrix->columns();
    target.picks = tables.add<Pick>(selected.picks);
    if (const Conversion* conversion = selected.conversion) {
      const auto [known, is_new] = steps.try_emplace(conversion);
      if (is_new) known->second = tables.add<Step>(located_steps(*conversion, locate));
      target.conversion = {.steps = known->second,
                           .step_count = static_cast<std::uint32_t>(conversion->steps.size())};
      target.has_lookups = std::ranges::any_of(conversion->steps, [](const Step& step) {
        return step.a.lookup.table != 0 || step.b.lookup.table != 0;
      });
    }
  }
  return tables.add<SparseTarget>(targets);
}

std::span<const SparseRow> SparsePlan::write_tables(std::uint8_t* tables, std::uint8_t* memory,
                                                    const Locate& locate) const {
  Tables writer(tables, memory);
  const std::uint64_t targets = add_targets(writer, locate).value;
  std::vector<SparseRow> rows = rows_;
  for (SparseRow& row : rows) row.target = {targets + (row.target.value * sizeof(SparseTarget))};
  return {writer.add<SparseRow>(rows).get(), rows.size()};
}

void SparsePlan::conclude(const std::uint8_t* tables) const {
  SparseFindings findings{};
  for (const Source& source : sources_) {
    std::memcpy(&findings, std::exchange(tables, tables + sizeof findings), sizeof findings);
    if (findings.broken_row != 0) source.matrix->fail_index(findings.broken_row - 1);
  }
  // Compressed rows are the last source.
  if (compressed_ && compressed_->canonical != nullptr) {
    *compressed_->canonical = findings.disordered == 0 ? 1 : 0;
  }
}

}  // namespace zj
