#pragma once

#include <memory>
#include <string>

#include "store/store.hpp"

namespace zj {

/// The store in the directory `path`, which may be relative, start with "~/" or be a file:// URL.
/// Throws `not_found` if that is no directory.
///
/// What the kernel has cached is read on the calling thread, and the rest on the blocking pool.
std::shared_ptr<Store> open_directory(const std::string& path);

}  // namespace zj
