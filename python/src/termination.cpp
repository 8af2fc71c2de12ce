// Pending writes, when the process is told to end.
#include <semaphore.h>
#include <unistd.h>
#include <zarrjet.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>
#include <tuple>

#include "bindings.hpp"

namespace zarrjet::python {
namespace {

sem_t terminating;
/// A forked child inherits the handler, but not the thread that it wakes.
std::atomic<pid_t> watching = 0;

void terminate_now() {
  std::ignore = std::signal(SIGTERM, SIG_DFL);
  ::kill(::getpid(), SIGTERM);
}

void on_sigterm(int /*number*/) {
  const int saved = errno;
  if (watching == ::getpid()) {
    ::sem_post(&terminating);
  } else {
    terminate_now();
  }
  errno = saved;
}

}  // namespace

void finish_writes_on_sigterm() {
  struct sigaction action{};
  ::sigaction(SIGTERM, nullptr, &action);
  const bool unclaimed = action.sa_handler == SIG_DFL || action.sa_handler == on_sigterm;
  if (!unclaimed || watching == ::getpid()) return;
  ::sem_init(&terminating, 0, 0);
  std::thread([] {
    while (::sem_wait(&terminating) != 0) continue;
    std::ignore = zj_wait_for_writes(nullptr);
    zj_report_lost_writes();
    terminate_now();
  }).detach();
  watching = ::getpid();
  action.sa_handler = on_sigterm;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGTERM, &action, nullptr);
}

}  // namespace zarrjet::python
