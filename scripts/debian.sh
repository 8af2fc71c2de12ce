# shellcheck shell=bash
# Sourced by the set-up scripts, from the repository's root.

# debian_unpack FOLDER PACKAGE unpacks a package of the system's distribution there, with those of
# its dependencies that are not installed. It needs no root.
debian_unpack() {
  local folder=$PWD/$1 archive
  rm -rf "$folder"
  mkdir -p "$folder"/apt/{lists,archives}/partial
  local apt=(apt-get --quiet=2 -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt"
    -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id --user --name)")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --reinstall --no-install-recommends "$2"
  for archive in "$folder"/apt/archives/*.deb; do dpkg --extract "$archive" "$folder"; done
  rm -r "$folder/apt"
}
