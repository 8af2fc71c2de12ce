#pragma once

#include <string_view>

#include "base/error.hpp"

namespace zj::cufile {

/// Such as "CU_FILE_HANDLE_NOT_REGISTERED". Both are static and end in a NUL, and are empty for an
/// unknown code.
std::string_view error_name(int code);
std::string_view error_remedy(int code);

/// "cuFile cannot ACTION: NAME (CODE). REMEDY", as `store`, `device`, `out_of_memory`,
/// `unsupported` or `invalid_argument`. A `code` below 5000 is an errno.
Error make_error(std::string_view action, int code, int cuda_status = 0);

}  // namespace zj::cufile
