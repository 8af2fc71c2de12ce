#pragma once

#include <string>
#include <string_view>

namespace zj {

/// A local path as users write it (relative, under "~", or a file:// URL), made absolute and
/// without trailing slashes. Throws `unsupported` for any other kind of URL.
std::string absolute_path(const std::string& path);

// Paths inside a store, whose root is the empty one.

std::string join_path(const std::string& parent, const std::string& name);
/// `path` without empty segments. It must stay below its group.
std::string normalized_path(const std::string& path);

}  // namespace zj
