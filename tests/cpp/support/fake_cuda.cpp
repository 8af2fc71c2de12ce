// An NVIDIA driver with one GPU. As with a real one, the host faults on the GPU's addresses,
// streams run on their own, and calls fail without a context or in a forked child.
#include "fake_cuda.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr int kNotInitialized = 3;
constexpr int kInvalidContext = 201;
constexpr int kNotReady = 600;
constexpr int kCaptureUnsupported = 900;
constexpr int kCaptureInvalidated = 901;
constexpr int kRelaxed = 2;

class Stream {
 public:
  Stream() {
    std::thread([this] { run(); }).detach();
  }

  void push(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(work));
    wake_.notify_one();
  }

 private:
  [[noreturn]] void run() {
    while (true) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return !queue_.empty(); });
      const auto work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      work();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;
};

using Flag = std::shared_ptr<std::atomic<bool>>;

struct Event {
  Flag reached = std::make_shared<std::atomic<bool>>(true);
};

struct Gpu {
  std::mutex mutex;
  /// Sizes by address. The bytes are in the second half of each mapping.
  std::map<char*, std::size_t, std::greater<>> allocations;
  std::vector<void*> kept;
  /// Pinned words are given out again, with whatever they hold.
  std::vector<void*> free_words;
  std::atomic<pid_t> process;
  /// The stream that is capturing a graph, in the global mode, and whether a call has spoilt that.
  std::atomic<void*> capturing;
  std::atomic<bool> invalidated;
};

Gpu& gpu() {
  static auto* const kept = new Gpu;
  return *kept;
}

thread_local int contexts = 0;
thread_local int capture_mode = 0;

int started() { return gpu().process == ::getpid() ? 0 : kNotInitialized; }

int usable(const char* name) {
  if (const int status = started()) return status;
  return contexts > 0 ? fake::failure(name) : kInvalidContext;
}

/// For the calls that a capture forbids to every thread that has not relaxed its mode.
int beside_capture() {
  if (gpu().capturing == nullptr || capture_mode == kRelaxed) return 0;
  gpu().invalidated = true;
  return kCaptureUnsupported;
}

template <class T>
T* keep(T* object) {
  const std::scoped_lock lock(gpu().mutex);
  gpu().kept.push_back(object);
  return object;
}

Flag mark(void* stream) {
  auto flag = std::make_shared<std::atomic<bool>>(false);
  fake::enqueue(stream, [flag] {
    *flag = true;
    flag->notify_all();
  });
  return flag;
}

}  // namespace

void fake::enqueue(void* stream, std::function<void()> work) {
  static auto* const default_stream = new Stream;
  const bool special = reinterpret_cast<std::uintptr_t>(stream) <= 2;
  (special ? default_stream : static_cast<Stream*>(stream))->push(std::move(work));
}

void* fake::backing(const void* address) {
  char* byte = static_cast<char*>(const_cast<void*>(address));
  const std::scoped_lock lock(gpu().mutex);
  const auto found = gpu().allocations.lower_bound(byte);
  const bool inside = found != gpu().allocations.end() && byte < found->first + found->second;
  return inside ? byte + found->second : byte;
}

bool fake::on_gpu(const void* address) { return backing(address) != address; }

bool fake::has_context() { return contexts > 0; }

int fake::failure(const char* name) {
  const char* value = ::secure_getenv("FAKE_CUFILE_FAIL");
  const std::size_t length = std::strlen(name);
  if (value == nullptr || !std::string_view(value).starts_with(name) || value[length] != ':') {
    return 0;
  }
  return static_cast<int>(std::strtol(value + length + 1, nullptr, 10));
}

// NOLINTBEGIN(readability-identifier-naming): these are NVIDIA's names

FAKE_API int cuInit(unsigned) {
  pid_t none = 0;
  gpu().process.compare_exchange_strong(none, ::getpid());
  return started() != 0 ? started() : fake::failure("cuInit");
}

FAKE_API int cuGetErrorName(int, const char** name) {
  *name = "CUDA_ERROR_FAKE";
  return 0;
}

FAKE_API int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal == 0 ? started() : 101;
}

FAKE_API int cuDevicePrimaryCtxRetain(void** context, int) {
  *context = &gpu();
  return started();
}

FAKE_API int cuCtxGetCurrent(void** context) {
  *context = contexts > 0 ? &gpu() : nullptr;
  return started();
}

FAKE_API int cuCtxGetId(void*, unsigned long long* id) {
  *id = 1;
  return started();
}

FAKE_API int cuCtxPushCurrent_v2(void*) {
  if (started() == 0) ++contexts;
  return started();
}

FAKE_API int cuCtxPopCurrent_v2(void**) {
  --contexts;
  return 0;
}

