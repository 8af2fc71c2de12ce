#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/descriptors.hpp"
#include "write/group_writer.hpp"
#include "write/object_write.hpp"

namespace zj {

/// Stores the objects that one thread has taken. Safe from many threads.
class SliceWriter {
 public:
  /// `waiting` makes the calls to a high-latency store, and `blocking` is for `Store::open`.
  SliceWriter(const WriterOptions& options, GroupWriter& groups, ThreadPool& blocking,
              ThreadPool& waiting, Stats& stats);

  /// Returns once each object holds those of its writes that have not failed. An error goes to the
  /// write that causes it.
  void write(std::vector<TouchedObject> objects, const WriteRoute& route);

 private:
  /// One for each object, or nothing where the attempt has not come so far.
  using Attempts = std::vector<std::optional<ObjectWrite>>;

  void attempt(std::span<const TouchedObject> touched, const WriteRoute& route, Attempts& objects);

  Io io_;
  GroupWriter& groups_;
  ThreadPool& blocking_;
  ThreadPool& waiting_;
  Stats& stats_;
  DescriptorQuota descriptors_;
  /// How many stored objects a thread may hold open.
  std::size_t most_open_;
};

}  // namespace zj
