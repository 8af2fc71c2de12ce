#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "store/store.hpp"

namespace zj {

/// Keys that may be needed. A high-latency store is asked for all of them at once, and any other
/// for each in its turn. A key's error is thrown only when that key is used.
class Probes {
 public:
  Probes(Store& store, std::span<const std::string> keys);

  [[nodiscard]] bool exists(const std::string& key) const;
  /// As `read_whole`.
  [[nodiscard]] std::optional<std::string> read(const std::string& key, std::uint64_t limit) const;

 private:
  struct Outcome {
    std::shared_ptr<Object> object;
    std::optional<Error> error;
  };

  /// Null if it has not been asked for.
  [[nodiscard]] const Outcome* find(const std::string& key) const;

  Store& store_;
  std::map<std::string, Outcome> outcomes_;
};

}  // namespace zj