FAKE_API int cuPointerGetAttributes(unsigned count, const int* names, void** values,
                                    const void* address) {
  if (const int status = started()) return status;
  for (unsigned i = 0; i < count; ++i) {
    if (names[i] == 1) {
      *static_cast<void**>(values[i]) = nullptr;  // as for memory from a pool
    } else {
      *static_cast<int*>(values[i]) = names[i] == 2 && fake::on_gpu(address) ? 2 : 0;
    }
  }
  return 0;
}

FAKE_API int cuMemAlloc_v2(void** memory, std::size_t size) {
  if (const int status = beside_capture()) return status;
  if (const int status = usable("cuMemAlloc")) return status;
  size = (size / 4096 + 1) * 4096;
  auto* start =
      static_cast<char*>(::mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::mprotect(start + size, size, PROT_READ | PROT_WRITE);
  const std::scoped_lock lock(gpu().mutex);
  gpu().allocations[start] = size;
  *memory = start;
  return 0;
}

FAKE_API int cuMemFree_v2(void* memory) {
  if (const int status = beside_capture()) return status;
  const std::scoped_lock lock(gpu().mutex);
  return ::munmap(memory, 2 * gpu().allocations.extract(static_cast<char*>(memory)).mapped());
}

FAKE_API int cuMemAllocHost_v2(void** memory, std::size_t size) {
  if (const int status = beside_capture()) return status;
  if (const int status = usable("cuMemAllocHost")) return status;
  const std::scoped_lock lock(gpu().mutex);
  if (size > sizeof(unsigned) || gpu().free_words.empty()) {
    *memory = gpu().kept.emplace_back(new char[size]{});
  } else {
    *memory = gpu().free_words.back();
    gpu().free_words.pop_back();
  }
  return 0;
}

FAKE_API int cuMemFreeHost(void* memory) {
  if (const int status = beside_capture()) return status;
  const std::scoped_lock lock(gpu().mutex);
  gpu().free_words.push_back(memory);
  return 0;
}

FAKE_API int cuMemcpyAsync(void* to, const void* from, std::size_t size, void* stream) {
  if (const int status = usable("cuMemcpyAsync")) return status;
  fake::enqueue(stream, [=] { std::memcpy(fake::backing(to), fake::backing(from), size); });
  return 0;
}

FAKE_API int cuStreamCreate(void** stream, unsigned) {
  *stream = keep(new Stream);
  return usable("cuStreamCreate");
}

FAKE_API int cuStreamGetCtx(void* stream, void** context) {
  *context = &gpu();
  return reinterpret_cast<std::uintptr_t>(stream) <= 2 ? usable("cuStreamGetCtx") : started();
}

FAKE_API int cuStreamSynchronize(void* stream) {
  if (const int status = beside_capture()) return status;
  if (const int status = usable("cuStreamSynchronize")) return status;
  mark(stream)->wait(false);
  return 0;
}

FAKE_API int cuLaunchHostFunc(void* stream, void (*function)(void*), void* data) {
  if (const int status = usable("cuLaunchHostFunc")) return status;
  fake::enqueue(stream, [=] { function(data); });
  return 0;
}

FAKE_API int cuEventCreate(Event** event, unsigned) {
  if (const int status = usable("cuEventCreate")) return status;
  *event = new Event;
  return 0;
}

FAKE_API int cuEventDestroy_v2(Event* event) {
  delete event;
  return 0;
}

FAKE_API int cuEventRecord(Event* event, void* stream) {
  if (const int status = usable("cuEventRecord")) return status;
  event->reached = mark(stream);
  return 0;
}

FAKE_API int cuStreamWaitEvent(void* stream, Event* event, unsigned) {
  if (const int status = usable("cuStreamWaitEvent")) return status;
  fake::enqueue(stream, [reached = event->reached] { reached->wait(false); });
  return 0;
}

FAKE_API int cuEventQuery(Event* event) {
  if (const int status = beside_capture()) return status;
  return *event->reached ? 0 : kNotReady;
}

FAKE_API int cuEventSynchronize(Event* event) {
  if (const int status = beside_capture()) return status;
  event->reached->wait(false);
  return 0;
}

FAKE_API int cuThreadExchangeStreamCaptureMode(int* mode) {
  if (started() == 0) std::swap(*mode, capture_mode);
  return started();
}

FAKE_API int cuStreamBeginCapture_v2(void* stream, int) {
  gpu().capturing = stream;
  return usable("cuStreamBeginCapture");
}

FAKE_API int cuStreamIsCapturing(void* stream, int* status) {
  *status = stream != nullptr && stream == gpu().capturing ? 1 : 0;
  return started();
}

FAKE_API int cuStreamEndCapture(void*, void**) {
  gpu().capturing = nullptr;
  return gpu().invalidated.exchange(false) ? kCaptureInvalidated : 0;
}

// NOLINTEND(readability-identifier-naming)
