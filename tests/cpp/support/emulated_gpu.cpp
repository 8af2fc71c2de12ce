#include "support/emulated_gpu.hpp"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zstd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/system.hpp"
#include "gpu/kernels/decode/on_host.hpp"
#include "gpu/kernels/encode/on_host.hpp"
#include "gpu/kernels/filter/place_filtered.hpp"

namespace zj {
namespace {

/// Does its work only when something waits for it, so that a missing wait gives wrong values.
class LazyFence final : public Fence {
 public:
  explicit LazyFence(std::function<void()> work) : work_(std::move(work)) {}
  void wait() override { pass(); }
  void pass() const { std::call_once(once_, work_); }

 private:
  std::function<void()> work_;
  mutable std::once_flag once_;
};

/// As nvCOMP does, it decodes one frame and leaves its checksum alone.
std::optional<std::size_t> decode_zstd(ConstBytes input, Bytes output) {
  std::vector<std::uint8_t> frame(input.begin(), input.end());
  if ((frame.at(4) & 0x04U) != 0) {
    frame[4] ^= 0x04U;
    frame.resize(frame.size() - 4);
  }
  const auto size = ZSTD_decompress(output.data(), output.size(), frame.data(),
                                    ZSTD_findFrameCompressedSize(frame.data(), frame.size()));
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(size);
}

std::optional<std::size_t> decode_stream(DeviceCodec codec, ConstBytes input, Bytes output) {
  const auto* from = reinterpret_cast<const char*>(input.data());
  auto* to = reinterpret_cast<char*>(output.data());
  std::size_t size = output.size();
  bool decoded = false;
  if (codec == DeviceCodec::zstd) return decode_zstd(input, output);
  if (codec == DeviceCodec::lz4) {
    const int result =
        LZ4_decompress_safe(from, to, static_cast<int>(input.size()), static_cast<int>(size));
    decoded = result >= 0;
    size = result;
  } else if (codec == DeviceCodec::snappy) {
    decoded = snappy_uncompress(from, input.size(), to, &size) == SNAPPY_OK;
  } else if (reinterpret_cast<std::uintptr_t>(from) % 4 == 0) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    decoded = libdeflate_deflate_decompress(state.get(), from, input.size(), to, size, &size) ==
              LIBDEFLATE_SUCCESS;
  }
  return decoded ? std::optional(size) : std::nullopt;
}

std::size_t room_for(StreamLoad load) {
  return std::max<std::size_t>(ZSTD_compressBound(load.largest), LZ4_COMPRESSBOUND(load.largest));
}

std::size_t encode_stream(DeviceCodec codec, ConstBytes input, Bytes output) {
  if (codec == DeviceCodec::zstd) {
    return ZSTD_compress(output.data(), output.size(), input.data(), input.size(), 1);
  }
  return LZ4_compress_default(reinterpret_cast<const char*>(input.data()),
                              reinterpret_cast<char*>(output.data()),
                              static_cast<int>(input.size()), static_cast<int>(output.size()));
}

bool is_native(DeviceCodec codec, bool like_nvcomp) {
  return !like_nvcomp || codec == DeviceCodec::blosclz;
}

std::atomic<std::uint64_t> placements = 0;

class EmulatedQueue final : public DeviceQueue {
 public:
  explicit EmulatedQueue(NvcompUse use) : use_(use) {}

  void follow(const Fence& fence) override { dynamic_cast<const LazyFence&>(fence).pass(); }

  void copy(std::uint8_t* to, const std::uint8_t* from, std::size_t size) override {
    std::memcpy(to, from, size);
  }

  void decode(const DecodeLoad& load, const StreamTable& streams, Bytes scratch) override {
    std::memset(scratch.data(), 0xEE, scratch.size());
    if (is_native(load.codec, use_.decodes)) {
      decode::decode_on_host(load, streams, scratch);
      return;
    }
    for (std::size_t i = 0; i < load.all.count; ++i) {
      const ConstBytes input(streams.inputs[i], streams.input_sizes[i]);
      const Bytes output(streams.outputs[i], streams.capacities[i]);
      const auto size = decode_stream(load.codec, input, output);
      streams.decoded_sizes[i] = size.value_or(0);
      streams.statuses[i] = size ? 0 : 1;
    }
  }

  void check(const StreamTable& streams, std::span<Check> checks) override {
    decode::check_on_host(streams, checks);
  }

  void join(const StreamTable& streams, std::span<const Join> joins) override {
    for (const Join& join : joins) join_stream(streams, join, 0, 1);
  }

  void place(std::span<const Tile> tiles, TileNeeds needs) override {
    std::vector<std::uint64_t> window(needs.window ? kWindowBytes / 8 : 0);
    for (const Tile& tile : tiles) {
      placements += tile.count;
      Target target = *tile.target.get();
      if (!needs.steps) target.step_count = 0;
      for (std::uint32_t i = 0; i < kTileThreads; ++i) stage_tile(tile, window.data(), i);
      for (std::uint32_t i = 0; i < kTileThreads; ++i) {
        const auto place = needs.filters ? place_filtered_tile : place_tile;
        place(tile, target, target.dims.get(), window.data(), i);
      }
    }
  }

  void place_sparse(std::span<const SparseRow> rows) override {
    sparse::Claims claims;
    for (const SparseRow& row : rows) {
      std::memset(claims, 0xA5, sizeof claims);
      place_sparse_row<kSparseThreads>(row, claims, [](auto work) {
        for (std::uint32_t i = kSparseThreads; i-- > 0;) work(i);
      });
    }
  }

