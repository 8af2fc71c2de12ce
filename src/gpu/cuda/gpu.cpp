#include "gpu/cuda/gpu.hpp"

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "gpu/cuda/decoders.hpp"
#include "gpu/cuda/encoders.hpp"
#include "gpu/cuda/kernels.hpp"
#include "gpu/cuda/nvcomp.hpp"
#include "gpu/cuda/pinner.hpp"
#include "gpu/cuda/runtime.hpp"
#include "gpu/cufile/cuda_driver.hpp"

namespace zj {
namespace cuda {
namespace {

/// Copies on one stream leave the bus idle between them.
constexpr std::size_t kUploadStreams = 8;
constexpr std::chrono::microseconds kPollTime(200);
constexpr std::chrono::microseconds kSleepTime(150);

class EventPool {
 public:
  Event take() {
    {
      const std::scoped_lock lock(mutex_);
      if (!idle_.empty()) {
        Event event = std::move(idle_.back());
        idle_.pop_back();
        return event;
      }
    }
    return make_event();
  }

  void give_back(Event event) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(event));
  }

 private:
  std::mutex mutex_;
  std::vector<Event> idle_;
};

class EventFence final : public Fence {
 public:
  /// The GPU must be current.
  EventFence(const Gpu& gpu, EventPool& pool, cudaStream_t stream)
      : gpu_(gpu), pool_(pool), event_(pool.take()) {
    check(cudaEventRecord(event_.get(), stream), "record an event on the stream");
  }
  ~EventFence() override { pool_.give_back(std::move(event_)); }

  void wait() override {
    const Gpu::Scope scope(gpu_);
    check(cudaEventSynchronize(event_.get()), "copy across the bus");
    passed_ = true;
  }

  void sleep() override {
    const Gpu::Scope scope(gpu_);
    while (cudaEventQuery(event_.get()) == cudaErrorNotReady) {
      std::this_thread::sleep_for(kSleepTime);
    }
    wait();
  }

  void hold_back(cudaStream_t stream) const {
    if (passed_) return;
    const Gpu::Scope scope(gpu_);
    check(cudaStreamWaitEvent(stream, event_.get()), "order two streams");
  }

 private:
  const Gpu& gpu_;
  EventPool& pool_;
  Event event_;
  std::atomic<bool> passed_ = false;
};

struct Codecs {
  /// Null unless it is used.
  std::unique_ptr<const Nvcomp> nvcomp;
  NvcompUse use;

  [[nodiscard]] bool is_native(DeviceCodec codec) const {
    return !use.decodes || !Nvcomp::decodes(codec);
  }
};

class StreamQueue final : public DeviceQueue {
 public:
  /// The GPU must be current.
  StreamQueue(const Gpu& gpu, const Codecs& codecs, EventPool& events)
      : gpu_(gpu),
        codecs_(codecs),
        events_(events),
        stream_(make_stream()),
        end_(make_event(cudaEventBlockingSync)) {}

  void follow(const Fence& fence) override {
    dynamic_cast<const EventFence&>(fence).hold_back(stream_.get());
  }

  // By a kernel, because a copy engine's queue is full of uploads.
  void copy(std::uint8_t* to, const std::uint8_t* from, std::size_t size) override {
    queue(size, "copy tables", [&] { return launch_copy(to, from, size, stream_.get()); });
  }

  void decode(const DecodeLoad& load, const StreamTable& streams, Bytes scratch) override {
    const Gpu::Scope scope(gpu_);
    if (codecs_.is_native(load.codec)) {
      cuda::check(launch_decode(load, streams, scratch, stream_.get()), "start decoding");
    } else {
      codecs_.nvcomp->decode(load.codec, streams, load.all.count, scratch, stream_.get());
    }
  }

  void check(const StreamTable& streams, std::span<Check> checks) override {
    queue(checks.size(), "start verifying checksums",
          [&] { return launch_check(streams, checks.data(), checks.size(), stream_.get()); });
  }

  void join(const StreamTable& streams, std::span<const Join> joins) override {
    queue(joins.size(), "start joining frames",
          [&] { return launch_join(streams, joins.data(), joins.size(), stream_.get()); });
  }

  void place(std::span<const Tile> tiles, TileNeeds needs) override {
    queue(tiles.size(), "start placing",
          [&] { return launch_place(tiles.data(), tiles.size(), needs, stream_.get()); });
  }

  void place_sparse(std::span<const SparseRow> rows) override {
    queue(rows.size(), "start placing sparse rows",
          [&] { return launch_sparse(rows.data(), rows.size(), stream_.get()); });
  }

