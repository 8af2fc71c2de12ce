// What the fake NVIDIA driver and the fake cuFile share.
#pragma once

#include <functional>

#define FAKE_API extern "C" __attribute__((visibility("default")))

namespace fake {

/// Runs `work` on the stream's own thread, after what was queued before.
void enqueue(void* stream, std::function<void()> work);

/// Where the host can reach memory. Any address that is not the GPU's is its own answer.
void* backing(const void* address);
bool on_gpu(const void* address);
bool has_context();

/// The code that FAKE_CUFILE_FAIL, as "name:code", gives the call of this name, or 0.
int failure(const char* name);

}  // namespace fake
