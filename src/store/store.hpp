// The asynchronous interface to stored bytes.
//
// No call here may block on storage. A store that can answer at once runs the callback before it
// returns; otherwise it runs it later on any thread. Either way it runs it exactly once. A store
// that has only blocking calls makes them on the `blocking` pool. Changes are the exception: they
// block, and writes have threads of their own for that.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "base/types.hpp"

namespace zj {

struct RangeRead {
  ByteRange range;
  std::uint8_t* into;
};

using ReadDone = std::function<void(std::optional<Error>)>;
/// Turns true once nobody wants a call's answer. The store may then end the call with `cancelled`,
/// having stopped writing to its memory. Quick, for any thread, valid until `done`; may be empty.
using Unwanted = std::function<bool()>;

/// Shared by the parts of one read. Its destructor calls `done` with their first error.
class ReadCompletion : Immovable {
 public:
  explicit ReadCompletion(ReadDone done) : done_(std::move(done)) {}
  ~ReadCompletion() { done_(std::move(error_)); }

  void note(const std::optional<Error>& error) {
    if (error && !failed_.exchange(true)) error_ = error;
  }
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  ReadDone done_;
  std::atomic<bool> failed_ = false;
  std::optional<Error> error_;
};

enum class Origin : std::uint8_t {
  store,
  /// A copy of a store's bytes.
  cache,
  /// The store's bytes by way of the disk cache. The object itself counts where each came from.
  disk_cache,
  /// A fill value, or what was decoded earlier in the same read.
  memory,
};

class Object;
class OpenFile;

/// Makes an object again without asking its store, or gives null once that is gone.
using Reopen = std::function<std::shared_ptr<Object>()>;

/// One version of the value under a key. Reads see that version even after it is replaced, or else
/// they fail and it is `outdated`. Only a file that is overwritten in place changes under them.
class Object {
 public:
  virtual ~Object() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// Differs whenever the content does. Empty where the store cannot promise that.
  [[nodiscard]] virtual std::string version() const { return {}; }
  /// Likewise, but empty unless writing the same bytes again would change it too.
  [[nodiscard]] virtual std::string dated_version() const { return version(); }
  [[nodiscard]] virtual Origin origin() const { return Origin::store; }
  /// Whether most of it will come from the disk cache, so that it reads as a local file does.
  [[nodiscard]] virtual bool is_mostly_on_disk() const { return false; }
  /// Null unless it is a local file.
  [[nodiscard]] virtual const OpenFile* as_file() const { return nullptr; }
  /// Fills every range, each of which lies inside the object. The caller keeps the object, `reads`
  /// and their memory alive until `done`.
  virtual void read(const Unwanted& unwanted, std::span<const RangeRead> reads,
                    ThreadPool& blocking, ReadDone done) = 0;
  /// Whether a read has failed because this version is gone, so that opening again may help.
  [[nodiscard]] virtual bool outdated() const { return false; }
  /// Empty unless it has a version, and needs little more than that to be read.
  [[nodiscard]] virtual Reopen reopener() const { return {}; }
};

/// The bytes that an opener will read first, which a store can fetch in the same round trip.
struct InitialRead {
  /// Never empty, and it may reach beyond the value. With `from_end`, the last `size` bytes.
  ByteRange wanted;
  bool from_end = false;
  /// Room for `wanted.size` bytes.
  std::uint8_t* into = nullptr;
  /// Whether most of the value will be read, however little of it is wanted here.
  bool whole = false;
  /// For a store that serves ranges but cannot tell a size: one that will do, given the wanted
  /// bytes. With `from_end`, those bytes then lie at that assumed end. Empty if there is none.
  std::function<std::uint64_t(ConstBytes)> assumed_size;
  Unwanted unwanted;
  /// The store sets it to the bytes that it has put at `into`, which may be any or none.
  ByteRange got;
  /// The object's version and true size are worth another request.
  bool versioned = false;
  /// And nothing else is needed. Rather than fetch the whole value, a store may then set
  /// `unreadable`, and give an object that must not be read.
  bool version_only = false;
  bool unreadable = false;
};

/// Gets no object and no error where the key is absent, and only then.
using OpenDone = std::function<void(std::shared_ptr<Object>, std::optional<Error>)>;

/// What a request costs, in the terms that the engine needs.
struct StoreCosts {
  /// Two ranges at most this far apart are cheaper to read as one.
  std::uint64_t merge_gap = 0;
  /// A table smaller than this is cheaper to read again than to cache.
  std::uint64_t least_cached = 0;
  /// Requests take long and many can be in flight, and an open object holds no descriptor. The
  /// engine then opens with an `InitialRead`, and fetches more to spare a round trip.
  bool high_latency = false;
  /// An object that was opened `whole` holds its value in memory, so few large ones may be open.
  bool holds_values = false;
};

/// What a store can hold, and in what order.
struct StoreTraits {
  /// Its keys stay as they were when it was opened.
  bool fixed = false;
  /// If false, it has no consolidated metadata, whatever its documents say.
  bool consolidates = true;
  /// Whether it can take, and later erase, a key that Zarr does not define.
  bool takes_markers = true;
  /// It knows a chunk only while the array's stored metadata has a place for it.
  bool metadata_first = false;
  /// Whether `walk` costs less if it is stopped early.
  bool walks_lazily = true;
  /// `sample` of one level is cheap, and one may fail while the others do not.
  bool has_folders = false;
  /// If false, `erase` fails whenever it expects a version. A store may learn that only as it
  /// fails.
  bool erases_conditionally = true;
};

/// What a change needs to find under its key. Checking that and changing the key are one step,
/// among all the threads and processes that use this library.
struct Precondition {
  /// If false, anything will do.
  bool applies = false;
  /// The version that `Store::open` gave; null for none.
  std::shared_ptr<Object> current;
  /// Unless empty, a store that may wait long before it makes the change calls it after that wait.
  /// It throws to stop the change.
  std::function<void()> confirm;
};

/// The next value of a key. Nobody sees it before `commit`, and without that it leaves no trace.
class Draft : Immovable {
 public:
  virtual ~Draft() = default;

