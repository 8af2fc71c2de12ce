#include "read/disk_cache.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "base/text.hpp"
#include "runtime/version_probe.hpp"

namespace zj {
namespace {

constexpr std::size_t kMostDocuments = 1 << 16;

}  // namespace

DiskCache::DiskCache(const std::string& parent, std::uint64_t capacity, ThreadPool& blocking,
                     Stats& stats)
    : folder_(parent, capacity), blocking_(blocking), stats_(stats), documents_(kMostDocuments) {
  std::random_device random;
  salt_ = std::uniform_int_distribution<std::uint64_t>()(random);
}

bool DiskCache::serves(const Array& array) {
  return array.opened_in && !array.opened_in->cache_name("").empty();
}

// A promise outlives its process, but not the array: one that is made anew in the same place has a
// document of another date. Without a date, the promise holds for this opening.
void DiskCache::find(const Array& array, const std::string& key, const Unwanted& unwanted,
                     std::atomic<std::uint64_t>& known_promise, FindDone done) {
  if (!array.immutable || known_promise != 0) {
    look_up(array, key, known_promise, std::move(done));
    return;
  }
  const std::string serial = std::to_string(array.serial);
  auto probe = documents_.find(serial);
  if (!probe) {
    const char* name = array.metadata->v2_big_endian ? ".zarray" : "zarr.json";
    const auto store = std::const_pointer_cast<Store>(array.opened_in);
    probe = std::make_shared<VersionProbe>(store, array.prefix + name, false);
    documents_.insert(serial, probe, 1);
    if (auto first = documents_.find(serial)) probe = std::move(first);
  }
  probe->get(false, unwanted, blocking_,
             [=, this, &array, &known_promise, &document = *probe, done = std::move(done)](
                 const std::shared_ptr<Object>&, const std::optional<Error>& error) mutable {
               const bool known = !error && !document.version().empty();
               const CacheDigest digest =
                   cache_digest(known ? document.version() : formatted("{} {}", salt_, serial));
               std::uint64_t promise = 0;
               std::memcpy(&promise, digest.data(), sizeof(promise));
               if (!error) known_promise = promise | 1U;
               look_up(array, key, promise | 1U, std::move(done));
             });
}

void DiskCache::look_up(const Array& array, const std::string& key, std::uint64_t promise,
                        FindDone done) {
  const auto once = std::make_shared<FindDone>(std::move(done));
  const CacheDigest name = cache_digest(array.opened_in->cache_name(key));
  const auto search = [=, this, &array](bool may_wait) {
    Found found{.name = name, .promise = promise};
    bool searched = true;
    std::ignore = error_of([&] {
      const auto entry = CacheEntry::find(folder_, name, may_wait);
      searched = entry.has_value();
      if (!entry || !*entry) return;
      if (!(*entry)->is_absent()) {
        found.object = std::make_shared<DiskObject>(
            *entry, std::make_shared<VersionProbe>(array.store, key, true), folder_, stats_);
      } else if (promise == 0) {
        // The key may have a value by now that has no version, and so would not replace the entry.
        searched = may_wait;
        if (may_wait) (*entry)->remove();
      }
      found.promised = promise != 0 && (*entry)->facts().promise == promise;
    });
    if (searched) (*once)(std::move(found));
    return searched;
  };
  if (!search(false) && error_of([&] { blocking_.post([search] { search(true); }); })) search(true);
}

void DiskCache::prepare(InitialRead& ahead, const StoreCosts& costs) {
  ahead.versioned = true;
  // What such a store holds in memory does not come through `ahead`.
  if (costs.holds_values) return;
  if (ahead.from_end) {
    ahead.wanted.size += CacheEntry::kBlock;
  } else {
    ahead.wanted = whole_blocks(ahead.wanted);
  }
}

OpenDone DiskCache::filling(const Array& array, const std::string& key, const Found& found,
                            const InitialRead* ahead, OpenDone done) {
  return [=, this, &array, name = found.name, promise = found.promise,
          once = std::make_shared<OpenDone>(std::move(done))](std::shared_ptr<Object> stored,
                                                              std::optional<Error> error) {
    const std::string version = stored ? stored->version() : "";
    // That a key is absent is worth keeping only if the store need not confirm it.
    if (error || (stored ? version.empty() : promise == 0)) {
      (*once)(std::move(stored), std::move(error));
      return;
    }
    CacheEntry::Facts facts{.promise = promise};
    if (stored)
      facts = {.size = stored->size(), .version = cache_digest(version), .promise = promise};
    const auto entry = std::make_shared<CacheEntry>(folder_, name, facts);
    const ByteRange got = stored && ahead != nullptr ? ahead->got : ByteRange{};
    std::shared_ptr<Object> object;
    if (stored) {
      const auto probe = std::make_shared<VersionProbe>(array.store, key, true);
      if (got.size > 0) stats_.count_read(probe->path(*stored), got.size);
      probe->adopt(std::move(stored));
      object = std::make_shared<DiskObject>(entry, probe, folder_, stats_);
    }
    const auto keep = [=, this] {
      stats_.bytes_to_disk_cache +=
          entry->write(got.offset, {got.size > 0 ? ahead->into : nullptr, got.size});
      if (!object) entry->set_promise(promise);
      (*once)(object, std::nullopt);
    };
    if ((object && got.size == 0) || error_of([&] { blocking_.post(keep); })) {
      (*once)(object, std::nullopt);
    }
  };
}

}  // namespace zj
