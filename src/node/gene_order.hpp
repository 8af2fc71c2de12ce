// The names of a matrix's columns, which anndata keeps as the index of its table "var".
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "node/node.hpp"
#include "runtime/request.hpp"
#include "view/view.hpp"

namespace zj {

/// Makes sure that matrices which are to be stacked mean the same by each column.
class GeneOrder {
 public:
  /// Fills host memory with a view of one dimension. The result owns any strings.
  using Read = std::function<std::shared_ptr<const Request>(View, void*)>;

  explicit GeneOrder(Read read) : read_(std::move(read)) {}

  /// Throws `invalid_argument` if the matrix in `group` and an earlier one both have names for as
  /// many columns, and those differ.
  void require_same(const Node& group, std::int64_t columns);

 private:
  Read read_;
  /// Of the first matrix that has names.
  std::string location_;
  std::vector<std::string> names_;
};

}  // namespace zj
