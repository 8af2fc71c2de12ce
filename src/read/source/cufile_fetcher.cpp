#include "read/source/cufile_fetcher.hpp"

#include <fcntl.h>

#include <utility>

namespace zj {
namespace {

/// Registers its file when the first range needs it, so that waiting ranges hold no descriptor.
class LazyFile {
 public:
  const RegisteredFile& get(const OpenFile& file) {
    const std::scoped_lock lock(mutex_);
    if (!registered_) registered_.emplace(path_of(file.descriptor()), O_RDONLY);
    return *registered_;
  }

 private:
  std::mutex mutex_;
  std::optional<RegisteredFile> registered_;
};

}  // namespace

void CufileFetcher::read(const OpenFile& file, std::span<const RangeRead> reads,
                         ThreadPool& blocking, ReadDone done) {
  const auto read_one = [this, &file, lazy = std::make_shared<LazyFile>()](const RangeRead& range) {
    const dev_t file_system = file.id().device;
    try {
      if (path_.try_out(file_system, file.descriptor())) {
        path_.read(lazy->get(file), range);
        return;
      }
    } catch (const Error&) {
      if (path_.required()) throw;
      path_.give_up(file_system);
    }
    declined_ = true;
  };
  read_each(reads, blocking, read_one, std::move(done));
}

}  // namespace zj
