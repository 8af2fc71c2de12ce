// What cuFile will take from its environment and from cufile.json, found without loading it.
#pragma once

#include <string>

namespace zj::cufile {

bool p2pdma_is_configured();

/// Unless the user has chosen a place, sends cuFile's log to a private temporary folder instead of
/// the working directory. It sets CUFILE_LOGFILE_PATH, which every version honours.
void redirect_log();

}  // namespace zj::cufile
