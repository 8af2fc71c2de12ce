#include "read/attempt.hpp"

#include "read/backend.hpp"

namespace zj {

Feed::~Feed() { pass_->backend->seal(*pass_); }

}  // namespace zj
