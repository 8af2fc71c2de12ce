#include "store/file/file_tree.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <cstdio>
#include <filesystem>
#include <memory>

namespace zj {
namespace {

constexpr int kDirectoryFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

class Listing {
 public:
  explicit Listing(Descriptor directory) : stream_(::fdopendir(directory.get()), ::closedir) {
    if (!stream_) throw system_error("cannot list the directory", errno);
    directory.release();
  }

  [[nodiscard]] int directory() const { return ::dirfd(stream_.get()); }

  /// Null at the end.
  const char* next() {
    while (true) {
      errno = 0;
      // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
      const dirent* entry = ::readdir(stream_.get());
      if (entry == nullptr && errno != 0) throw system_error("cannot list the directory", errno);
      if (entry == nullptr) return nullptr;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") return entry->d_name;
    }
  }

 private:
  std::unique_ptr<DIR, int (*)(DIR*)> stream_;
};

void check_removal(int result, const std::string& path) {
  if (result != 0 && errno != ENOENT) throw system_error("cannot remove it", errno).at(path);
}

void remove_entry(int parent, const char* name, const FilePlace& place, const Clearing& clearing);

void empty_directory(Descriptor opened, const FilePlace& place, const Clearing& clearing) {
  Listing entries(std::move(opened));
  const int directory = entries.directory();
  const auto remove = [&](const char* name) {
    remove_entry(directory, name, {place.root, place.path + '/' + name, place.sync}, clearing);
  };
  bool marked = false;
  for (const char* name : clearing.first) {
    const int result = ::renameat(directory, name, directory, clearing.marker);
    check_removal(result, place.path + '/' + name);
    marked |= result == 0;
  }
  if (marked) place.sync_directories(place.path);
  while (const char* name = entries.next()) {
    if (std::string_view(name) != clearing.marker) remove(name);
  }
  if (marked) place.sync_directories(place.path);
  remove(clearing.marker);
}

/// `place` is where `name` in `parent` lies. A link is removed, and not followed.
void remove_entry(int parent, const char* name, const FilePlace& place, const Clearing& clearing) {
  if (::unlinkat(parent, name, 0) == 0 || errno == ENOENT) return;
  const int refusal = errno;
  Descriptor directory(::openat(parent, name, kDirectoryFlags | O_NOFOLLOW));
  if (!directory) {
    const bool file = errno == ENOTDIR || errno == ELOOP;
    throw system_error("cannot remove it", file ? refusal : errno).at(place.path);
  }
  empty_directory(std::move(directory), place, clearing);
  check_removal(::unlinkat(parent, name, AT_REMOVEDIR), place.path);
}

}  // namespace

std::vector<std::string> sample_tree(const std::string& path, std::size_t most) {
  std::vector<std::string> names;
  Descriptor directory(::open(path.c_str(), kDirectoryFlags));
  if (!directory && errno == ENOENT) return names;
  if (!directory) throw system_error("cannot list the directory", errno);
  Listing entries(std::move(directory));
  for (const char* name = nullptr; names.size() < most && (name = entries.next()) != nullptr;) {
    if (!std::string_view(name).starts_with(kDraftPrefix)) names.emplace_back(name);
  }
  return names;
}

bool walk_tree(const std::string& path, const KeyVisitor& visit) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (std::error_code broken_link; entry->is_directory(broken_link)) continue;
    if (!visit(std::string_view(entry->path().native()).substr(path.size() + 1))) return false;
  }
  if (error) throw system_error("cannot list the directory", error.value());
  return true;
}

void clear_tree(const FilePlace& place, const Clearing& clearing) {
  const bool root = place.path == place.root;
  if (root || clearing.refill) {
    Descriptor directory(::open(place.path.c_str(), kDirectoryFlags | (root ? 0 : O_NOFOLLOW)));
    if (directory) {
      empty_directory(std::move(directory), place, clearing);
      place.sync_directories(place.path);
      return;
    }
    if (root) throw system_error("cannot list the directory", errno);
  }
  remove_entry(AT_FDCWD, place.path.c_str(), place, clearing);
  place.sync_directories(parent_of(place.path));
}

}  // namespace zj