  void scan(std::span<const ScanSegment> segments) override {
    queue(segments.size(), "start a scan",
          [&] { return launch_scan(segments.data(), segments.size(), stream_.get()); });
  }

  void run(Rows rows, Bases bases) override {
    std::visit(
        [&](auto table) {
          queue(table.size(), "start a step of a write",
                [&] { return launch_rows(table.data(), table.size(), bases, stream_.get()); });
        },
        rows);
  }

  void encode(const encode::Options& options, const EncodeTable& streams, StreamLoad load,
              Bytes scratch) override {
    const Gpu::Scope scope(gpu_);
    if (codecs_.use.encodes) {
      codecs_.nvcomp->encode(options.codec, streams, load, scratch, stream_.get());
    } else {
      cuda::check(launch_encode(options, load, streams, scratch, stream_.get()), "start encoding");
    }
  }

  void digest(const EncodeTable& streams, std::span<Check> checks,
              std::uint32_t* digests) override {
    queue(checks.size(), "start computing checksums", [&] {
      return launch_digest(streams, checks.data(), checks.size(), digests, stream_.get());
    });
  }

  std::shared_ptr<Fence> download(std::uint8_t* to, const std::uint8_t* from,
                                  std::size_t size) override {
    const Gpu::Scope scope(gpu_);
    cuda::check(cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, stream_.get()),
                "copy from the GPU");
    return mark();
  }

  std::shared_ptr<Fence> mark() override {
    const Gpu::Scope scope(gpu_);
    return std::make_shared<EventFence>(gpu_, events_, stream_.get());
  }

  void bring(std::uint8_t* to, const std::uint8_t* from, std::size_t size) override {
    queue(size, "copy to cuFile's staging memory",
          [&] { return cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream_.get()); });
  }

  bool poll() noexcept override {
    const Gpu::Scope scope(gpu_);
    const auto deadline = std::chrono::steady_clock::now() + kPollTime;
    while (std::chrono::steady_clock::now() < deadline) {
      if (cudaStreamQuery(stream_.get()) == cudaSuccess) return true;
    }
    return false;
  }

  void wait() override {
    const Gpu::Scope scope(gpu_);
    cuda::check(cudaEventRecord(end_.get(), stream_.get()), "finish work on the GPU");
    cuda::check(cudaEventSynchronize(end_.get()), "finish work on the GPU");
  }

 private:
  template <class Call>
  void queue(std::size_t size, std::string_view action, Call call) {
    if (size == 0) return;
    const Gpu::Scope scope(gpu_);
    cuda::check(call(), action);
  }

  const Gpu& gpu_;
  const Codecs& codecs_;
  EventPool& events_;
  Stream stream_;
  Event end_;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const Gpu& gpu, Codecs codecs) : gpu_(gpu), codecs_(std::move(codecs)) {
    const Gpu::Scope scope(gpu_);
    check(load_kernels(), "load zarrjet's kernels on this GPU");
    check(load_decoders(), "load zarrjet's decoders on this GPU");
    check(load_encoders(), "load zarrjet's encoders on this GPU");
    check(cudaDeviceGetAttribute(&speed_.multiprocessors, cudaDevAttrMultiProcessorCount,
                                 gpu_.ordinal()),
          "inspect the GPU");
    check(cudaDeviceGetAttribute(&speed_.clock_khz, cudaDevAttrClockRate, gpu_.ordinal()),
          "inspect the GPU");
    while (uploads_.size() < kUploadStreams) uploads_.push_back(make_stream());
  }

  [[nodiscard]] int ordinal() const override { return gpu_.ordinal(); }
  [[nodiscard]] DeviceSpeed speed() const override { return speed_; }
  Allocation allocate(std::size_t size) override { return gpu_.allocate(size); }
  Allocation allocate_pinned(std::size_t size) override { return gpu_.allocate_pinned(size); }

  std::unique_ptr<DeviceQueue> make_queue() override {
    const Gpu::Scope scope(gpu_);
    return std::make_unique<StreamQueue>(gpu_, codecs_, events_);
  }

  std::shared_ptr<Pinner> make_pinner() override { return cuda::make_pinner(gpu_.ordinal()); }

  void check_reachable(const void* address) const override {
    const Gpu::Scope scope(gpu_);
    cudaPointerAttributes memory{};
    check(cudaPointerGetAttributes(&memory, address), "inspect the memory given");
    if (memory.type == cudaMemoryTypeUnregistered ||
        (memory.type == cudaMemoryTypeDevice && memory.device != gpu_.ordinal())) {
      fail(ErrorCode::invalid_argument, "the address given is not in the memory of GPU {}",
           gpu_.ordinal());
    }
  }

  std::shared_ptr<Fence> mark(const void* address, void* stream) override {
    const Gpu::Scope scope(gpu_);
    check_reachable(address);
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t status = cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &capture);
    if (status == cudaErrorStreamCaptureImplicit || capture != cudaStreamCaptureStatusNone) {
      cudaGetLastError();  // as in `check`
      cufile::fail_capturing();
    }
    check(status, "inspect the stream");
    return std::make_shared<EventFence>(gpu_, events_, static_cast<cudaStream_t>(stream));
  }

  std::shared_ptr<Fence> upload(std::uint8_t* to, const std::uint8_t* from,
                                std::size_t size) override {
    return start("copy to the GPU", [&](cudaStream_t stream) {
      return cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, stream);
    });
  }

  std::shared_ptr<Fence> relay(std::uint8_t* to, const std::uint8_t* from,
                               std::size_t size) override {
    return start("copy from cuFile's staging memory", [&](cudaStream_t stream) {
      return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream);
    });
  }

  std::shared_ptr<Fence> probe(std::span<const Probe> probes) override {
    return start("start finding streams", [&](cudaStream_t stream) {
      return launch_probe(probes.data(), probes.size(), stream);
    });
  }

  [[nodiscard]] std::size_t input_alignment(DeviceCodec codec) const override {
    return codecs_.is_native(codec) ? 1 : codecs_.nvcomp->input_alignment(codec);
  }

  [[nodiscard]] std::size_t scratch_size(const DecodeLoad& load) const override {
    if (codecs_.is_native(load.codec)) return decode::scratch_size(load);
    const Gpu::Scope scope(gpu_);
    return codecs_.nvcomp->scratch_size(load.codec, load.all, uploads_.front().get());
  }

  [[nodiscard]] EncodeNeeds encode_needs(const encode::Options& options,
                                         StreamLoad load) const override {
    if (!codecs_.use.encodes) return {.scratch_size = encode::scratch_size(options, load)};
    const Gpu::Scope scope(gpu_);
    return codecs_.nvcomp->encode_needs(options.codec, load, uploads_.front().get());
  }

 private:
  /// Queues `call` on the next of the upload streams.
  template <class Call>
  std::shared_ptr<Fence> start(std::string_view action, Call call) {
    const Gpu::Scope scope(gpu_);
    cudaStream_t stream = uploads_[next_upload_++ % uploads_.size()].get();
    check(call(stream), action);
    return std::make_shared<EventFence>(gpu_, events_, stream);
  }

  Gpu gpu_;
  DeviceSpeed speed_;
  Codecs codecs_;
  EventPool events_;
  std::vector<Stream> uploads_;
  std::atomic<std::size_t> next_upload_ = 0;
};

}  // namespace
}  // namespace cuda

