// The text encodings that both metadata and chunks use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace zj {

inline std::string_view as_text(ConstBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Standard base64, in which line breaks are skipped. Returns nothing for any other text.
std::optional<std::vector<std::uint8_t>> decode_base64(std::string_view text);
std::string to_base64(ConstBytes bytes);

bool is_utf8(std::string_view text);

/// Valid UTF-8 as UTF-32 in native byte order.
std::vector<std::uint8_t> to_utf32(std::string_view text);
/// The inverse. Units that are no characters give text that is not UTF-8.
std::string from_utf32(ConstBytes units);

}  // namespace zj
