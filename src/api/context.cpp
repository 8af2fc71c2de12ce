#include "api/context.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <thread>
#include <utility>

#include "host/host_backend.hpp"
#include "wave/wave_backend.hpp"
#ifdef ZARRJET_EMULATED_GPU
#include "support/emulated_gpu.hpp"
#endif

namespace zj {
namespace {

constexpr std::size_t kLeastMemory = 16 * kMiB;
constexpr std::size_t kMostThreads = 1024;

/// Guards every context's engine pointer. It is held across a fork, so a child never finds it
/// locked.
std::mutex& engines_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      ::pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

/// The cores that this process may use, by its affinity and its container's quota.
std::size_t usable_cores() {
  std::size_t cores = std::thread::hardware_concurrency();
  if (cpu_set_t set; ::sched_getaffinity(0, sizeof(set), &set) == 0) cores = CPU_COUNT(&set);
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream limit("/sys/fs/cgroup/cpu.max"); limit >> quota >> period && period > 0) {
    cores = std::min(cores, ceil_div(quota, period));
  }
  return std::clamp<std::size_t>(cores, 1, kMostThreads);
}

void check_budget(const char* name, std::size_t size) {
  if (size != 0 && size < kLeastMemory) {
    fail(ErrorCode::invalid_argument, "{} must be at least 16 MiB, not {} bytes", name, size);
  }
}

OpenGpu open_device(const ContextOptions& options) {
  if (options.device != kCpu) {
    return open_gpu(options.device, options.decoder != Decoder::host, options.nvcomp_paths);
  }
#ifdef ZARRJET_EMULATED_GPU
  if (emulation_requested()) return open_emulated_gpu();
#endif
  if (options.decoder == Decoder::nvcomp) {
    fail(ErrorCode::invalid_argument, "the nvcomp decoder needs a GPU, and the device is the CPU");
  }
  return {.name = "CPU"};
}

}  // namespace

Context::Context(ContextOptions options) : options_(std::move(options)) {
  check_budget("gpu_memory", options_.gpu_memory);
  check_budget("host_memory", options_.host_memory);
  if (options_.threads > kMostThreads) {
    fail(ErrorCode::invalid_argument, "threads must be at most {}", kMostThreads);
  }
  gpu_ = open_device(options_);
  if (options_.decoder == Decoder::nvcomp && !gpu_.nvcomp_problem.empty()) {
    throw Error(ErrorCode::device, gpu_.nvcomp_problem);
  }
  has_device_ = gpu_.device != nullptr;
  if (options_.gpu_cache > 0 && !has_device_) {
    fail(ErrorCode::invalid_argument, "gpu_cache needs a GPU; on the CPU, use host_cache");
  }
  if (options_.threads == 0) options_.threads = usable_cores();
  if (options_.host_memory == 0) options_.host_memory = kGiB;
  if (options_.gpu_memory == 0) {
    // From a cache the decoders set the pace, and theirs grows with the bytes that they have in
    // hand.
    options_.gpu_memory = std::min((options_.gpu_cache > 0 ? 8 : 4) * kGiB, gpu_.memory / 4);
  }
  engine_ = start_engine();
}

std::shared_ptr<Engine> Context::start_engine() {
  const std::size_t tables = options_.host_memory / 16;
  const std::size_t pinned = has_device_ ? options_.host_memory / 4 : 0;
  EngineOptions engine{
      .threads = options_.threads,
      // A second share like the tables' is left for what waves pin.
      .pageable_memory = options_.host_memory - pinned - (has_device_ ? 2 * tables : tables),
      .table_memory = tables,
      .host = [this](Intake&, Arena& pageable) { return make_host_backend(pageable, *stats_); },
      .cache_memory = options_.host_cache};
  if (has_device_) {
    // The backend owns the device, and is there whenever a read fills the cache.
    engine.allocate_cache = [device = gpu_.device.get()](std::size_t size) {
      return device->allocate_pinned(size);
    };
    engine.device = [&](Intake& intake, Arena& pageable) {
      return make_wave_backend(std::move(gpu_.device),
                               {.decoder = options_.decoder,
                                .threads = options_.threads,
                                .device_memory = options_.gpu_memory,
                                .pinned_memory = pinned,
                                .table_memory = tables,
                                .cache_memory = options_.gpu_cache},
                               intake, pageable, *stats_);
    };
  }
  owner_ = ::getpid();
  // A caller's thread may hold the engine for a moment after the context is gone.
  return {new Engine(engine, *stats_), [stats = stats_](const Engine* ended) { delete ended; }};
}

void Context::forget_parent() {
  if (owner_ == ::getpid()) return;
  closing_.reset();
  if (engine_) {
    [[maybe_unused]] const auto* never_destroyed = new std::shared_ptr(std::move(engine_));
  }
}

std::shared_ptr<Engine> Context::engine() {
  const std::scoped_lock lock(engines_mutex());
  if (closed_) fail(ErrorCode::invalid_argument, "the context is closed");
  forget_parent();
  if (!engine_ && has_device_) {
    fail(ErrorCode::device,
         "CUDA cannot be used in a forked child; start it with the 'spawn' method, or read with a "
         "context on the CPU");
  }
  if (!engine_) engine_ = start_engine();
  return engine_;
}

bool Context::places_on_device(const DataType& type, int device) const {
  if (device == kCpu) return has_device_ && options_.device == kCpu && type.numeric();  // emulated
  if (device != options_.device) {
    fail(ErrorCode::invalid_argument, "the destination is on GPU {}, but the context is on {}",
         device, options_.device == kCpu ? "the CPU" : "GPU " + std::to_string(options_.device));
  }
  if (!type.numeric()) {
    fail(ErrorCode::invalid_argument, "{} values can be read only into host memory", type.name);
  }
  return true;
}

void Context::flush() {
  std::unique_lock lock(engines_mutex());
  forget_parent();
  const auto engine = engine_ ? engine_ : closing_.lock();
  lock.unlock();
  if (engine) engine->flush();
}

void Context::close() {
  std::unique_lock lock(engines_mutex());
  forget_parent();
  closed_ = true;
  if (engine_) closing_ = engine_;
  const auto engine = closing_.lock();
  engine_.reset();
  lock.unlock();
  if (engine) engine->close();
}

}  // namespace zj
