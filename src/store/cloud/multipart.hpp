#pragma once

#include "store/cloud/cloud.hpp"

namespace zj {

/// `CloudWriter::put_in_parts` by S3's multipart upload. Parts are larger than `part_size` only if
/// there would be too many.
Response multipart_upload(Client& client, const Put& value, std::uint64_t part_size);

}  // namespace zj
