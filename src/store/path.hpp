#pragma once

#include <string>
#include <utility>

namespace zj {

/// A local path as users write it (relative, under "~", or a file:// URL), made absolute and
/// without trailing slashes. Throws `unsupported` for any other kind of URL.
std::string absolute_path(const std::string& path);

// Paths inside a store, whose root is the empty one.

std::string join_path(const std::string& parent, const std::string& name);
/// The path above one that is not empty, and its last name.
std::pair<std::string, std::string> split_path(const std::string& path);
/// `path` without empty segments. It must stay below its group.
std::string normalized_path(const std::string& path);

}  // namespace zj
