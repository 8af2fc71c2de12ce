#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <string>

#include "store/cloud/keyring.hpp"
#include "store/cloud/tenures.hpp"

namespace zj {

struct Call {
  std::string method = "GET";
  /// Below the store's root. With none, the call is to the bucket.
  std::optional<std::string> key;
  /// Already encoded.
  std::string query;
  Headers headers;
  /// Borrowed until the answer.
  ConstBytes body;
  std::shared_ptr<Sink> sink;
  /// Whether a Content-Encoding is undone.
  bool decodes = false;
  Unwanted unwanted;
  /// It keeps a lock or cleans up, so it waits behind no other call and needs no lock to be held.
  bool upkeep = false;
};

/// Makes a store's calls: it addresses and signs them, follows redirects, and repeats what fails
/// for a reason that may pass. Safe from many threads.
class Client : public std::enable_shared_from_this<Client> {
 public:
  explicit Client(Settings settings);

  /// The same, for the prefix above this one's in a bucket. There must be one.
  [[nodiscard]] std::shared_ptr<Client> parent() const;

  /// `done` gets the last response, whatever its status, once and on any thread. It must not throw
  /// or block.
  void send(Call call, std::function<void(Response)> done);
  [[nodiscard]] std::future<Response> send(Call call);
  /// Waits, and throws unless it has succeeded.
  Response require(Call call);

  /// Why `response` is no success. Of the server's own words it has only S3's error code, because
  /// the rest may repeat a secret.
  [[nodiscard]] Error refusal(const Response& response) const;
  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// The key in the bucket.
  [[nodiscard]] std::string full_key(const std::string& key) const;
  /// A digest of where the calls go, and with what headers.
  [[nodiscard]] const std::string& scope() const { return scope_; }
  /// About the least time that the server has lately taken to answer.
  [[nodiscard]] Seconds latency() const { return Seconds(latency_.load()); }
  /// The locks that its changes depend on.
  [[nodiscard]] Tenures& tenures() { return tenures_; }

 private:
  class Flight;

  [[nodiscard]] Url address(const Call& call, const std::string& region) const;
  [[nodiscard]] std::size_t most_connections() const;

  Settings settings_;
  std::string scope_;
  /// Null for anonymous access.
  std::shared_ptr<Keyring> keyring_;
  /// As the server last gave it. Under `remote_mutex`.
  std::string region_;
  std::atomic<double> latency_ = 0;
  std::atomic<bool> rudimentary_ = false;
  Tenures tenures_;
};

/// S3's and GCS's name for an error; empty if the response has none.
std::string error_code(const Response& response);
/// Whether the response says that a key is absent.
bool is_absence(const Response& response);

}  // namespace zj
