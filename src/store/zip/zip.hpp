// A zip file as a store, read in place.
#pragma once

#include <memory>
#include <string>

#include "store/store.hpp"

namespace zj {

/// The entries below `inner` of the zip file at `key` in `holder`. Where `inner` is no node, but is
/// one below a folder that holds everything, it means that one.
///
/// Returns null if the key is absent or, unless it is `certain` to be one, no zip file.
std::shared_ptr<Store> open_zip(const std::shared_ptr<Store>& holder, const std::string& key,
                                const std::string& inner, bool certain);

}  // namespace zj
