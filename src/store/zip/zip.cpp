#include "store/zip/zip.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/weak_cache.hpp"
#include "format/documents.hpp"
#include "store/path.hpp"
#include "store/zip/zip_entry.hpp"

namespace zj {
namespace {

/// Comes with the header of an entry that is opened for no stated purpose, such as a document.
constexpr std::uint64_t kUsualLead = 64 * kKiB;

using Entries = std::vector<ZipEntry>;

const ZipEntry* find(const Entries& entries, const std::string& name) {
  const auto found = std::ranges::lower_bound(entries, name, {}, &ZipEntry::name);
  return found != entries.end() && found->name == name ? &*found : nullptr;
}

std::string as_prefix(const std::string& path) {
  return path.empty() || path.back() == '/' ? path : path + '/';
}

std::vector<std::string> folders(const Entries& entries, const std::string& prefix) {
  std::vector<std::string> names;
  auto entry = std::ranges::lower_bound(entries, prefix, {}, &ZipEntry::name);
  while (entry != entries.end() && entry->name.starts_with(prefix)) {
    const std::size_t slash = entry->name.find('/', prefix.size());
    if (slash == std::string::npos) {
      ++entry;
      continue;
    }
    names.push_back(entry->name.substr(prefix.size(), slash - prefix.size()));
    const std::string beyond = entry->name.substr(0, slash) + static_cast<char>('/' + 1);
    entry = std::ranges::lower_bound(entry, entries.end(), beyond, {}, &ZipEntry::name);
  }
  return names;
}

bool is_node(const Entries& entries, const std::string& prefix) {
  return std::ranges::any_of(std::array{"zarr.json", ".zarray", ".zgroup", ".zmetadata"},
                             [&](const char* name) { return find(entries, prefix + name); });
}

std::string find_root(const Entries& entries, const std::string& inner) {
  const std::string below = as_prefix(inner);
  for (std::string top; !is_node(entries, top + below);) {
    auto names = folders(entries, top);
    std::erase(names, "__MACOSX");
    if (names.size() != 1 || is_node(entries, top)) break;
    top += names.front() + '/';
    if (is_node(entries, top + below)) return top + below;
  }
  return as_prefix(inner);
}

class ZipStore final : public Store {
 public:
  ZipStore(std::shared_ptr<const ZipArchive> archive, const std::string& key,
           const std::string& inner)
      : archive_(std::move(archive)),
        location_(archive_->holder->locate(key)),
        root_(find_root(*archive_->entries, inner)),
        costs_(archive_->holder->costs()) {
    costs_.holds_values = std::ranges::any_of(*archive_->entries, [this](const ZipEntry& entry) {
      return entry.method != 0 && entry.name.starts_with(root_);
    });
    const std::string name = archive_->holder->cache_name(key);
    const std::string version = archive_->file->version();
    if (!name.empty() && !version.empty()) cache_name_ = name + '\0' + version;
  }

  void open(const std::string& key, InitialRead* ahead, ThreadPool& blocking,
            OpenDone done) override {
    const ZipEntry* entry = find(*archive_->entries, root_ + key);
    if (entry == nullptr) {
      done(nullptr, std::nullopt);
      return;
    }
    std::uint64_t lead = costs_.high_latency ? kUsualLead : 0;
    if (ahead != nullptr)
      lead = !ahead->from_end && ahead->wanted.offset == 0 ? ahead->wanted.size : 0;
    open_zip_entry(archive_, *entry, lead, ahead, blocking, std::move(done));
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) override {
    return folders(*archive_->entries, root_ + as_prefix(prefix));
  }

  [[nodiscard]] bool walk(const std::string& prefix, const KeyVisitor& visit) override {
    const std::string lead = root_ + as_prefix(prefix);
    const Entries& entries = *archive_->entries;
    for (auto entry = std::ranges::lower_bound(entries, lead, {}, &ZipEntry::name);
         entry != entries.end() && entry->name.starts_with(lead); ++entry) {
      if (!visit(std::string_view(entry->name).substr(lead.size()))) return false;
    }
    return true;
  }

