// Data types and fill values as the specifications spell them.
#pragma once

#include "format/data_type.hpp"
#include "format/json.hpp"

namespace zj {

/// A v3 `data_type`. Throws `unsupported` for a structured type that only v2 can describe.
Json dump_data_type(const DataType& type);

/// `element` is as `parse_fill_value` gives it.
Json dump_fill_value(ConstBytes element, const StoredType& stored, int zarr_format);

}  // namespace zj
