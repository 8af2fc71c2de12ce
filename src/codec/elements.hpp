// Runs of decoded elements that all have one value, which is as `ArrayMetadata::fill_value`.
#pragma once

#include "base/types.hpp"
#include "format/data_type.hpp"

namespace zj {

/// Variable-length elements point into `value`, which must outlive them.
void fill_elements(Bytes elements, const DataType& type, ConstBytes value);
[[nodiscard]] bool all_equal(ConstBytes elements, const DataType& type, ConstBytes value);

}  // namespace zj
