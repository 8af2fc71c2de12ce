// Metadata to start from, and changes to it that keep its syntax.
#pragma once

#include "target.hpp"

namespace zj::fuzz {

/// An input is a byte that chooses among these, and that document's text.
inline constexpr std::string_view kDocumentNames[] = {"zarr.json", ".zarray", ".zmetadata"};

std::vector<Data> document_seeds();
std::vector<std::string> document_words();
/// Replaces, adds or removes one value. New ones come from the seeds or are extreme numbers.
std::optional<Data> mutate_document(ConstBytes input, std::mt19937& random);

}  // namespace zj::fuzz
