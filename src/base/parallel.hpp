#pragma once

#include <cstddef>
#include <functional>

#include "base/thread_pool.hpp"

namespace zj {

/// Runs `task` for each index below `count`, on this thread and on up to `helpers` of the pool's
/// that are free in time. Once all have ended it throws the first error, if there was one.
void for_each_index(ThreadPool& pool, std::size_t helpers, std::size_t count,
                    const std::function<void(std::size_t)>& task);

}  // namespace zj
