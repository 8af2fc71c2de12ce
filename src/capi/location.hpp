// Chooses the store that a caller's path and options mean.
#pragma once

#include <memory>
#include <string>

#include "store/store.hpp"
#include "zarrjet.h"

namespace zj {

/// A directory must be there, unless it is to `create` one. A zip file is read at once.
std::shared_ptr<Store> open_location(const std::string& path, const zj_open_options& options,
                                     bool create = false);
/// For errors, so without secrets. It touches no storage.
std::string describe_location(const std::string& path, const zj_open_options& options);

}  // namespace zj
