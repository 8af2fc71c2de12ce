#pragma once

#include <cstdint>
#include <mutex>

namespace zj {

/// What a mutex guards. Whoever holds one may take only those after it.
enum class Guarded : std::uint8_t { contexts, remote_stores, other };

/// Guards small state that outlives a fork. It is held across one, so a child finds that state
/// whole and unlocked. Hold it briefly.
std::mutex& process_mutex(Guarded state = Guarded::other);

/// How often this process and its ancestors have forked. It stays while a `process_mutex` is held.
unsigned fork_count() noexcept;
/// Differs between a process and each child that it forks.
unsigned generation() noexcept;

}  // namespace zj
