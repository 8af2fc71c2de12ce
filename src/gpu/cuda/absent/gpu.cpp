// Stands in for src/cuda in a build without CUDA.
#include "gpu/cuda/gpu.hpp"

#include "base/error.hpp"

namespace zj {
namespace {

[[noreturn]] void refuse() { fail(ErrorCode::device, "this zarrjet was built without CUDA"); }

}  // namespace

int driver_cuda_version() { refuse(); }
int current_gpu() { refuse(); }
OpenGpu open_gpu(int /*ordinal*/, NvcompUse /*use*/, const std::string& /*nvcomp_paths*/) {
  refuse();
}
Allocation allocate_on_gpu(int /*ordinal*/, std::size_t /*size*/) { refuse(); }
void copy_from_gpu(int /*ordinal*/, ConstBytes /*from*/, void* /*to*/) { refuse(); }

}  // namespace zj
