#pragma once

#include "read/source/source.hpp"

namespace zj {

/// Reads local files by cuFile into staging memory on the device, so that the host never sees the
/// bytes. Null where `options.io` rules cuFile out.
std::unique_ptr<Source> make_cufile_source(const SourceOptions& options, Stats& stats);

}  // namespace zj
