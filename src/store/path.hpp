#pragma once

#include <string>

namespace zj {

/// A local path as users write it (relative, under "~", or a file:// URL), made absolute and
/// without trailing slashes. Throws `unsupported` for any other kind of URL.
std::string absolute_path(const std::string& path);

}  // namespace zj
