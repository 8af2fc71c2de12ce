#pragma once
// TEMPORARY
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
namespace zj {
inline std::size_t tune(const char* name, std::size_t value) {
  char key[32] = "ZJ_";
  for (int i = 0; name[i]; ++i) key[3 + i] = name[i];
  const char* text = std::getenv(key);
  return text ? std::atol(text) : value;
}
}  // namespace zj
#define TRACE(what, a, b)                                                   \
  do {                                                                      \
    if (zj::tune("TRACE", 0))                                               \
      std::fprintf(stderr, "T %.3f %s %zu %zu\n",                           \
                   std::chrono::duration<double, std::milli>(               \
                       std::chrono::steady_clock::now().time_since_epoch()) \
                       .count(),                                            \
                   what, (size_t)(a), (size_t)(b) / 16 % 1000);             \
  } while (0)
