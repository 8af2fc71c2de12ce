#pragma once

#include <functional>
#include <memory>

#include "store/callback/callbacks.hpp"
#include "store/schemes.hpp"

struct zj_store {
  std::shared_ptr<const zj::Callbacks> callbacks;
};

struct zj_credential_source {
  std::function<zj::Credentials()> fetch;
};
