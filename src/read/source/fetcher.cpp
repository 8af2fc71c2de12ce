#include "read/source/fetcher.hpp"

#include <fcntl.h>

#include <mutex>
#include <utility>

namespace zj {
namespace {

class DirectFetcher final : public Fetcher {
 public:
  explicit DirectFetcher(Stats& stats) : stats_(stats) {}

  void read(const OpenFile& file, std::span<const RangeRead> reads, ThreadPool& blocking,
            ReadDone done) override {
    const auto read_one = [this, buffered = file.descriptor()](const RangeRead& range) {
      // A descriptor for each call costs little beside the disk, and leaves few open at once.
      const Descriptor direct(::open(path_of(buffered).c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC));
      const bool bypassed = direct && read_direct(direct.get(), range);
      if (!bypassed) read_buffered(buffered, range);
      stats_.count_read(bypassed ? IoPath::direct : IoPath::posix, range.range.size);
    };
    read_each(reads, blocking, read_one, std::move(done));
  }

 private:
  Stats& stats_;
};

}  // namespace

void read_each(std::span<const RangeRead> reads, ThreadPool& blocking,
               std::function<void(const RangeRead&)> read, ReadDone done) {
  struct Progress {
    std::function<void(const RangeRead&)> read;
    ReadDone done;
    std::size_t left = 0;
    std::optional<Error> error;
    std::mutex mutex;

    void finish(const std::optional<Error>& outcome) {
      std::unique_lock lock(mutex);
      if (!error) error = outcome;
      if (--left > 0) return;
      lock.unlock();
      std::exchange(done, nullptr)(error);
    }
  };
  const auto progress =
      std::make_shared<Progress>(std::move(read), std::move(done), reads.size() + 1);
  for (const RangeRead& range : reads) {
    try {
      blocking.post([progress, range] {
        std::optional<Error> error;
        try {
          if (range.range.size > 0) progress->read(range);
        } catch (...) {
          error = current_error();
        }
        progress->finish(error);
      });
    } catch (...) {
      progress->finish(current_error());
    }
  }
  progress->finish(std::nullopt);
}

std::shared_ptr<Fetcher> make_direct_fetcher(Io io, Stats& stats) {
  return io == Io::direct ? std::make_shared<DirectFetcher>(stats) : nullptr;
}

}  // namespace zj
