#pragma once

#include <memory>

#include "store/store.hpp"
#include "store/zip/zip_directory.hpp"

namespace zj {

struct ZipArchive {
  std::shared_ptr<Store> holder;
  std::shared_ptr<Object> file;
  std::shared_ptr<const std::vector<ZipEntry>> entries;
};

/// Reads the header of `entry`, which is one of `archive`'s, and with it the first `lead` bytes of
/// its data. Those of an entry that is not compressed go to `ahead`, if there is one.
void open_zip_entry(const std::shared_ptr<const ZipArchive>& archive, const ZipEntry& entry,
                    std::uint64_t lead, InitialRead* ahead, ThreadPool& blocking, OpenDone done);

}  // namespace zj
