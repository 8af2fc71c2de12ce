#pragma once

#include <memory>
#include <string>

#include "store/file/file_io.hpp"
#include "store/store.hpp"

namespace zj {

/// The store in the directory `path`, which may be relative, start with "~/" or be a file:// URL.
/// Throws `not_found` if that is no directory.
///
/// What the kernel has cached is read on the calling thread, and the rest on the blocking pool.
std::shared_ptr<Store> open_directory(const std::string& path, Sync sync = Sync::replacements);
/// Likewise, and makes the directory if it is absent. Throws `exists` if a file is in the way.
std::shared_ptr<Store> create_directory(const std::string& path, Sync sync);
/// `store`, for the keys below `prefix`. In a directory they are then an error, and not absent,
/// once the directory `prefix` is gone. Other stores have no directories to lose.
std::shared_ptr<Store> requiring_directory(std::shared_ptr<Store> store, const std::string& prefix);

/// Stays the same while the directory at `prefix` does, whatever changes inside it. Empty for other
/// kinds of store, and where the file system cannot promise that.
std::string directory_identity(const Store& store, const std::string& prefix);

}  // namespace zj
