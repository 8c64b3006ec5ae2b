#pragma once

#include <filesystem>
#include <string>

/// Files that are one GZIP or ZLIB stream, or several end to end.
namespace lockstep::io {

/// The first `count` bytes that a file inflates to. Fewer come from one that is not compressed.
std::string inflate_head(const std::filesystem::path& path, std::size_t count);

struct Unpacked {
  std::filesystem::path path;
  /// False if the stream is cut short or damaged: `path` then holds what came before that.
  bool whole;
};

/// An inflated copy in the user's cache, made unless there is one of the file as it is now. Any
/// number of processes may ask at once.
Unpacked unpack(const std::filesystem::path& path);

}  // namespace lockstep::io
