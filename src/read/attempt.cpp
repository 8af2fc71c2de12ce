#include "read/attempt.hpp"

#include "read/backend.hpp"

namespace zj {

ProducerGuard::~ProducerGuard() { attempt_->backend->seal(*attempt_); }

}  // namespace zj
