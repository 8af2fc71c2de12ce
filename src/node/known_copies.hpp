// The last few consolidated documents that this process has written. Each change below a group
// rewrites all of its document, and with these it need not read, parse and print all of it too.
#pragma once

#include <optional>
#include <string>

#include "format/editing.hpp"

namespace zj {

/// `version` names the stored document and its version, or is empty.
void remember_copies(std::string version, ConsolidatedCopies copies);
/// What was remembered for this version, which is then forgotten.
std::optional<ConsolidatedCopies> take_copies_of_version(const std::string& version);
/// Likewise for exactly this text.
std::optional<ConsolidatedCopies> take_known_copies(const std::string& text);
/// If the text is known, makes it that of the same document with an empty set of copies.
void drop_known_copies(std::string& text);

}  // namespace zj
