#include "node/node_lock.hpp"

#include "format/documents.hpp"

namespace zj {
namespace {

thread_local const NodeLock* innermost_lock = nullptr;

}  // namespace

NodeLock::NodeLock(Store& store, const std::string& path, bool create)
    : place_(store.canonical(path)), outer_(innermost_lock) {
  within(store.locate(path), [&] {
    for (const NodeLock* lock = outer_; lock != nullptr; lock = lock->outer_) {
      if (lock->place_ != place_) continue;
      fail(ErrorCode::invalid_argument, "it cannot be changed from inside another change to it");
    }
    held_ = store.lock(path, create);
  });
  innermost_lock = this;
}

NodeLock::~NodeLock() { innermost_lock = outer_; }

}  // namespace zj
