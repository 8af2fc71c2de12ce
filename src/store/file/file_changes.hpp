// Atomic changes to single files.
//
// A new file takes its name by a link, which fails if the name is taken. Whoever replaces or
// removes a file holds a lock on that file. So each change is one step, and needs no lock file.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "store/file/file_io.hpp"

namespace zj {

/// A place in a store's directory.
struct FilePlace {
  std::string root;
  /// `root` or below it.
  std::string path;
  Sync sync = Sync::none;

  /// Makes the directories from below `root` down to `directory`.
  void make_directories(const std::string& directory) const;
  /// Under `Sync::all`, syncs the directories from `directory` up to `root`. Any of them may be
  /// new.
  void sync_directories(std::string directory) const;
};

/// It makes only the directories below `node`. The preconditions of both name an `OpenFile`.
std::unique_ptr<Draft> draft_file(FilePlace place, const std::string& node);
bool erase_file(const FilePlace& place, const Precondition& expected);

/// Brings a file or a directory to the disk.
void sync_path(const std::string& path);

/// How the names of drafts begin, which a killed writer can leave behind.
inline constexpr std::string_view kDraftPrefix = ".zarrjet-draft-";

}  // namespace zj
