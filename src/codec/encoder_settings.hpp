#pragma once

#include <optional>

#include "base/error.hpp"

namespace zj {

/// The part of a codec's configuration that only encoding needs. What is wrong with it is thrown
/// when it is used, so that the codec still decodes.
template <class T>
class EncoderSettings {
 public:
  template <class Parse>
  explicit EncoderSettings(const Parse& parse) {
    try {
      value_ = parse();
    } catch (const Error& error) {
      error_ = error;
    }
  }

  [[nodiscard]] const T& get() const {
    if (error_) throw Error(*error_);
    return value_;
  }

 private:
  T value_{};
  std::optional<Error> error_;
};

}  // namespace zj
