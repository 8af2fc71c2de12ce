// The doctor's trial reads, which make the calls that reads of arrays make.
#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <random>

#include "base/parallel.hpp"
#include "context/doctor.hpp"
#include "gpu/cufile_path.hpp"
#include "store/file/file_changes.hpp"

namespace zj {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostEntries = 4096;
constexpr std::uint64_t kMostBytes = 256 * kMiB;
/// If the files that are there hold less, the trials get one of their own.
constexpr std::uint64_t kLeastBytes = 1 * kMiB;
constexpr std::uint64_t kScratchBytes = 32 * kMiB;
constexpr std::uint64_t kPiece = 2 * kMiB;
constexpr std::size_t kThreads = 16;
constexpr std::chrono::seconds kLongest(1);

struct Piece {
  const std::string* path;
  ByteRange range;
};

std::vector<Piece> pieces_of(const Sample& sample) {
  std::vector<Piece> pieces;
  std::uint64_t total = 0;
  for (const auto& [path, size] : sample.files()) {
    for (std::uint64_t at = 0; at < size && total < kMostBytes; at += kPiece) {
      pieces.push_back(
          {.path = &path, .range = {.offset = at, .size = std::min(kPiece, size - at)}});
      total += pieces.back().range.size;
    }
  }
  return pieces;
}

Descriptor open_file(const std::string& path, int flags) {
  Descriptor file(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC); }));
  if (!file && errno == EINVAL) fail(ErrorCode::unsupported, "the file system has no O_DIRECT");
  if (!file) throw system_error("cannot open the file", errno).at(path);
  return file;
}

class Reader {
 public:
  Reader(Io io, Device* device)
      : io_(io),
        device_(device),
        host_(kThreads * kPiece, device != nullptr ? pinned_memory(device) : pageable_memory(),
              stats_.host_memory, {}, kSector),
        gpu_(device != nullptr
                 ? std::make_unique<CufilePath>(*device, io, kThreads * kPiece, stats_, nullptr)
                 : nullptr) {
    // Each arena takes all its memory now, outside the time.
    std::ignore = host_.acquire(host_.budget());
    if (gpu_) std::ignore = gpu_->staging().acquire(host_.budget());
  }

  [[nodiscard]] const Stats& stats() const { return stats_; }

  /// Returns the GPU memory that the piece is in, if there is a GPU.
  Arena::Lease read(const Piece& piece) {
    Arena::Lease to = gpu_ ? gpu_->staging().acquire(kPiece) : Arena::Lease();
    if (io_ == Io::cufile) {
      gpu_->read(RegisteredFile(*piece.path, O_RDONLY), {.range = piece.range, .into = to.data()});
      return to;
    }
    const Arena::Lease host = host_.acquire(kPiece);
    const RangeRead read{.range = piece.range, .into = host.data()};
    if (io_ == Io::posix) {
      read_buffered(open_file(*piece.path, O_RDONLY).get(), read);
    } else if (!read_direct(open_file(*piece.path, O_RDONLY | O_DIRECT).get(), read)) {
      fail(ErrorCode::unsupported, "the file system refuses reads with O_DIRECT");
    }
    if (gpu_) device_->upload(to.data(), host.data(), piece.range.size)->wait();
    stats_.count_read(io_ == Io::posix ? IoPath::posix : IoPath::direct, piece.range.size);
    return to;
  }

  /// Reads a piece, which also opens whatever is slow to open, and checks what reached the GPU.
  void verify(const Piece& piece) {
    const Arena::Lease arrived = read(piece);
    if (!gpu_) return;
    const Arena::Lease back = host_.acquire(kPiece);
    device_->make_queue()->download(back.data(), arrived.data(), piece.range.size)->wait();
    std::vector<std::uint8_t> stored(piece.range.size);
    read_buffered(open_file(*piece.path, O_RDONLY).get(),
                  {.range = piece.range, .into = stored.data()});
    if (!std::ranges::equal(stored, std::span(back.data(), stored.size()))) {
      fail(ErrorCode::device, "the bytes that reached the GPU are not those of {}", *piece.path);
    }
  }

 private:
  Io io_;
  Device* device_;
  Stats stats_;
  Arena host_;
  std::unique_ptr<CufilePath> gpu_;
};

IoPath busiest(const Traffic& traffic) {
  return std::ranges::max(
      {IoPath::posix, IoPath::direct, IoPath::dma, IoPath::compatibility, IoPath::cufile_unknown},
      {}, [&](IoPath path) { return traffic[path]; });
}

}  // namespace

Sample::Sample(const std::string& path) {
  struct stat top{};
  ::stat(path.c_str(), &top);
  std::uint64_t total = 0;
  const auto consider = [&](const std::string& file) {
    struct stat info{};
    if (::stat(file.c_str(), &info) == 0 && S_ISREG(info.st_mode) && info.st_dev == top.st_dev &&
        std::cmp_greater_equal(info.st_size, kSector) && ::access(file.c_str(), R_OK) == 0) {
      total += files_.emplace_back(file, info.st_size).size;
    }
  };
  consider(path);
  std::error_code error;
  fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied,
                                         error);
  for (std::size_t seen = 0;
       !error && entry != fs::end(entry) && seen < kMostEntries && total < kMostBytes;
       ++seen, entry.increment(error)) {
    consider(entry->path());
  }
  try {
    if (total < kLeastBytes) write_scratch(S_ISDIR(top.st_mode) ? path : parent_of(path));
  } catch (const Error& refusal) {
    problem_ =
        formatted("there is no file of 4 KiB to read, and none can be written ({}); name a store",
                  refusal.what());
  }
  std::ranges::stable_sort(files_, std::greater(), &File::size);
}

void Sample::write_scratch(const std::string& directory) {
  // Noise, since some storage compresses.
  std::vector<std::uint64_t> noise(kPiece / sizeof(std::uint64_t));
  std::ranges::generate(noise, std::mt19937_64(std::random_device()()));
  auto draft = draft_file({.root = directory, .path = directory + "/trial"}, directory);
  auto& file = dynamic_cast<DraftFile&>(*draft);
  for (std::uint64_t at = 0; at < kScratchBytes; at += kPiece) {
    file.write_direct(at, {reinterpret_cast<const std::uint8_t*>(noise.data()), kPiece});
  }
  files_ = {{.path = file.name(), .size = kScratchBytes}};
  scratch_ = std::move(draft);
}

Trial run_trial(Io io, const Sample& sample, Device* device) {
  if (io == Io::cufile && device == nullptr) return {.problem = "it needs a GPU"};
  const std::vector<Piece> pieces = pieces_of(sample);
  if (pieces.empty()) return {.problem = sample.problem()};
  try {
    Reader reader(io, device);
    reader.verify(pieces.front());
    const std::uint64_t before = reader.stats().bytes_read;
    ThreadPool pool(kThreads);
    const auto start = Clock::now();
    for_each_index(pool, kThreads - 1, pieces.size(), [&](std::size_t i) {
      if (i == 0 || Clock::now() - start < kLongest) reader.read(pieces[i]);
    });
    return {.bytes = reader.stats().bytes_read - before,
            .seconds = std::chrono::duration<double>(Clock::now() - start).count(),
            .path = busiest(reader.stats().reads)};
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
}

}  // namespace zj
