#include "store/http/client.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <random>
#include <utility>

#include "base/text.hpp"
#include "store/http/curl.hpp"
#include "store/http/held_locks.hpp"
#include "store/http/network.hpp"
#include "store/http/reason.hpp"
#include "store/md5.hpp"
#include "store/path.hpp"
#include "store/sha256.hpp"

namespace zj {
namespace {

constexpr int kMostRedirects = 10;
/// Fewer than other retries, since each has used up the whole time-out.
constexpr int kMostTimeouts = 3;
constexpr Seconds kFirstDelay{0.1};
constexpr Seconds kLongestDelay{10};
constexpr Seconds kLongestRetryAfter{120};

bool is_transient(const Response& response) {
  if (response.failure || response.transient) return response.transient;
  const int status = response.status;
  return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

bool is_redirect(const Response& response) {
  const int status = response.status;
  return !response.failure && !response.location.empty() &&
         (status == 301 || status == 302 || status == 303 || status == 307 || status == 308);
}

/// The header holds seconds or a date, which is compared with the server's own clock.
Seconds retry_after(const Response& response) {
  const std::string text(response.header("retry-after"));
  if (text.empty()) return {};
  if (const auto seconds = parse_count(text)) return Seconds(*seconds);
  const std::time_t then = curl().getdate(text.c_str(), nullptr);
  const std::time_t sent = curl().getdate(std::string(response.header("date")).c_str(), nullptr);
  return Seconds(std::max<std::time_t>(0, then - (sent > 0 ? sent : std::time(nullptr))));
}

Seconds backoff(int failures) {
  std::random_device random;
  return std::min(kFirstDelay * std::ldexp(1.0, failures - 1), kLongestDelay) *
         std::uniform_real_distribution(0.5, 1.0)(random);
}

bool are_same(const Credentials& a, const Credentials& b) {
  return a.access_key == b.access_key && a.secret_key == b.secret_key && a.token == b.token;
}

}  // namespace

/// One call on its way through attempts and redirects. One thread at a time has it.
class Client::HttpCall : public std::enable_shared_from_this<HttpCall> {
 public:
  HttpCall(std::shared_ptr<Client> client, Call call, std::function<void(Response)> done)
      : client_(std::move(client)), call_(std::move(call)), done_(std::move(done)) {}

  void start() {
    guarded([this] {
      if (client_->keyring_) digest_ = protocol().digest(call_.body);
      if (client_->checksums_) add_checksum();
      attempt();
    });
  }

 private:
  [[nodiscard]] const Settings& settings() const { return client_->settings_; }
  [[nodiscard]] const Protocol& protocol() const { return client_->protocol(); }

  [[nodiscard]] bool is_signed() const { return keys_ && !keys_->empty(); }

  template <class Step>
  void guarded(Step step) noexcept {
    if (auto error = error_of(step)) finish({.failure = std::move(error)});
  }

  void finish(Response response) {
    response.attempts = 1 + failures_;
    response.denied = response.status == 403 || (response.unauthorised && denied_);
    if (response.unauthorised && !is_signed() && response.anonymous_reason.empty()) {
      response.anonymous_reason = settings().anonymous_reason;
    }
    std::exchange(done_, {})(std::move(response));
  }

  /// Starts from the store's own address, since a redirect's URL may have expired. After a
  /// `refusal` of the credentials, the call is repeated only if their source gives different ones.
  void attempt(std::optional<Response> refusal = std::nullopt) {
    {
      const std::scoped_lock lock(remote_mutex());
      region_ = client_->region_;
    }
    url_ = client_->address(call_, region_);
    own_origin_ = url_.origin();
    redirects_ = 0;
    cross_origin_ = false;
    if (!refusal && !needs_keys()) {
      transmit();
      return;
    }
    const Keyring::Keys refused = refusal ? keys_ : nullptr;
    client_->keyring_->get(refused, [self = shared_from_this(), refusal = std::move(refusal)](
                                        Keyring::Keys keys, const std::optional<Error>& error) {
      self->guarded([&] { self->go_on_with(std::move(keys), error, refusal); });
    });
  }

  [[nodiscard]] bool needs_keys() const {
    return client_->keyring_ && (!settings().credentials_optional || keys_ ||
                                 call_.method != "GET" || client_->keyring_->is_accepted());
  }

  void go_on_with(Keyring::Keys keys, const std::optional<Error>& error,
                  std::optional<Response> refusal) {
    if (error && refusal && !keys_) {
      // The refusal stands, since a public bucket may answer so for an absent key.
      refusal->anonymous_reason = formatted("it got no credentials from {}", error->what());
      finish(std::move(*refusal));
    } else if (error) {
      finish({.failure = error});
    } else if (refusal && are_same(*keys, keys_ ? *keys_ : Credentials())) {
      finish(std::move(*refusal));
    } else {
      keys_ = std::move(keys);
      transmit();
    }
  }

