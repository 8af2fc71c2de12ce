#include "node/known_copies.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "base/per_process.hpp"

namespace zj {
namespace {

/// A document and those of the groups above it.
constexpr std::size_t kMostKnown = 4;
constexpr std::size_t kLargestKnown = 64 * kMiB;

struct Known {
  std::string version;
  std::size_t size;
  ConsolidatedCopies copies;
};

/// The latest first. Under `process_mutex`.
using KnownDocuments = std::list<Known>;

template <class Key>
std::optional<ConsolidatedCopies> take_known(Key Known::* key, const Key& wanted) {
  const std::scoped_lock lock(process_mutex());
  auto& all = per_process<KnownDocuments>();
  const auto found = std::ranges::find(all, wanted, key);
  if (found == all.end()) return std::nullopt;
  std::optional copies = std::move(found->copies);
  all.erase(found);
  return copies;
}

}  // namespace

void remember_copies(std::string version, ConsolidatedCopies copies) {
  const std::size_t size = copies.text().size();
  if (size > kLargestKnown) return;
  std::list<Known> moving;
  moving.push_back({.version = std::move(version), .size = size, .copies = std::move(copies)});
  const std::scoped_lock lock(process_mutex());
  auto& all = per_process<KnownDocuments>();
  all.splice(all.begin(), moving);
  if (all.size() > kMostKnown) moving.splice(moving.begin(), all, std::prev(all.end()));
}

std::optional<ConsolidatedCopies> take_copies_of_version(const std::string& version) {
  return version.empty() ? std::nullopt : take_known(&Known::version, version);
}

std::optional<ConsolidatedCopies> take_known_copies(const std::string& text) {
  auto copies = take_known(&Known::size, text.size());
  if (copies && copies->text() != text) copies.reset();
  return copies;
}

void drop_known_copies(std::string& text) {
  auto copies = take_known_copies(text);
  if (!copies) return;
  text = copies->own_text();
  remember_copies("", *std::move(copies));
}

}  // namespace zj
