#pragma once

#include "codec/codec.hpp"
#include "codec/streams.hpp"

namespace zj {

/// A Blosc chunk.
///
/// c-blosc's own encoder reads the environment for each chunk, and so crashes if another thread
/// sets a variable while a write runs in the background.
Encoded encode_blosc(ConstBytes decoded, const Compression& how);

}  // namespace zj
