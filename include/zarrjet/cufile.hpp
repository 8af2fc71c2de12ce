// Files that are read into, and written from, GPU memory.
#pragma once

#include <zarrjet/cufile.h>
#include <zarrjet/base.hpp>

namespace zarrjet {}  // namespace zarrjet