  void scan(std::span<const ScanSegment> segments) override {
    scan::Memory memory;
    for (const bool totalling : {true, false}) {
      for (const ScanSegment& segment : segments) {
        std::memset(&memory, 0xA5, sizeof memory);
        scan_segment(segment, totalling, memory, [](auto work) {
          for (std::uint32_t i = 0; i < kScanThreads; ++i) work(i);
        });
      }
    }
  }

  void run(Rows rows, Bases bases) override {
    std::visit(
        [bases](auto table) {
          for (const auto& row : table) {
            for (std::uint32_t i = 0; i < kRowThreads; ++i) run_row(row, bases, i);
          }
        },
        rows);
  }

  void encode(const encode::Options& options, const EncodeTable& streams, StreamLoad load,
              Bytes scratch) override {
    std::memset(scratch.data(), 0xEE, scratch.size());
    if (!use_.encodes) {
      encode::encode_on_host(options, load, streams, scratch);
      return;
    }
    for (std::size_t i = 0; i < load.count; ++i) {
      const ConstBytes input(streams.inputs[i], streams.input_sizes[i]);
      streams.output_sizes[i] =
          encode_stream(options.codec, input, {streams.outputs[i], room_for(load)});
      const bool aligned =
          (address_of(input.data()).value | address_of(streams.outputs[i]).value) % 4 == 0;
      streams.statuses[i] = aligned ? 0 : 1;
    }
  }

  void digest(const EncodeTable& streams, std::span<Check> checks,
              std::uint32_t* digests) override {
    decode::digest_on_host(streams, checks, digests);
  }

  std::shared_ptr<Fence> download(std::uint8_t* to, const std::uint8_t* from,
                                  std::size_t size) override {
    std::memset(to, 0xEE, size);
    return std::make_shared<LazyFence>([=] { std::memcpy(to, from, size); });
  }

  std::shared_ptr<Fence> mark() override {
    return std::make_shared<LazyFence>([] {});
  }

  void bring(std::uint8_t* to, const std::uint8_t* from, std::size_t size) override {
    std::memcpy(to, from, size);
  }

  /// Alternates, so that callers' threads both finish waves and hand them over.
  bool poll() noexcept override { return prompt_ = !prompt_; }
  void wait() override {}

 private:
  NvcompUse use_;
  bool prompt_ = false;
};

/// A copy stands for pinned pages. The kernel makes it, and so fails where the host would fault.
class EmulatedPinner final : public Pinner {
 public:
  Allocation pin(Bytes pages) override {
    Allocation copy = allocate_pages(pages.size());
    const iovec to{.iov_base = copy.get(), .iov_len = pages.size()};
    const iovec from{.iov_base = pages.data(), .iov_len = pages.size()};
    const auto copied = ::process_vm_readv(::getpid(), &to, 1, &from, 1, 0);
    return std::cmp_equal(copied, pages.size()) ? std::move(copy) : nullptr;
  }
};

class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(NvcompUse use) : use_(use) {}

  [[nodiscard]] int ordinal() const override { return 0; }
  [[nodiscard]] DeviceSpeed speed() const override { return {}; }
  Allocation allocate(std::size_t size) override {
    if (size > kLargestAllocation) throw out_of_gpu_memory(0, size);
    return allocate_pages(size);
  }
  Allocation allocate_pinned(std::size_t size) override {
    if (size > kLargestAllocation) throw out_of_pinned_memory(size);
    return allocate_pages(size);
  }
  std::unique_ptr<DeviceQueue> make_queue() override {
    return std::make_unique<EmulatedQueue>(use_);
  }

  std::shared_ptr<Pinner> make_pinner() override { return std::make_shared<EmulatedPinner>(); }

  void check_reachable(const void* /*memory*/) const override {}

  std::shared_ptr<Fence> mark(const void* /*destination*/, void* /*stream*/) override {
    return std::make_shared<LazyFence>([] {});
  }

  std::shared_ptr<Fence> upload(std::uint8_t* to, const std::uint8_t* from,
                                std::size_t size) override {
    return std::make_shared<LazyFence>([=] { std::memcpy(to, from, size); });
  }

  std::shared_ptr<Fence> relay(std::uint8_t* to, const std::uint8_t* from,
                               std::size_t size) override {
    return upload(to, from, size);
  }

  std::shared_ptr<Fence> probe(std::span<const Probe> probes) override {
    return std::make_shared<LazyFence>([probes] { std::ranges::for_each(probes, run_probe); });
  }

  [[nodiscard]] std::size_t input_alignment(DeviceCodec codec) const override {
    return use_.decodes && codec == DeviceCodec::deflate ? 4 : 1;
  }

  [[nodiscard]] std::size_t scratch_size(const DecodeLoad& load) const override {
    if (is_native(load.codec, use_.decodes)) return decode::scratch_size(load);
    return load.codec == DeviceCodec::zstd ? (3 * load.all.total) + (7000 * load.all.count) : 0;
  }

  [[nodiscard]] EncodeNeeds encode_needs(const encode::Options& options,
                                         StreamLoad load) const override {
    if (!use_.encodes) return {.scratch_size = encode::scratch_size(options, load)};
    return {.output_size = room_for(load), .scratch_size = load.total / 4};
  }

 private:
  static constexpr std::size_t kLargestAllocation = 1024 * kGiB;

  NvcompUse use_;
};

}  // namespace

std::uint64_t emulated_placements() { return placements; }

bool emulation_requested() { return environment("ZARRJET_EMULATE_GPU") == "1"; }

OpenGpu open_emulated_gpu(NvcompUse use) {
  return {.device = std::make_unique<EmulatedDevice>(use), .name = "emulated", .memory = 4 * kGiB};
}

}  // namespace zj