  /// Several threads may write ranges that do not overlap, in any order.
  virtual void write(std::uint64_t offset, ConstBytes bytes) = 0;
  /// Replaces the value atomically. Returns false, and changes nothing, if `expected` fails.
  [[nodiscard]] virtual bool commit(const Precondition& expected) = 0;
  /// Returns whether it has begun a commit that goes on by itself. `commit` then waits for the
  /// outcome, and so does the destructor.
  virtual bool start_commit(const Precondition& /*expected*/) { return false; }
};

/// How to erase all the keys below a prefix, so that an interruption can be told and made good.
struct Clearing {
  /// At each level, these names go before anything else at or below that level.
  std::span<const char* const> first;
  /// An empty key of this name marks the level as half erased, until all the rest of it is gone.
  const char* marker;
  /// Whether new keys follow, so that a lock on the prefix must go on holding.
  bool refill = false;
  /// Unless empty, whether a key below the prefix is about to be written or erased anyway. A store
  /// may then leave such keys, and the marker too, so that no reader meanwhile finds them absent.
  std::function<bool(std::string_view)> spared;
};

/// A lock on a part of a store, which its destructor releases. This base alone excludes nobody.
class StoreLock : Immovable {
 public:
  virtual ~StoreLock() = default;
};

class Store;

/// New keys for a prefix, which nobody sees before `swap`. Its end erases what it then holds.
class Staging : Immovable {
 public:
  virtual ~Staging() = default;

  /// Its root stands for the prefix.
  [[nodiscard]] virtual std::shared_ptr<Store> store() const = 0;
  /// Once all is written: makes it as durable as a replacement has to be.
  virtual void sync() = 0;
  /// Exchanges what it holds with what is below the prefix, or else throws and changes nothing.
  virtual void swap() = 0;
};

/// The store one level above another, in which `name` is that one's root.
struct ParentStore {
  std::shared_ptr<Store> store;
  std::string name;
};

/// Gets a key below the prefix that is walked, and returns whether to go on.
using KeyVisitor = std::function<bool(std::string_view)>;

/// Also gets a text that differs whenever the key's value does, or an empty one.
using VersionVisitor = std::function<bool(std::string_view key, std::string_view version)>;

/// Errors state the cause; callers add `locate(key)`.
class Store {
 public:
  virtual ~Store() = default;

