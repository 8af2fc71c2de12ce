#include "store/http/remote_object.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "store/http/curl.hpp"

namespace zj {
namespace {

/// One connection to an object store carries some 100 MB/s, so a longer range takes several.
constexpr std::uint64_t kLargestRequest = 4 * kMiB;

std::string_view without_weakness(std::string_view tag) {
  return tag.starts_with("W/") ? tag.substr(2) : tag;
}

}  // namespace

Validators::Validators(const Response& response)
    : tag(response.header("etag")), modified(response.header("last-modified")) {
  if (!fits_header(tag)) tag.clear();
  const std::time_t changed = curl().getdate(modified.c_str(), nullptr);
  const std::time_t now = curl().getdate(std::string(response.header("date")).c_str(), nullptr);
  // nginx, for one, builds its ETag from the size and the modification time in whole seconds, so
  // two writes within a second can share one.
  const bool of_content =
      !strong_tag().empty() && tag.find(formatted("{:x}-", changed)) == std::string::npos;
  dated = changed > 0 && now - changed > 2;
  reliable = of_content || dated;
}

bool Validators::differ_from(const Validators& other) const {
  if (!tag.empty() && !other.tag.empty())
    return without_weakness(tag) != without_weakness(other.tag);
  return !modified.empty() && !other.modified.empty() && modified != other.modified;
}

ContentRange::ContentRange(const Response& response) {
  std::string_view text = response.header("content-range");
  const auto number_before = [&text](char end) {
    const std::size_t length = std::min(text.find(end), text.size());
    const auto number = parse_count(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
    return number;
  };
  number_before(text.starts_with("bytes=") ? '=' : ' ');
  const auto first = number_before('-');
  const auto last = number_before('/');
  total = parse_count(text);
  if (!first || !last || *first > *last || *last >= total.value_or(INT64_MAX) ||
      total.value_or(0) > INT64_MAX) {
    fail(ErrorCode::store, "HTTP {} without a valid Content-Range", response.status);
  }
  range = {.offset = *first, .size = *last - *first + 1};
}

bool is_encoded(const Response& response) {
  const std::string coding = lower_case(response.header("content-encoding"));
  return coding == "gzip" || coding == "x-gzip" || coding == "deflate" || coding == "br" ||
         coding == "zstd";
}

/// The requests of one `read`.
struct RemoteObject::Reading {
  Reading(Unwanted given, ReadDone done)
      : unwanted(std::move(given)), completion(std::move(done)) {}

  Unwanted unwanted;
  ReadCompletion completion;
};

/// Receives a range where it belongs. A server may send less of it, or all of the value.
class RemoteObject::RangeSink final : public BodySink {
 public:
  RangeSink(RemoteObject& object, RangeRead read) : object_(object), read_(read) {}

  bool start(const Response& response) override {
    if (object_.validators().differ_from(Validators(response))) throw object_.replaced();
    const bool partial = response.status == 206;
    if ((!partial && response.status != 200) || is_encoded(response)) {
      fail(ErrorCode::store, "HTTP {} does not bring the stored bytes", response.status);
    }
    ByteRange sent{.size = object_.size()};
    auto total = parse_count(response.header("content-length"));
    if (partial) {
      const ContentRange given(response);
      sent = given.range;
      total = given.total;
    }
    if (total.value_or(object_.size()) != object_.size()) throw object_.replaced();
    const ByteRange wanted = read_.range;
    if (sent.offset > wanted.offset || sent.end() <= wanted.offset) {
      fail(ErrorCode::store,
           "HTTP 206 brings bytes from {} on, and those from {} on were asked for", sent.offset,
           wanted.offset);
    }
    position_ = sent.offset;
    end_ = std::min(sent.end(), wanted.end());
    goes_on_ = sent.end() > end_;
    return true;
  }

  bool write(ConstBytes bytes) override {
    const std::uint64_t start = std::exchange(position_, position_ + bytes.size());
    if (!goes_on_ && position_ > end_) fail(ErrorCode::store, "the body is longer than its range");
    const std::uint64_t first = std::max(start, read_.range.offset);
    if (const std::uint64_t last = std::min(position_, end_); first < last) {
      std::memcpy(read_.into + (first - read_.range.offset), &bytes[first - start], last - first);
    }
    return !goes_on_ || !complete();
  }

  [[nodiscard]] bool complete() const override { return position_ >= end_; }

  [[nodiscard]] RangeRead rest() const {
    return {.range = {.offset = end_, .size = read_.range.end() - end_},
            .into = read_.into + (end_ - read_.range.offset)};
  }

 private:
  RemoteObject& object_;
  RangeRead read_;
  std::uint64_t position_ = 0;
  std::uint64_t end_ = 0;
  bool goes_on_ = false;
};

std::string RemoteObject::version() const {
  const auto& [tag, modified, reliable, dated] = validators();
  return reliable ? formatted("{} {} {}", tag, modified, size()) : "";
}

Reopen RemoteObject::reopener() const {
  if (!validators().reliable || facts_.spool) return {};
  return [client = std::weak_ptr(client_), key = key_, facts = facts_] {
    const auto alive = client.lock();
    return alive ? std::make_shared<RemoteObject>(alive, key, facts) : nullptr;
  };
}

Error RemoteObject::replaced() {
  outdated_ = true;
  return {ErrorCode::store,
          "it was replaced or removed while it was being read (its ETag changed)"};
}

void RemoteObject::read(const Unwanted& unwanted, std::span<const RangeRead> reads,
                        ThreadPool& /*blocking*/, ReadDone done) {
  const auto reading = std::make_shared<Reading>(unwanted, std::move(done));
  for (const auto& [range, into] : reads) {
    const ConstBytes start = facts_.start;
    std::uint64_t at = std::clamp<std::uint64_t>(start.size(), range.offset, range.end());
    if (at > range.offset) std::memcpy(into, &start[range.offset], at - range.offset);
    for (std::uint64_t left = ceil_div(range.end() - at, kLargestRequest); left > 0; --left) {
      const std::uint64_t size = (range.end() - at) / left;
      const RangeRead part{.range = {.offset = at, .size = size},
                           .into = into + (at - range.offset)};
      reading->completion.note(error_of([&] { fetch(reading, part); }));
      at += size;
    }
  }
}

void RemoteObject::fetch(const std::shared_ptr<Reading>& reading, RangeRead read) {
  const auto sink = std::make_shared<RangeSink>(*this, read);
  Call call{
      .key = key_,
      .headers = {{"range", formatted("bytes={}-{}", read.range.offset, read.range.end() - 1)}},
      .sink = sink,
      .unwanted = [&state = *reading] {
        return state.completion.failed() || (state.unwanted && state.unwanted());
      }};
  if (std::string tag = validators().strong_tag(); !tag.empty())
    call.headers["if-match"] = std::move(tag);
  client_->send(std::move(call), [this, reading, sink](const Response& response) {
    reading->completion.note(error_of([&] {
      if (response.absent || response.status == 412 || response.status == 416) {
        throw replaced().at(formatted("HTTP {}", response.status));
      }
      if (!response.ok()) throw client_->refusal(response);
      if (sink->rest().range.size > 0) fetch(reading, sink->rest());
    }));
  });
}

}  // namespace zj