  void transmit() {
    Exchange exchange{.method = call_.method,
                      .url = url_,
                      .body = call_.body,
                      .transport = &settings().transport,
                      .sink = call_.sink.get(),
                      .decodes = call_.decodes,
                      .searches_folders = searched_folders_ = client_->searches_folders_,
                      .unwanted = call_.unwanted,
                      .not_before = not_before_,
                      .connections = client_->most_connections(),
                      .urgent = call_.maintenance,
                      .prepare = [this](Exchange& leaving) { prepare(leaving); },
                      .done =
                          [self = shared_from_this()](Response response) {
                            self->guarded([&] { self->receive(std::move(response)); });
                          }};
    for (const auto& [name, value] : settings().headers) {
      if (!cross_origin_ && protocol().takes_header(call_, name)) exchange.headers[name] = value;
    }
    for (const auto& [name, value] : call_.headers) exchange.headers[name] = value;
    if (!call_.decodes) exchange.headers["accept-encoding"] = "identity";
    submit(std::move(exchange));
  }

  /// Checks the locks and signs as the request leaves the queue, in which either could expire.
  void prepare(Exchange& exchange) {
    if (call_.method != "GET" && call_.key && !call_.maintenance) {
      const LockState state = HeldLocks::instance().of(client_->place_of(*call_.key));
      lapsed_ = state == LockState::lapsed;
      if (lapsed_) fail(ErrorCode::store, "this writer cannot renew its lock");
      if (state == LockState::lost)
        fail(ErrorCode::store, "another writer has taken over the lock");
    }
    if (is_signed() && !cross_origin_) protocol().authorise(exchange, *keys_, region_, digest_);
  }

  void receive(Response response) {
    if (std::exchange(lapsed_, false)) response.transient = true;
    protocol().interpret(call_, response);
    if (!response.reason.empty()) response.reason = shown_reason(response.reason);
    if (is_signed() && (response.ok() || response.absent)) client_->keyring_->note_accepted();
    if (response.ok() && call_.method == "GET") {
      client_->http_1_0_ = response.http_1_0;
      const double known = client_->latency_;
      const double latest = response.latency.count();
      client_->latency_ = known > 0 ? std::min(latest, known * 1.02) : latest;
    }
    if (learn_region(response) || learn_checksums(response) || learn_folders(response) ||
        plan_retry(response)) {
      attempt();
    } else if (is_redirect(response)) {
      follow(response);
    } else if (tries_other_keys(response)) {
      attempt(std::move(response));
    } else {
      finish(std::move(response));
    }
  }

  /// Another host's words are dropped, since they may repeat a URL that was signed for it.
  [[nodiscard]] std::string shown_reason(const std::string& reason) const {
    if (cross_origin_) return {};
    return printable_reason(reason, keys_ ? *keys_ : Credentials(), settings().headers,
                            protocol().address(region_).query);
  }

  /// Returns true once for a call without credentials, and once for one with.
  bool tries_other_keys(const Response& response) {
    if (!client_->keyring_ || cross_origin_) return false;
    if (keys_) return response.unauthorised && !std::exchange(renewed_, true);
    denied_ = response.status == 403;
    // Where each tenant has buckets of its own, an anonymous request finds none. It may also get
    // 400 for an object whose key is managed by the service.
    return response.unauthorised || (response.status == 404 && !response.absent) ||
           (response.status == 400 && !response.code.empty());
  }

  /// Returns false if the call is no upload, or has one.
  bool add_checksum() {
    if (call_.method != "PUT" || call_.headers.contains("content-md5")) return false;
    call_.headers["content-md5"] = md5_base64(call_.body);
    return true;
  }

  bool learn_checksums(const Response& response) {
    if (!response.lacks_checksum || !add_checksum()) return false;
    client_->checksums_ = true;
    return true;
  }

  bool learn_folders(const Response& response) {
    const bool has_more = !searched_folders_ && !settings().transport.certificate_folders.empty();
    if (!response.untrusted || !has_more) return false;
    client_->searches_folders_ = true;
    return true;
  }

  /// Returns whether the server has named another region, which a call accepts once.
  bool learn_region(const Response& response) {
    const std::string region = cross_origin_ ? "" : protocol().region_in(response);
    if (region.empty() || region == region_ || std::exchange(moved_, true)) return false;
    const std::scoped_lock lock(remote_mutex());
    client_->region_ = region;
    return true;
  }

  void follow(const Response& response) {
    const auto refuse = [&](std::string_view why) {
      fail(ErrorCode::store, "HTTP {} redirects {}", response.status, why);
    };
    if (++redirects_ > kMostRedirects) refuse(formatted("more than {} times", kMostRedirects));
    Url next;
    try {
      next = Url::parse(response.location);
    } catch (const Error&) {
      refuse("to something that is no http or https URL");
    }
    if (url_.secure && !next.secure) refuse("from https to plain http");
    // Credentials stay off even after a redirect back to the store, since the other host could
    // otherwise choose which request they authorise.
    cross_origin_ = cross_origin_ || next.origin() != own_origin_;
    if (call_.method != "GET" && (cross_origin_ || response.status < 307)) {
      refuse("a change to " + next.origin() + ", which is not followed");
    }
    url_ = std::move(next);
    transmit();
  }