  /// `ahead` may be null, and a store may ignore it. The caller keeps it and its room alive until
  /// `done`.
  virtual void open(const std::string& key, InitialRead* ahead, ThreadPool& blocking,
                    OpenDone done) = 0;
  /// The names one level below `prefix` that have keys below them. This call may block.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& prefix) = 0;
  /// A key as the user would write it: a path or a URL.
  [[nodiscard]] virtual std::string locate(const std::string& key) const = 0;
  /// Tells apart stores that locate their keys alike, such as a bucket's name at two endpoints.
  [[nodiscard]] virtual std::string scope() const { return {}; }
  /// Equal for one prefix, by whatever store or spelling it is reached. A prefix below it adds '/'
  /// and more.
  [[nodiscard]] virtual std::string canonical(const std::string& prefix) const {
    return scope() + locate(prefix);
  }
  /// What the disk cache files a key under: the same in every process, and with renewed
  /// credentials. Empty for a store that is no slower than that cache, or that has no versions.
  [[nodiscard]] virtual std::string cache_name(const std::string& /*key*/) const { return {}; }
  [[nodiscard]] virtual StoreCosts costs() const = 0;
  [[nodiscard]] virtual StoreTraits traits() const { return {}; }
  /// None at the top, and two for a root that is a link.
  [[nodiscard]] virtual std::vector<ParentStore> parents() const { return {}; }

  // The changes. Unless a store overrides them, they throw `unsupported`.

  /// `node` is the key's array or group. A store with directories fails if that one is gone.
  [[nodiscard]] virtual std::unique_ptr<Draft> draft(const std::string& key,
                                                     const std::string& node);
  /// Returns false, and changes nothing, if `expected` fails. An absent key is no error.
  [[nodiscard]] virtual bool erase(const std::string& key, const Precondition& expected);
  /// Up to `most` of the names one level below `prefix`, of keys and of prefixes alike.
  [[nodiscard]] virtual std::vector<std::string> sample(const std::string& prefix,
                                                        std::size_t most);
  /// Visits the keys at any depth below `prefix`. Returns whether it has visited all, which a store
  /// that cannot list them never has.
  [[nodiscard]] virtual bool walk(const std::string& /*prefix*/, const KeyVisitor& /*visit*/) {
    return false;
  }
  /// As `walk`, where a listing has versions. They need not be those of `Object::version`.
  [[nodiscard]] virtual bool walk_versions(const std::string& /*prefix*/,
                                           const VersionVisitor& /*visit*/) {
    return false;
  }
  /// For a prefix whose lock the caller holds. Null where keys cannot be moved.
  [[nodiscard]] virtual std::unique_ptr<Staging> stage(const std::string& /*prefix*/,
                                                       const Clearing& /*clearing*/) {
    return nullptr;
  }
  /// Erases every key below `prefix`. What a link leads to stays.
  virtual void clear(const std::string& prefix, const Clearing& clearing);
  /// While the result lives, other threads and processes wait in this call for the same prefix. It
  /// holds up no other call. Unless `create` is set, a prefix that is not there is `not_found`.
  [[nodiscard]] virtual std::unique_ptr<StoreLock> lock(const std::string& prefix, bool create);
};

/// How often a reader starts again because what it had opened is outdated.
inline constexpr int kMostReopenings = 8;

/// Waits for the answer, which is null where the key is absent.
std::shared_ptr<Object> open_and_wait(Store& store, const std::string& key, ThreadPool& blocking,
                                      InitialRead* ahead = nullptr);
void read_and_wait(Object& object, const RangeRead& read, ThreadPool& blocking);
/// Reads all of an object of at most `limit` bytes.
std::string read_text(Object& object, std::uint64_t limit, ThreadPool& blocking);
/// Waits for the answer.
bool exists(Store& store, const std::string& key);
/// Reads a whole value of at most `limit` bytes and waits for it. Returns nothing if it is absent.
/// `object` may be the value as it was opened earlier, which is then tried first.
std::optional<std::string> read_whole(Store& store, const std::string& key, std::uint64_t limit,
                                      std::shared_ptr<Object> object = {});

/// Stores a whole value, whatever is there.
void write_whole(Store& store, const std::string& key, ConstBytes value);

/// It is always empty, and takes every change.
std::shared_ptr<Store> discarding_store();

/// The `size` bytes at `first` as an object.
std::shared_ptr<Object> memory_object(std::shared_ptr<const std::uint8_t> first, std::size_t size);
/// `bytes` as an object. `owner` keeps them alive, or else they must outlive it.
template <class Owner = ConstBytes>
std::shared_ptr<Object> memory_object(ConstBytes bytes, const std::shared_ptr<Owner>& owner = {}) {
  return memory_object({owner, bytes.data()}, bytes.size());
}

}  // namespace zj
