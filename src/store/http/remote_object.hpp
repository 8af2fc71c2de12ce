#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "store/http/client.hpp"
#include "store/http/spool.hpp"

namespace zj {

/// What a response says about the version of a value.
struct Validators {
  Validators() = default;
  explicit Validators(const Response& response);

  /// Whether another response shows that the value has changed.
  [[nodiscard]] bool differ_from(const Validators& other) const;
  /// Empty unless If-Match can take it.
  [[nodiscard]] std::string strong_tag() const { return tag.starts_with("W/") ? "" : tag; }

  std::string tag;
  std::string modified;
  /// Whether any later change would show in them.
  bool reliable = false;
  /// Whether even a later write of the same bytes would.
  bool dated = false;
};

struct ContentRange {
  ByteRange range;
  /// Of the whole value, if the server says.
  std::optional<std::uint64_t> total;

  /// Throws unless `response` has a valid one.
  explicit ContentRange(const Response& response);
};

/// Whether the body is compressed in a way that the value is not, so that ranges mean nothing.
bool is_encoded(const Response& response);

/// One version of a value behind a URL. Each read checks that it is still there.
class RemoteObject final : public Object {
 public:
  struct Facts {
    std::uint64_t size = 0;
    Validators validators;
    /// As `Protocol::revision` gives it.
    std::string revision;
    /// Its first bytes or all of them, which `spool` holds.
    ConstBytes start;
    std::shared_ptr<Spool> spool;
  };

  RemoteObject(std::shared_ptr<Client> client, std::string key, Facts facts)
      : client_(std::move(client)), key_(std::move(key)), facts_(std::move(facts)) {}

  [[nodiscard]] std::uint64_t size() const override { return facts_.size; }
  [[nodiscard]] std::string version() const override;
  [[nodiscard]] std::string dated_version() const override {
    return facts_.validators.dated ? version() : "";
  }
  [[nodiscard]] bool outdated() const override { return outdated_; }
  [[nodiscard]] Reopen reopener() const override;
  [[nodiscard]] const Validators& validators() const { return facts_.validators; }
  [[nodiscard]] const std::string& revision() const { return facts_.revision; }

  void read(const Unwanted& unwanted, std::span<const RangeRead> reads, ThreadPool& blocking,
            ReadDone done) override;

 private:
  struct Reading;
  class RangeSink;

  void fetch(const std::shared_ptr<Reading>& reading, RangeRead read);
  [[nodiscard]] Error replaced();

  std::shared_ptr<Client> client_;
  std::string key_;
  Facts facts_;
  std::atomic<bool> outdated_ = false;
};

/// Opens `key` with one request where the server allows. Without `ahead`, the object keeps its
/// first bytes itself.
void open_object(const std::shared_ptr<Client>& client, const std::string& key, InitialRead* ahead,
                 OpenDone done);

}  // namespace zj