  [[nodiscard]] bool walk_versions(const std::string& prefix,
                                   const VersionVisitor& visit) override {
    return walk(prefix, [&, lead = root_ + as_prefix(prefix)](std::string_view key) {
      const ZipEntry& entry = *find(*archive_->entries, lead + std::string(key));
      return visit(key, formatted("{}:{}", entry.size, entry.crc));
    });
  }

  [[nodiscard]] std::string locate(const std::string& key) const override {
    std::string location = location_ + '/' + root_ + key;
    if (key.empty()) location.pop_back();
    return location;
  }

  [[nodiscard]] std::string cache_name(const std::string& key) const override {
    return cache_name_.empty() ? "" : cache_name_ + '\0' + root_ + key;
  }

  [[nodiscard]] StoreCosts costs() const override { return costs_; }

  [[nodiscard]] StoreTraits traits() const override { return {.fixed = true}; }

  [[nodiscard]] std::vector<ParentStore> parents() const override {
    if (root_.empty()) return {};
    auto [above, name] = split_path(root_.substr(0, root_.size() - 1));
    const auto parent = std::make_shared<ZipStore>(*this);
    parent->root_ = as_prefix(above);
    return {{.store = parent, .name = std::move(name)}};
  }

  [[nodiscard]] std::string scope() const override {
    return archive_->holder->scope() + archive_->file->version();
  }

 private:
  std::shared_ptr<const ZipArchive> archive_;
  std::string location_;
  /// Empty, or it ends with '/'.
  std::string root_;
  StoreCosts costs_;
  std::string cache_name_;
};

/// Leaves `archive.file` null if the key is absent, and returns whether it is a zip file.
bool load(ZipArchive& archive, const std::string& key) {
  ThreadPool blocking(1);
  // Enough for the directory of a few thousand entries.
  std::vector<std::uint8_t> tail(256 * kKiB);
  InitialRead ahead{
      .wanted = {.offset = 0, .size = tail.size()}, .from_end = true, .into = tail.data()};
  archive.file = open_and_wait(*archive.holder, key, blocking, &ahead);
  if (!archive.file) return false;

  // Each opening of one version would hold a directory, and for a local file a descriptor too.
  const std::string version = archive.file->version();
  const std::string name = archive.holder->canonical(key) + '\0' + version;
  if (!version.empty()) archive.entries = WeakCache<const Entries>::find(name);
  if (archive.entries) {
    if (const auto file = WeakCache<Object>::find(name)) archive.file = file;
    return true;
  }

  auto entries = read_zip_directory(archive.file->size(), [&](ByteRange range) {
    std::vector<std::uint8_t> bytes(range.size);
    if (range.offset >= ahead.got.offset && range.end() <= ahead.got.end()) {
      std::copy_n(tail.data() + (range.offset - ahead.got.offset), range.size, bytes.data());
    } else if (range.size > 0) {
      read_and_wait(*archive.file, {.range = range, .into = bytes.data()}, blocking);
    }
    return bytes;
  });
  if (!entries) return false;
  archive.entries = std::make_shared<const Entries>(*std::move(entries));
  if (version.empty()) return true;
  WeakCache<const Entries>::insert(name, archive.entries);
  if (!archive.holder->costs().high_latency) WeakCache<Object>::insert(name, archive.file);
  return true;
}

}  // namespace

std::shared_ptr<Store> open_zip(const std::shared_ptr<Store>& holder, const std::string& key,
                                const std::string& inner, bool certain) {
  const std::string location = holder->locate(key);
  const auto archive = std::make_shared<ZipArchive>(holder);
  return within(location, [&]() -> std::shared_ptr<Store> {
    if (load(*archive, key)) return std::make_shared<ZipStore>(archive, key, inner);
    if (!archive->file || !certain) return nullptr;
    fail(ErrorCode::store, "this is no zip file, or it was cut short or never closed");
  });
}

}  // namespace zj
