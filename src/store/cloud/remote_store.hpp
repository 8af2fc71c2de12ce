#pragma once

#include <memory>

#include "store/cloud/cloud.hpp"

namespace zj {

/// The store of the keys that `settings` point to.
std::shared_ptr<Store> open_cloud(std::shared_ptr<const Cloud> cloud, Settings settings);

}  // namespace zj
