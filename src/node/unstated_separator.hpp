#pragma once

#include <memory>
#include <string>

#include "format/metadata.hpp"
#include "store/store.hpp"

namespace zj {

/// The store through which the array at `path` reaches its chunks.
///
/// A v2 array without `dimension_separator` has keys such as "0.1", but writers older than that
/// field also nested them, as "0/1". Such an array tries each absent key of the first kind as one
/// of the second. Once both kinds have been seen, every access fails, and so does a change that a
/// key of the other kind would hide or undo. Any other array gets `store` itself.
std::shared_ptr<Store> with_either_separator(std::shared_ptr<Store> store, const std::string& path,
                                             const ArrayMetadata& array);

/// The other spelling that such an array may have. Any other array's is its own.
ChunkKeyEncoding nested_where_unstated(ChunkKeyEncoding encoding);
/// For such an array with keys of both kinds, which the arguments describe.
Error mixed_separators(std::string_view one, std::string_view other);

}  // namespace zj
