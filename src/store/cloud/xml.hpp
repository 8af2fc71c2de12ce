#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace zj {

/// A server's answer. Of one that is cut short or malformed, it holds what comes before the fault.
class Xml {
 public:
  // White space and line ends are kept as they are, since they may be part of a key.
  explicit Xml(std::string_view text)
      : whole_(document_.load_buffer(
            text.data(), text.size(),
            pugi::parse_escapes | pugi::parse_cdata | pugi::parse_ws_pcdata_single,
            pugi::encoding_utf8)) {}

  /// The first element of that name at any depth, or an empty node.
  [[nodiscard]] pugi::xml_node find(std::string_view name) const {
    return document_.find_node([name](pugi::xml_node node) { return node.name() == name; });
  }
  /// The text of that element; empty if there is none.
  [[nodiscard]] std::string text(std::string_view name) const { return find(name).child_value(); }
  /// Whether the answer is well formed to its end, and has such an element.
  [[nodiscard]] bool is_whole(std::string_view name) const { return whole_ && !find(name).empty(); }

 private:
  pugi::xml_document document_;
  bool whole_;
};

}  // namespace zj