int driver_cuda_version() {
  int version = 0;
  cuda::check(cudaDriverGetVersion(&version), "ask the driver for its version");
  if (version == 0) fail(ErrorCode::device, "no NVIDIA driver is installed");
  return version;
}

int current_gpu() {
  cuda::device_count();
  int ordinal = 0;
  cuda::check(cudaGetDevice(&ordinal), "find the current GPU");
  return ordinal;
}

OpenGpu open_gpu(int ordinal, NvcompUse use, const std::string& nvcomp_paths) {
  const cuda::Gpu gpu(ordinal);
  const cuda::Gpu::Scope scope(gpu);
  cudaDeviceProp properties{};
  cuda::check(cudaGetDeviceProperties(&properties, ordinal), "inspect the GPU");
  OpenGpu opened{.name = properties.name, .memory = properties.totalGlobalMem};
  std::unique_ptr<const cuda::Nvcomp> nvcomp;
  if (use.decodes || use.encodes) {
    nvcomp = std::make_unique<const cuda::Nvcomp>(nvcomp_paths);
    opened.nvcomp_version = nvcomp->version();
  }
  opened.device = std::make_unique<cuda::CudaDevice>(
      gpu, cuda::Codecs{.nvcomp = std::move(nvcomp), .use = use});
  return opened;
}

Allocation allocate_on_gpu(int ordinal, std::size_t size) {
  return cuda::Gpu(ordinal).allocate(size);
}

void copy_from_gpu(int ordinal, ConstBytes from, void* to) {
  const cuda::Gpu::Scope scope{cuda::Gpu(ordinal)};
  // It follows the legacy default stream, which itself cannot be used during some captures.
  const cuda::Stream stream = cuda::make_stream(cudaStreamDefault);
  cuda::check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyDeviceToHost, stream.get()),
              "copy from the GPU");
  cuda::check(cudaStreamSynchronize(stream.get()), "copy from the GPU");
}

}  // namespace zj
