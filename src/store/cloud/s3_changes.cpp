#include "store/cloud/s3_changes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "store/cloud/listing.hpp"
#include "store/cloud/s3_lock.hpp"
#include "store/cloud/xml.hpp"
#include "store/http/network.hpp"
#include "store/http/remote_object.hpp"

namespace zj {
namespace {

constexpr std::uint64_t kMostParts = 10'000;
constexpr std::size_t kFullPage = 1000;
constexpr const char* kBinary = "application/octet-stream";

std::string_view last_name(std::string_view key) { return key.substr(key.rfind('/') + 1); }

/// Calls that are in flight together. The first to fail makes the others unwanted, and none
/// outlives this.
class Calls {
 public:
  explicit Calls(Client& client) : client_(client) {}
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;
  ~Calls() {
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

}  // namespace

bool is_conflict(const Response& response) {
  // If-Match gets 404 where the key is gone, and 409 means that two such changes have met.
  return is_absence(response) ||
         (!response.failure && (response.status == 412 || response.status == 409));
}

/// Nothing is sent before the commit, since the first bytes of a shard may be written last.
class S3Changes::Upload final : public Draft {
 public:
  Upload(S3Changes& changes, std::string key)
      : changes_(changes), client_(*changes.client_), key_(std::move(key)) {}
  ~Upload() override {
    if (answer_.valid()) answer_.wait();
  }

  void write(std::uint64_t offset, ConstBytes bytes) override { spool_.write(offset, bytes); }

  bool start_commit(const Precondition& expected) override {
    const ConstBytes body = spool_.finish();
    if (body.size() > client_.settings().part_size || is_outdated(expected)) return false;
    conditions_ = changes_.conditions(expected);
    Call call{.method = "PUT", .key = key_, .headers = conditions_, .body = body};
    call.headers["content-type"] = content_type();
    answer_ = client_.send(std::move(call));
    return true;
  }

  bool commit(const Precondition& expected) override {
    if (answer_.valid() || start_commit(expected)) {
      return changes_.succeeded(key_, conditions_, answer_.get());
    }
    if (is_outdated(expected))
      return changes_.succeeded(key_, changes_.conditions(expected), {.status = 412});
    conditions_ = changes_.conditions(expected);
    return upload_parts();
  }

 private:
  static bool is_outdated(const Precondition& expected) {
    return expected.applies && expected.current && expected.current->outdated();
  }

  [[nodiscard]] const char* content_type() const {
    return key_.ends_with(".json") || last_name(key_).starts_with(".z") ? "application/json"
                                                                        : kBinary;
  }

  bool upload_parts() {
    const Response begun = client_.require({.method = "POST",
                                            .key = key_,
                                            .query = "uploads=",
                                            .headers = {{"content-type", content_type()}}});
    const std::string id = xml_text(begun.body, "UploadId");
    if (id.empty()) fail(ErrorCode::store, "the server gave a multipart upload no ID");
    const std::string query = "uploadId=" + percent_encode(id);
    // Parts that are left behind would be paid for.
    const auto abort = [&] {
      client_.send({.method = "DELETE", .key = key_, .query = query, .upkeep = true}).wait();
    };
    try {
      if (complete(query, send_parts(query))) return true;
    } catch (const Error&) {
      abort();
      throw;
    }
    abort();
    return false;
  }

