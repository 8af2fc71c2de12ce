#pragma once

#include <mutex>

namespace zj {

/// Guards small state that outlives a fork. It is held across one, so a child finds that state
/// whole and unlocked. Hold it briefly, and take no other lock meanwhile.
std::mutex& process_mutex();

}  // namespace zj
