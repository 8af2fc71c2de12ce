#include "context/doctor.hpp"

#include <fcntl.h>
#include <mntent.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "gpu/cufile/library.hpp"
#include "gpu/cufile/route.hpp"
#include "store/path.hpp"
#include "store/schemes.hpp"

namespace zj {
namespace {

std::string first_word(const char* file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

Component examine_driver() {
  try {
    const int cuda = driver_cuda_version();
    const std::string version = first_word("/sys/module/nvidia/version");
    return {.found = formatted("{}{}for CUDA {}.{}", version, version.empty() ? "" : ", ",
                               cuda / 1000, cuda % 1000 / 10)};
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
}

Component examine_cufile() {
  const cufile::LibraryInfo info = cufile::library_info();
  if (info.path.empty()) return {.problem = info.problem};
  return {.found = formatted("{}.{} at {}", info.major, info.minor, info.path),
          .problem = info.problem};
}

Component examine_nvidia_fs() {
  if (::access("/proc/driver/nvidia-fs", F_OK) != 0) return {.problem = "not loaded"};
  const std::string version = first_word("/sys/module/nvidia_fs/version");
  return {.found = version.empty() ? "loaded" : version};
}

/// Of the mounts above a real path, the last one made hides the others.
Mount mount_of(const std::string& path) {
  Mount mount{.type = "unknown"};
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"),
                                                    ::endmntent);
  std::vector<char> line(64 * kKiB);
  mntent entry{};
  while (table && ::getmntent_r(table.get(), &entry, line.data(), static_cast<int>(line.size())) !=
                      nullptr) {
    const std::string point = entry.mnt_dir;
    if (point.size() >= mount.point.size() &&
        (point == "/" || (path + '/').starts_with(point + '/'))) {
      mount = {.type = entry.mnt_type, .source = entry.mnt_fsname, .point = point};
    }
  }
  return mount;
}

std::string real_path(const std::string& path) {
  if (is_remote(path)) {
    fail(ErrorCode::invalid_argument, "the doctor examines local files, and takes no URL");
  }
  const std::string absolute = absolute_path(path);
  std::error_code error;
  std::string real = std::filesystem::canonical(absolute, error);
  if (error) fail(ErrorCode::not_found, "{}: {}", absolute, error.message());
  return real;
}

std::string obstacle_for(const Sample& sample, const Device& device) {
  if (std::string obstacle = cufile::machine_obstacle(); !obstacle.empty()) return obstacle;
  if (sample.files().empty()) return sample.problem();
  const Descriptor file(::open(sample.files().front().path.c_str(), O_RDONLY | O_CLOEXEC));
  return cufile::dma_obstacle(file.get(), device.ordinal());
}

/// What the file system has to do with a lack of DMA, if anything.
std::string file_system_advice(const Mount& mount) {
  const std::string& type = mount.type;
  if (type == "tmpfs" || type == "ramfs") {
    return "these files are in host memory already, so DMA from storage has nothing to gain";
  }
  if (type == "overlay" || type == "zfs" || type == "btrfs" || type.starts_with("fuse")) {
    return formatted(
        "{} is not among the file systems with DMA; put the data on ext4 or XFS on NVMe, or on a "
        "network file system that supports GPUDirect Storage",
        type);
  }
  if (type == "ext4") return "for DMA, ext4 must be on NVMe and be mounted with data=ordered";
  return {};
}

Component examine_nvcomp(const ContextOptions& options) {
  try {
    return {.found = open_device({.device = options.device,
                                  .nvcomp_paths = options.nvcomp_paths,
                                  .encoder = Encoder::nvcomp})
                         .nvcomp_version};
  } catch (const Error&) {
    return {.problem = "not found, and not needed"};
  }
}

void advise(Diagnosis& diagnosis) {
  const auto add = [&advice = diagnosis.advice](const std::string& line) {
    if (!line.empty() && std::ranges::count(advice, line) == 0) advice.push_back(line);
  };
  if (!diagnosis.gpu.problem.empty()) {
    add("to read into a GPU, install the NVIDIA driver, check that `nvidia-smi` lists the GPU, and "
        "let this process see it (CUDA_VISIBLE_DEVICES, or a container's --gpus)");
    return;
  }
  if (diagnosis.obstacle.empty()) return;
  add(diagnosis.obstacle);
  add(diagnosis.by_cufile.problem);
  add(file_system_advice(diagnosis.mount));
  if (!diagnosis.by_cufile.problem.empty() && cufile::driver_is_open()) {
    add("cuFile's own account is in " + cufile::log_path());
  }
}

}  // namespace

Diagnosis diagnose(const std::string& path, const ContextOptions& options) {
  Diagnosis diagnosis{.path = real_path(path)};
  diagnosis.mount = mount_of(diagnosis.path);
  diagnosis.driver = examine_driver();
  diagnosis.nvidia_fs = examine_nvidia_fs();
  OpenGpu gpu;
  try {
    gpu = open_device({.device = options.device});
    if (!gpu.device) fail(ErrorCode::device, "the CPU was chosen as the device");
    diagnosis.gpu.found = formatted("{}, {} MiB", gpu.name, gpu.memory / kMiB);
    diagnosis.nvcomp = examine_nvcomp(options);
  } catch (const Error& error) {
    diagnosis.gpu.problem = error.what();
    diagnosis.nvcomp.problem = "not tried without a GPU";
  }
  diagnosis.cufile = examine_cufile();

  const Sample sample(diagnosis.path);
  diagnosis.obstacle =
      gpu.device ? obstacle_for(sample, *gpu.device) : "there is no GPU to read into";
  // The page cache comes last, so that the other two do not fill it or have to flush it.
  diagnosis.direct = run_trial(Io::direct, sample, gpu.device.get());
  diagnosis.by_cufile = run_trial(Io::cufile, sample, gpu.device.get());
  diagnosis.posix = run_trial(Io::posix, sample, gpu.device.get());
  if (gpu.device || options.device != kCpu) advise(diagnosis);
  return diagnosis;
}

}  // namespace zj
