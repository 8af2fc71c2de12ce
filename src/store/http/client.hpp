#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "store/credentials.hpp"
#include "store/http/exchange.hpp"
#include "store/http/keyring.hpp"
#include "store/http/protocol.hpp"

namespace zj {

/// A URL, its options and the environment, checked and resolved. docs/reference/remote.md lists
/// them.
struct Settings {
  /// The store's root, for errors. It holds no secret.
  std::string location;
  /// The root itself, or a bucket's endpoint. It has no host where the region decides that.
  Url endpoint;
  /// The root's key in the bucket, without slashes at its ends.
  std::string prefix;
  /// Where the first call goes; empty for a server without regions.
  std::string region;

  /// They go to the store's own origin and nowhere else.
  Headers headers;
  /// May block. Empty for anonymous access.
  std::function<Credentials()> credentials;
  /// Nobody has asked for these credentials, and there may be none. The search can take seconds, so
  /// reads go without until one is refused and then succeeds with them.
  bool credentials_optional = false;
  /// Why access is anonymous, if the user did not ask for that.
  std::string anonymous_reason;
  /// Whether uploads have a Content-MD5 before the server has asked for one.
  bool checksums = false;

  Transport transport;
  /// To one origin; 0 leaves that to the client.
  std::size_t connections = 0;
  int retries = 6;
};

/// Makes a store's calls: it addresses and signs them, follows redirects, and repeats what fails
/// for a reason that may pass. Safe from many threads.
class Client : public std::enable_shared_from_this<Client> {
 public:
  Client(Settings settings, std::shared_ptr<const Protocol> protocol);

  /// The same, for the prefix above this one's in a bucket, or else for the folder above its
  /// endpoint. There must be one, and `protocol` addresses it.
  [[nodiscard]] std::shared_ptr<Client> parent(std::shared_ptr<const Protocol> protocol) const;

  /// `done` gets the last response, whatever its status, once and on any thread. It must not throw
  /// or block.
  void send(Call call, std::function<void(Response)> done);
  [[nodiscard]] std::future<Response> send(Call call);
  /// Waits, and throws unless it has succeeded.
  Response require(Call call);

  /// Why `response` is no success.
  [[nodiscard]] Error refusal(const Response& response) const;
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Protocol& protocol() const { return *protocol_; }
  /// The key in the bucket.
  [[nodiscard]] std::string full_key(const std::string& key) const;
  /// The same for every client that reaches the key at this endpoint, whatever its root or region.
  [[nodiscard]] std::string place_of(const std::string& key) const;
  /// A digest of where the calls go, and with what headers.
  [[nodiscard]] const std::string& scope() const { return scope_; }
  /// About the least time that the server has lately taken to answer.
  [[nodiscard]] Seconds latency() const { return Seconds(latency_.load()); }
  /// Whether a range may count from a value's end, as far as is known.
  [[nodiscard]] bool has_suffix_ranges() const {
    return protocol_->has_suffix_ranges() && !ignores_suffixes_;
  }
  void note_ignored_suffix() { ignores_suffixes_ = true; }

 private:
  class HttpCall;

  [[nodiscard]] Url address(const Call& call, const std::string& region) const;
  [[nodiscard]] std::size_t most_connections() const;

  Settings settings_;
  std::shared_ptr<const Protocol> protocol_;
  std::string scope_;
  /// Null for anonymous access.
  std::shared_ptr<Keyring> keyring_;
  /// As the server last gave it. Under `remote_mutex`.
  std::string region_;
  std::atomic<double> latency_ = 0;
  std::atomic<bool> http_1_0_ = false;
  std::atomic<bool> ignores_suffixes_ = false;
  std::atomic<bool> checksums_ = settings_.checksums;
  std::atomic<bool> searches_folders_ = false;
};

/// Calls that are in flight together. The destructor cancels the unanswered ones, and waits
/// for them.
class CallGroup {
 public:
  explicit CallGroup(Client& client) : client_(client) {}
  CallGroup(const CallGroup&) = delete;
  CallGroup& operator=(const CallGroup&) = delete;
  ~CallGroup() {
    over_ = true;
    for (const auto& answer : answers_) {
      if (answer.valid()) answer.wait();
    }
  }

  void add(Call call) {
    call.unwanted = [this] { return over_.load(); };
    answers_.emplace_back() = client_.send(std::move(call));
  }
  [[nodiscard]] Response take(std::size_t index) { return answers_[index].get(); }

 private:
  Client& client_;
  std::atomic<bool> over_ = false;
  std::vector<std::future<Response>> answers_;
};

}  // namespace zj
