#pragma once

#include <memory>
#include <string>

#include "store/cloud/cloud.hpp"

namespace zj {

inline constexpr std::string_view kLockName = ".zarrjet-lock";

/// Waits for the lock on a prefix, which holds while the result lives. It is the key `kLockName`,
/// made by a conditional write. Its holder keeps rewriting it, so one that stays the same for 20 s
/// is a dead writer's and is taken over. No two clocks are compared. A holder that is late with
/// that can change nothing below the prefix until it has caught up.
std::unique_ptr<StoreLock> lock_prefix(std::shared_ptr<Client> client,
                                       std::shared_ptr<const Cloud> cloud,
                                       const std::string& prefix);

}  // namespace zj
