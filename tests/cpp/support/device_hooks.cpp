// Linked into the library of a build with tests, to which it gives the tests' devices.
#include "context/device_hooks.hpp"

#include "support/emulated_gpu.hpp"
#include "support/rationed_gpu.hpp"

namespace zj {
namespace {

[[gnu::constructor]] void install_device_hooks() {
  device_hooks.open_on_cpu = [](NvcompUse use) {
    return emulation_requested() ? open_emulated_gpu(use) : OpenGpu{};
  };
  device_hooks.wrap = rationed_on_request;
}

}  // namespace
}  // namespace zj