  bool plan_retry(const Response& response) {
    if (!is_transient(response) || failures_ >= settings().retries) return false;
    const Seconds asked = retry_after(response);
    if (asked > kLongestRetryAfter || (response.timed_out && ++timeouts_ == kMostTimeouts))
      return false;
    not_before_ = Clock::now() + std::chrono::ceil<Clock::duration>(asked + backoff(++failures_));
    return true;
  }

  std::shared_ptr<Client> client_;
  Call call_;
  std::function<void(Response)> done_;
  std::string digest_;
  Keyring::Keys keys_;
  std::string region_;
  Url url_;
  std::string own_origin_;
  /// A redirect has led to another origin.
  bool cross_origin_ = false;
  bool renewed_ = false;
  bool moved_ = false;
  bool searched_folders_ = false;
  /// It has had 403 without credentials.
  bool denied_ = false;
  /// The last attempt was held back for a lock that may yet be renewed.
  bool lapsed_ = false;
  int redirects_ = 0;
  int failures_ = 0;
  int timeouts_ = 0;
  Clock::time_point not_before_;
};

Client::Client(Settings settings, std::shared_ptr<const Protocol> protocol)
    : settings_(std::move(settings)), protocol_(std::move(protocol)), region_(settings_.region) {
  const Url& endpoint = settings_.endpoint;
  std::string all = endpoint.origin() + endpoint.path + '?' + endpoint.query;
  for (const auto& [name, value] : settings_.headers)
    all.append("\n").append(name).append(":").append(value);
  scope_ = to_hex(sha256(all));
  if (settings_.credentials) {
    keyring_ = std::make_shared<Keyring>(settings_.credentials, protocol_);
  }
}

std::shared_ptr<Client> Client::parent(std::shared_ptr<const Protocol> protocol) const {
  Settings above = settings_;
  if (above.prefix.empty()) {
    above.endpoint.path.resize(above.endpoint.path.rfind('/'));
  } else {
    above.prefix = split_path(settings_.prefix).first;
  }
  above.location.resize(above.location.rfind('/'));
  auto client = std::make_shared<Client>(std::move(above), std::move(protocol));
  client->keyring_ = keyring_;
  const std::scoped_lock lock(remote_mutex());
  client->region_ = region_;
  return client;
}

std::string Client::full_key(const std::string& key) const {
  return settings_.prefix + (settings_.prefix.empty() || key.empty() ? "" : "/") + key;
}

std::string Client::place_of(const std::string& key) const {
  const Url bucket = protocol_->address("");
  return bucket.origin() + bucket.path + '/' + full_key(key);
}

Url Client::address(const Call& call, const std::string& region) const {
  Url url = protocol_->address(region);
  if (const std::string key = call.key ? full_key(*call.key) : ""; !key.empty()) {
    url.path += '/' + percent_encode(key == "/" ? "" : key, "/");
  }
  const std::string query = protocol_->query_for(call);
  url.query += (url.query.empty() || query.empty() ? "" : "&") + query;
  return url;
}

// Python's http.server and its like listen with a backlog of 5. The kernel drops connections beyond
// that, and each then stalls for a second or more.
std::size_t Client::most_connections() const {
  constexpr std::size_t kUsual = 256;
  constexpr std::size_t kWithinBacklog = 5;
  if (settings_.connections > 0) return settings_.connections;
  return http_1_0_ ? kWithinBacklog : kUsual;
}

void Client::send(Call call, std::function<void(Response)> done) {
  std::make_shared<HttpCall>(shared_from_this(), std::move(call), std::move(done))->start();
}

std::future<Response> Client::send(Call call) {
  const auto promise = std::make_shared<std::promise<Response>>();
  auto future = promise->get_future();
  send(std::move(call), [promise](Response response) { promise->set_value(std::move(response)); });
  return future;
}

Response Client::require(Call call) {
  Response response = send(std::move(call)).get();
  if (!response.ok()) throw refusal(response);
  return response;
}

Error Client::refusal(const Response& response) const {
  const std::string attempts =
      response.attempts > 1 ? formatted(", after {} attempts", response.attempts) : "";
  if (response.failure) return {response.failure->code(), response.failure->what() + attempts};
  const std::string& code = response.code;
  std::string text =
      formatted("HTTP {}{}{}{}{}", response.status, code.empty() ? "" : " ", code,
                response.reason.empty() ? "" : " (" + response.reason + ')', attempts);
  if (const Seconds asked = retry_after(response); asked > kLongestRetryAfter) {
    text += formatted("; the server asks for a pause of {} s", asked.count());
  }
  if (!response.anonymous_reason.empty()) {
    text += "; the request was anonymous, since " + response.anonymous_reason;
  } else if (const std::string advice = protocol_->advice(response); !advice.empty()) {
    text += "; " + advice;
  }
  return response.denied ? Error::denial(text) : Error(ErrorCode::store, text);
}

}  // namespace zj
