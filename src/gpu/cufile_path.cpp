#include "gpu/cufile_path.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "gpu/cufile/route.hpp"
#include "gpu/options.hpp"

#include "runtime/tuning.hpp"

namespace zj {
namespace {

static_assert(kSector == cufile::kAlignment);

Descriptor open_for_cufile(const std::string& path, int access) {
  for (const int flags : {access | O_DIRECT, access}) {
    Descriptor opened(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC); }));
    if (opened) return opened;
    if (errno != EINVAL) break;
  }
  throw system_error("cannot open the file for cuFile", errno);
}

IoPath path_shown(const cufile::RouteWatch& watch) {
  const cufile::Route route = watch.route();
  if (route == cufile::Route::unknown) return IoPath::cufile_unknown;
  return route == cufile::Route::dma ? IoPath::dma : IoPath::compatibility;
}

}  // namespace

RegisteredFile::RegisteredFile(const std::string& path, int access)
    : descriptor_(open_for_cufile(path, access)), registration_(descriptor_.get()) {}

CufilePath::CufilePath(Device& device, Io io, std::size_t memory, Stats& stats,
                       std::function<void()> released)
    : device_(device),
      required_(io == Io::cufile),
      stats_(stats),
      staging_(memory, {.allocate = [this](std::size_t size) { return allocate(size); }},
               stats.gpu_memory, std::move(released), kSector) {}

std::size_t CufilePath::portion() const {
  return std::min(Tuning::kCufilePortion, staging_.budget() / 4 / kSector * kSector);
}

std::optional<bool> CufilePath::verdict(dev_t file_system) const {
  if (required_) return true;
  const std::scoped_lock lock(verdicts_mutex_);
  const auto found = verdicts_.find(file_system);
  return found != verdicts_.end() ? std::optional(found->second) : std::nullopt;
}

bool CufilePath::try_out(dev_t file_system, int descriptor) {
  if (const auto known = verdict(file_system)) return *known;
  const bool dma = cufile::dma_obstacle(descriptor, device_.ordinal()).empty();
  const std::scoped_lock lock(verdicts_mutex_);
  return verdicts_.try_emplace(file_system, dma).first->second;
}

void CufilePath::give_up(dev_t file_system) {
  const std::scoped_lock lock(verdicts_mutex_);
  verdicts_[file_system] = false;
}

Allocation CufilePath::allocate(std::size_t size) {
  auto memory = std::make_shared<Allocation>(device_.allocate(size));
  const std::scoped_lock lock(segments_mutex_);
  segments_[memory->get()].size = size;
  return {memory->get(), [this, memory](std::uint8_t* base) {
            const std::scoped_lock ending(segments_mutex_);
            segments_.erase(base);
            *memory = nullptr;
          }};
}

cufile::Window CufilePath::window(const std::uint8_t* data, std::size_t size) {
  const std::scoped_lock lock(segments_mutex_);
  auto& [base, segment] = *std::prev(segments_.upper_bound(data));
  if (!std::exchange(segment.tried, true)) {
    try {
      segment.registration = std::make_unique<cufile::BufferRegistration>(base, segment.size);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Without BAR1 space cuFile stages in GPU buffers of its own, by the same route.
    }
  }
  return {.base = base, .offset = static_cast<std::size_t>(data - base), .size = size};
}

void CufilePath::read(const RegisteredFile& file, const RangeRead& read) {
  const ByteRange wide = widened(read.range);
  const auto into = window(read.into - (read.range.offset - wide.offset), wide.size);
  const cufile::RouteWatch watch(cufile::Direction::read);
  if (wide.offset + file.registration().read(into, wide.offset) < read.range.end()) fail_shrunk();
  stats_.count_read(path_shown(watch), read.range.size);
}

void CufilePath::write(const RegisteredFile& file, std::uint64_t offset, ConstBytes bytes) {
  // cuFile takes an unaligned write through the host, so the two ends go on their own.
  const ByteRange body = narrowed({.offset = offset, .size = bytes.size()});
  for (const std::uint64_t end : {body.offset, body.end(), offset + bytes.size()}) {
    const std::uint64_t size = end - offset;
    if (size == 0) continue;
    const auto from = window(bytes.data(), size);
    const cufile::RouteWatch watch(cufile::Direction::write);
    file.registration().write(from, offset);
    stats_.count_write(path_shown(watch), size);
    bytes = bytes.subspan(size);
    offset = end;
  }
}

std::unique_ptr<CufilePath> make_cufile_path(Device& device, Io io, std::size_t memory,
                                             Stats& stats, std::function<void()> released) {
  if (memory == 0) return nullptr;
  return std::make_unique<CufilePath>(device, io, memory, stats, std::move(released));
}

}  // namespace zj
