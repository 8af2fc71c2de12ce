#include "node/known_copies.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "base/process_mutex.hpp"

namespace zj {
namespace {

/// A document and those of the groups above it.
constexpr std::size_t kMostKnown = 4;
constexpr std::size_t kLargestKnown = 16 * kMiB;

struct Known {
  std::string text;
  ConsolidatedCopies copies;
};

/// The latest first. Needs `process_mutex`, and is never destroyed.
std::list<Known>& known_documents() {
  static constinit std::list<Known>* all = nullptr;
  if (all == nullptr) all = new std::list<Known>;
  return *all;
}

/// Holds one document or none. The text is compared outside the lock.
std::list<Known> take_known(const std::string& text) {
  std::list<Known> taken;
  {
    const std::scoped_lock lock(process_mutex());
    auto& all = known_documents();
    const auto found =
        std::ranges::find(all, text.size(), [](const Known& known) { return known.text.size(); });
    if (found != all.end()) taken.splice(taken.begin(), all, found);
  }
  if (!taken.empty() && taken.front().text != text) taken.clear();
  return taken;
}

}  // namespace

void remember_copies(std::string text, ConsolidatedCopies copies) {
  if (text.size() > kLargestKnown) return;
  std::list<Known> moving;
  moving.push_back({.text = std::move(text), .copies = std::move(copies)});
  const std::scoped_lock lock(process_mutex());
  auto& all = known_documents();
  all.splice(all.begin(), moving);
  if (all.size() > kMostKnown) moving.splice(moving.begin(), all, std::prev(all.end()));
}

std::optional<ConsolidatedCopies> take_known_copies(const std::string& text) {
  auto taken = take_known(text);
  if (taken.empty()) return std::nullopt;
  return std::move(taken.front().copies);
}

void drop_known_copies(std::string& text) {
  auto copies = take_known_copies(text);
  if (!copies) return;
  std::string whole = std::exchange(text, copies->own_text());
  remember_copies(std::move(whole), *std::move(copies));
}

}  // namespace zj
