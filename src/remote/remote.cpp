#include "remote/remote.hpp"
