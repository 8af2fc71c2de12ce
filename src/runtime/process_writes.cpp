#include "runtime/process_writes.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "base/per_process.hpp"
#include "store/store.hpp"

namespace zj {
namespace {

struct Listed {
  std::string place;
  std::shared_ptr<Request> request;
};

/// Under `process_mutex`.
struct ProcessWrites {
  std::map<const Request*, Listed> pending;
  /// Their contexts keep them for as long as nobody has seen their errors.
  std::vector<std::weak_ptr<Request>> failed;
  bool lost = false;
};

void settle_exit_status(int status, void* /*unused*/);

/// Needs the lock.
ProcessWrites& process_writes() {
  [[maybe_unused]] static const int registered = ::on_exit(settle_exit_status, nullptr);
  return per_process<ProcessWrites>();
}

std::vector<Listed> pending_below(const std::string& place) {
  std::vector<Listed> found;
  const std::scoped_lock lock(process_mutex());
  for (const auto& [key, write] : process_writes().pending) {
    const bool below = write.place.starts_with(place) &&
                       (write.place.size() == place.size() || write.place[place.size()] == '/');
    if (below || place.empty()) found.push_back(write);
  }
  return found;
}

void settle_exit_status(int status, void* /*unused*/) {
  // There is no waiting for these: their memory and the CUDA driver may be gone.
  for (const auto& [place, request] : pending_below("")) {
    if (request->wait(0) || request->awaited()) continue;
    const Array& array = *request->bound().entries().front().array;
    report_lost_write(Error(ErrorCode::cancelled, "the program ended before the write did")
                          .at(array.store->locate(array.prefix)));
  }
  // glibc runs the remaining handlers, and then takes this status.
  if (report_lost_writes() && status == 0)
    std::exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

ListedWrite::ListedWrite(std::string place, const std::shared_ptr<Request>& request)
    : request_(request) {
  request->on_lost = report_lost_write;
  const std::scoped_lock lock(process_mutex());
  process_writes().pending.emplace(request.get(), Listed{std::move(place), request});
}

ListedWrite::~ListedWrite() {
  const bool unreported = request_->unreported();
  const std::scoped_lock lock(process_mutex());
  ProcessWrites& all = process_writes();
  all.pending.erase(request_.get());
  if (!unreported) return;
  if (all.failed.size() == all.failed.capacity()) {
    std::erase_if(all.failed, [](const auto& request) { return request.expired(); });
  }
  all.failed.push_back(request_);
}

void wait_for_writes(const std::string& place) {
  for (const Listed& write : pending_below(place)) {
    while (!write.request->wait(kInterruptInterval.count())) check_interrupt();
  }
}

void report_lost_write(const Error& error) {
  std::ignore = std::fprintf(stderr, "zarrjet: a background write failed: %s\n", error.what());
  const std::scoped_lock lock(process_mutex());
  process_writes().lost = true;
}

bool report_lost_writes() {
  // A write that has just ended may still be listed as pending.
  std::vector<std::weak_ptr<Request>> ended;
  for (const Listed& write : pending_below("")) ended.push_back(write.request);
  std::unique_lock lock(process_mutex());
  std::ranges::move(std::exchange(process_writes().failed, {}), std::back_inserter(ended));
  lock.unlock();
  for (const auto& entry : ended) {
    try {
      const auto request = entry.lock();
      if (request && request->wait(0) && request->unreported()) request->result();
    } catch (const Error& error) {
      report_lost_write(error);
    }
  }
  lock.lock();
  return process_writes().lost;
}

}  // namespace zj
