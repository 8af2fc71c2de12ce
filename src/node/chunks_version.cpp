#include "node/chunks_version.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <future>
#include <utility>

#include "base/interrupt.hpp"
#include "node/stored_chunks.hpp"
#include "runtime/version_probe.hpp"
#include "store/path.hpp"
#include "store/sha256.hpp"

namespace zj {
namespace {

/// Of keys and their versions, in any order.
class VersionDigest {
 public:
  void add(std::string_view key, std::string_view version) {
    const std::string hash = sha256(std::string(key).append(1, '\0').append(version));
    std::ranges::transform(sum_, hash, sum_.begin(),
                           [](char a, char b) { return static_cast<char>(a ^ b); });
  }
  [[nodiscard]] std::string text() const { return to_hex(sum_); }

 private:
  std::string sum_ = sha256("");
};

/// Asks a store for a key's version. Its end waits for the answer.
class VersionQuestion : Immovable {
 public:
  VersionQuestion(std::shared_ptr<Store> store, std::string key, ThreadPool& blocking)
      : key_(std::move(key)) {
    const auto promise = std::make_shared<std::promise<Answer>>();
    answer_ = promise->get_future().share();
    std::make_shared<VersionProbe>(std::move(store), key_, false)
        ->get(
            false, [this] { return abandoned_.load(); }, blocking,
            [promise](std::shared_ptr<Object> object, std::optional<Error> error) {
              promise->set_value({.object = std::move(object), .error = std::move(error)});
            });
  }
  ~VersionQuestion() { answer_.wait(); }

  [[nodiscard]] const std::string& key() const { return key_; }
  /// Null if the key is absent.
  [[nodiscard]] const Object* await() const {
    while (answer_.wait_for(kInterruptInterval) != std::future_status::ready) check_interrupt();
    if (const auto& error = answer_.get().error) throw Error(*error);
    return answer_.get().object.get();
  }

  /// Lets the store drop the question.
  void abandon() { abandoned_ = true; }

 private:
  struct Answer {
    std::shared_ptr<Object> object;
    std::optional<Error> error;
  };

  std::string key_;
  std::atomic<bool> abandoned_ = false;
  std::shared_future<Answer> answer_;
};

/// Empty unless a listing has all the versions.
std::string listed_version(const Node& array) {
  constexpr std::size_t kKeysPerCheck = 1024;
  std::size_t seen = 0;
  VersionDigest digest;
  // A listing that lacks the array itself proves nothing about its chunks.
  bool has_metadata = false;
  const auto visit = [&](std::string_view key, std::string_view version) {
    if (++seen % kKeysPerCheck == 0) check_interrupt();
    has_metadata |= key == "zarr.json" || key == ".zarray";
    if (key == "zarr.json" || key.starts_with('.')) return true;
    digest.add(key, version);
    return !version.empty();
  };
  try {
    const bool whole = array.store().walk_versions(normalized_path(array.array()->prefix), visit);
    return whole && has_metadata ? digest.text() : "";
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported && !error.is_denial()) throw;
    return "";
  }
}

std::string asked_version(const Node& node) {
  constexpr std::size_t kInFlight = 64;
  const Array& array = *node.array();
  const StoredChunks chunks(node, -1);
  ThreadPool blocking(16);
  std::deque<VersionQuestion> questions;
  const auto abandon = [](auto* all) { std::ranges::for_each(*all, &VersionQuestion::abandon); };
  const std::unique_ptr<decltype(questions), decltype(abandon)> at_end(&questions);
  VersionDigest digest;
  for (std::int64_t next = 0; next < chunks.count() || !questions.empty(); questions.pop_front()) {
    for (; next < chunks.count() && questions.size() < kInFlight; ++next) {
      questions.emplace_back(array.store, array.prefix + chunks.key(chunks.position(next)),
                             blocking);
    }
    check_interrupt();
    const VersionQuestion& first = questions.front();
    const Object* object = within(array.store->locate(first.key()), [&] { return first.await(); });
    if (object == nullptr) continue;
    if (object->version().empty()) return "";
    digest.add(first.key(), object->version());
  }
  return digest.text();
}

}  // namespace

std::string chunks_version(const Node& array) {
  array.require_array();
  const std::string listed = within(array.location(), [&] { return listed_version(array); });
  return listed.empty() ? asked_version(array) : listed;
}

}  // namespace zj
