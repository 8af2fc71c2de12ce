// Stores that the caller implements.
#pragma once

#include <zarrjet/store.h>
#include <zarrjet/base.hpp>

namespace zarrjet {}  // namespace zarrjet
