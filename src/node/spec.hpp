// The spec of `zj_create`, into the documents of a new node.
#pragma once

#include "format/editing.hpp"

namespace zj {

/// The result is known to open, and an array's codecs to encode.
NodeDocuments documents_from_spec(const Json& spec, int default_format);

NodeDocuments empty_group(int zarr_format);

}  // namespace zj