  /// Returns the list of them that completes the upload.
  std::string send_parts(const std::string& query) {
    const ConstBytes body = spool_.finish();
    const std::uint64_t size =
        std::max(client_.settings().part_size, ceil_div(body.size(), kMostParts));
    const std::size_t count = ceil_div(body.size(), size);
    Calls calls(client_);
    for (std::size_t i = 0; i < count; ++i) {
      calls.add({.method = "PUT",
                 .key = key_,
                 .query = formatted("partNumber={}&{}", i + 1, query),
                 .headers = {{"content-type", kBinary}},
                 .body = body.subspan(i * size, std::min(size, body.size() - (i * size)))});
    }
    std::string parts =
        R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
    for (std::size_t i = 0; i < count; ++i) {
      const Response response = calls.take(i);
      if (!response.ok()) throw client_.refusal(response).at(formatted("part {}", i + 1));
      const std::string_view tag = response.header("etag");
      if (tag.empty() || tag.find_first_of("<&") != std::string::npos) {
        fail(ErrorCode::store, "the server gave part {} no valid ETag", i + 1);
      }
      parts += formatted("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, tag);
    }
    return parts + "</CompleteMultipartUpload>";
  }

  bool complete(const std::string& query, const std::string& parts) {
    Call call{.method = "POST",
              .key = key_,
              .query = query,
              .headers = conditions_,
              .body = bytes_of(parts)};
    call.headers["content-type"] = "application/xml";
    const Response response = client_.send(std::move(call)).get();
    // The lost answer to an earlier attempt may have been a success, or not.
    if (conditions_.empty() && response.attempts > 1 && error_code(response) == "NoSuchUpload" &&
        !std::exchange(repeated_, true)) {
      return upload_parts();
    }
    if (response.ok() &&
        response.body.find("</CompleteMultipartUploadResult>") == std::string::npos) {
      fail(ErrorCode::store, "HTTP {}, but the server did not confirm the multipart upload",
           response.status);
    }
    return changes_.succeeded(key_, conditions_, response);
  }

  S3Changes& changes_;
  Client& client_;
  std::string key_;
  Spool spool_;
  Headers conditions_;
  std::future<Response> answer_;
  bool repeated_ = false;
};

std::unique_ptr<Draft> S3Changes::draft(const std::string& key) {
  return std::make_unique<Upload>(*this, key);
}

Headers S3Changes::conditions(const Precondition& expected) const {
  if (!expected.applies || !client_->settings().conditional_writes) return {};
  if (!expected.current) return {{"if-none-match", "*"}};
  std::string tag = dynamic_cast<const RemoteObject&>(*expected.current).validators().strong_tag();
  if (tag.empty()) {
    fail(ErrorCode::store,
         "the server gave no ETag to make this change conditional on; to go "
         "without, set conditional_writes to false");
  }
  return {{"if-match", std::move(tag)}};
}

// A writer that is refused reads the key again, and so comes back with another condition. The same
// one over and over means that the server will never accept it.
bool S3Changes::succeeded(const std::string& key, const Headers& conditions,
                          const Response& response) {
  constexpr int kMostRefusals = 64;
  constexpr std::size_t kMostRemembered = 4096;
  const bool conflict = is_conflict(response) && (!conditions.empty() || response.status == 412);
  if (!response.ok() && !conflict) throw client_->refusal(response);
  const std::string name = key + '\0' + (conditions.empty() ? "" : conditions.begin()->second);
  const std::scoped_lock lock(remote_mutex());
  if (response.ok()) {
    refusals_.erase(name);
    return true;
  }
  if (refusals_.size() == kMostRemembered) refusals_.clear();
  if (++refusals_[name] < kMostRefusals) return false;
  refusals_.erase(name);
  fail(ErrorCode::store,
       "HTTP {}, {} times for one version: the server's conditional writes do not "
       "work; to go without, set conditional_writes to false",
       response.status, kMostRefusals);
}

bool S3Changes::erase(const std::string& key, const Precondition& expected) {
  // Whoever has stored it since then has simply come later.
  if (expected.applies && !expected.current) return true;
  const Headers headers = conditions(expected);
  if (expected.applies && expected.current->outdated())
    return succeeded(key, headers, {.status = 412});
  const Response response =
      client_->send({.method = "DELETE", .key = key, .headers = headers}).get();
  return is_absence(response) || succeeded(key, headers, response);
}

// Not by a shallow listing, in which some servers go on showing a folder that has been emptied.
std::vector<std::string> S3Changes::sample(const std::string& prefix, std::size_t most) {
  std::set<std::string> names;
  list_bucket(*client_, prefix, Depth::deep, most + 16, [&](const Page& page) {
    for (const std::string& key : page.keys) {
      // Consoles stand for a folder with an empty key that ends in a slash.
      const std::string_view name = last_name(key);
      if (name.empty() || name == kLockName || names.size() == most) continue;
      names.insert(key.substr(0, key.find('/')));
    }
    return names.empty();
  });
  return {names.begin(), names.end()};
}

void S3Changes::erase_all(const std::vector<std::string>& keys) {
  Calls calls(*client_);
  for (const std::string& key : keys) calls.add({.method = "DELETE", .key = key});
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Response response = calls.take(i);
    if (!response.ok() && !is_absence(response))
      throw client_->refusal(response).at("cannot remove " + keys[i]);
  }
}

void S3Changes::clear(const std::string& prefix, const Clearing& clearing) {
  const std::string folder = prefix.empty() ? "" : prefix + '/';
  const std::string marker = folder + clearing.marker;
  client_->require({.method = "PUT", .key = marker, .headers = {{"content-type", kBinary}}});
  for (const bool documents : {true, false}) {
    list_bucket(*client_, prefix, Depth::deep, kFullPage, [&](const Page& page) {
      std::vector<std::string> keys;
      for (const std::string& key : page.keys) {
        const bool first = std::ranges::count(clearing.first, last_name(key)) > 0;
        const bool stays = key.empty() || key == clearing.marker || key == kLockName ||
                           (clearing.spared && clearing.spared(key));
        if (!stays && (first || !documents)) keys.push_back(folder + key);
      }
      erase_all(keys);
      return true;
    });
  }
  if (!clearing.spared) erase_all({marker});
}

}  // namespace zj
