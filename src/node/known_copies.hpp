// The last few consolidated documents that this process has written. Each change below a group
// rewrites all of its document, and with these it need not parse and print all of it too.
#pragma once

#include <optional>
#include <string>

#include "format/editing.hpp"

namespace zj {

/// `copies` are what `text` holds.
void remember_copies(std::string text, ConsolidatedCopies copies);
/// What was remembered for exactly this text, which is then forgotten.
std::optional<ConsolidatedCopies> take_known_copies(const std::string& text);
/// If the text is known, makes it that of the same document with an empty set of copies.
void drop_known_copies(std::string& text);

}  // namespace zj
