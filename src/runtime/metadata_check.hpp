#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/metadata.hpp"
#include "plan/selection.hpp"
#include "store/store.hpp"

namespace zj {

/// Compares what an array was opened with to its stored document, so that no read or write takes
/// the chunks of another array for its own. While the document keeps its version, that costs one
/// open. Safe from many threads.
class MetadataCheck : public std::enable_shared_from_this<MetadataCheck> {
 public:
  /// It has passed unless it has an error or is `undocumented`.
  struct Result {
    /// Why the selected elements are no longer those of the array that was opened.
    std::optional<Error> mismatch;
    /// Why the document could not be read.
    std::optional<Error> failure;
    /// The store has only ever shown the consolidated copy, so an absent chunk may belong to
    /// an array that is gone.
    bool undocumented = false;
    /// For a check without selections: the stored shape, unless that is not known.
    std::optional<Shape> shape;
  };
  using Clock = std::chrono::steady_clock;
  using Done = std::function<void(const Result&)>;

  /// With `decoding`, the attributes by which its caller decodes the values must stay too.
  MetadataCheck(std::shared_ptr<Store> store, std::string path, const NodeMetadata& opened,
                bool decoding = false);

  /// Before the first check: notes what tells this array from a successor that is stored alike.
  /// Returns text that differs for such a successor. `place` is `Array::place`.
  std::string watch(std::string place);
  /// Fails the checks of the arrays at and below `place` that this process opened before `time`.
  static void note_replacement(const std::string& place, Clock::time_point time);

  /// Does not block. `selections` must last until `done`, which runs once, on any thread.
  void start(std::span<const Selection> selections, const Unwanted& unwanted, ThreadPool& blocking,
             Done done);
  /// Throws unless `stored` describes the same array, whatever its lengths and attributes.
  void require_same(const NodeMetadata& stored) const;
  /// Throws if what `watch` noted shows a replacement. Without `ask`, it leaves the store alone.
  void require_original(bool ask) const;
  void require_inside(std::span<const Selection> selections, const Shape& shape) const;
  [[nodiscard]] Error gone() const;

 private:
  /// A document that has passed.
  struct Passed {
    std::string version;
    std::size_t hash = 0;
    Shape shape;
  };
  /// When this process last made a node at some place.
  struct Replacement {
    std::atomic<Clock::time_point> time;
  };
  class Run;

  [[nodiscard]] Clock::time_point last_replaced() const;
  [[nodiscard]] std::shared_ptr<const Passed> passed() const;
  /// Null for text that says nothing, as that of a writer who is half way through a file.
  std::shared_ptr<const Passed> judge(std::string version, const std::string& text);
  void judge_attributes(const Json& stored) const;
  /// `what` may be empty.
  [[nodiscard]] Error differs(std::string_view what) const;

  std::shared_ptr<Store> store_;
  std::string path_;
  int zarr_format_;
  std::shared_ptr<const ArrayMetadata> opened_;
  bool copied_;
  bool decoding_;
  /// Empty unless they are needed. In v2 they may tell who wrote the array, and so what its
  /// document means.
  std::string attributes_;
  std::string directory_;
  Clock::time_point began_ = Clock::now();
  /// For its place, and each one above that.
  std::vector<std::shared_ptr<Replacement>> watched_;
  /// Under `process_mutex`.
  std::shared_ptr<const Passed> passed_;
};

}  // namespace zj
