#include "store/http/spool.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "base/system.hpp"

namespace zj {
namespace {

constexpr std::uint64_t kMostInMemory = 32 * kMiB;
constexpr std::uint64_t kMostInAllMemory = 256 * kMiB;

std::atomic<std::uint64_t> in_all_memory = 0;

}  // namespace

Spool::~Spool() {
  in_all_memory -= memory_.size();
  if (mapping_ != nullptr) ::munmap(mapping_, size_);
}

bool Spool::grow(std::uint64_t size) {
  const std::uint64_t more = size - memory_.size();
  if (more > 0 && (size > kMostInMemory || in_all_memory + more > kMostInAllMemory)) return false;
  memory_.resize(size);
  in_all_memory += more;
  return true;
}

void Spool::spill() {
  const std::string directory = environment("TMPDIR");
  std::string path = (directory.empty() ? "/tmp" : directory) + "/zarrjet-XXXXXX";
  file_ = Descriptor(::mkostemp(path.data(), O_CLOEXEC));
  if (!file_) throw system_error("cannot make the temporary file " + path, errno);
  ::unlink(path.c_str());
  write_file(0, memory_);
  in_all_memory -= std::exchange(memory_, {}).size();
}

void Spool::write_file(std::uint64_t offset, ConstBytes bytes) const {
  if (const int number = write_all(file_.get(), offset, bytes))
    throw system_error("cannot write a temporary file (see TMPDIR)", number);
}

void Spool::write(std::uint64_t offset, ConstBytes bytes) {
  if (bytes.empty()) return;
  std::unique_lock lock(mutex_);
  size_ = std::max(size_, offset + bytes.size());
  if (!file_ && grow(size_)) {
    std::ranges::copy(bytes, memory_.data() + offset);
    return;
  }
  if (!file_) spill();
  lock.unlock();
  write_file(offset, bytes);
}

ConstBytes Spool::finish() {
  if (file_) {
    void* const mapping = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file_.get(), 0);
    if (mapping == MAP_FAILED) throw system_error("cannot map a temporary file", errno);
    mapping_ = mapping;
    file_ = Descriptor();
  }
  return {mapping_ != nullptr ? static_cast<const std::uint8_t*>(mapping_) : memory_.data(), size_};
}

}  // namespace zj
