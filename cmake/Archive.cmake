# Zip stores decompress their entries, and check that names are UTF-8.
target_link_libraries(zj_store PRIVATE zj_format zj::bz2 zj::deflate zj::lzma zj::zstd)
