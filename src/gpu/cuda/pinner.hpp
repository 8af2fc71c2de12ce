#pragma once

#include <memory>

#include "gpu/device.hpp"

namespace zj::cuda {

/// As `Device::make_pinner`. Those who ask for the same GPU's share one.
std::shared_ptr<Pinner> make_pinner(int ordinal);

}  // namespace zj::cuda
