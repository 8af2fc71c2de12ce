// Keeps the consolidated metadata of a hierarchy up to date, in the groups above a store's root
// too. Paths are below that root.
#pragma once

#include <string>

#include "store/store.hpp"

namespace zj {

/// How much of a node has changed.
enum class Reach : std::uint8_t { node, subtree };

/// Brings up to date what the groups above a node hold as copies of it.
void refresh_copies(Store& store, const std::string& path, int zarr_format, Reach reach);
/// Removes their copies of it and of all below it. Returns whether there were any.
bool erase_copies(Store& store, const std::string& path, int zarr_format);
/// Copies the documents of all the nodes below a group into it.
void store_copies(Store& store, const std::string& path, int zarr_format);

}  // namespace zj
