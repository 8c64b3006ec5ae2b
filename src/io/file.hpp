#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace lockstep::io {

std::string read_file(const std::filesystem::path& path);

/// The first `count` bytes of a file, or all of a shorter one.
std::string read_head(const std::filesystem::path& path, std::size_t count);

/// Writes a file that appears whole or not at all. Its folder must exist.
void write_file(const std::filesystem::path& path, std::string_view contents);

/// A file open for reading. Several threads may call `read_at` at once.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// In bytes. It is 0 for a pipe.
  [[nodiscard]] std::int64_t size() const;
  /// Returns the number of bytes read, which is short only at the end of the file.
  [[nodiscard]] std::size_t read_at(std::int64_t offset, std::span<char> into) const;
  /// The same from where the last call stopped, which works on a pipe too.
  [[nodiscard]] std::size_t read_next(std::span<char> into);

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// A file being written under a temporary name. `commit` puts it in place; without that, nothing
/// is left behind. A device or a pipe cannot be replaced, and is written to directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void append(std::string_view contents);
  void commit();
  /// Commits under another name in the same folder.
  void commit_as(std::filesystem::path path);

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;  ///< `path_` with its links followed
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// A hidden name in the same folder that no other thread or process will choose.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

/// Removes the files and folders of such names that a killed process left in a folder.
void remove_temporaries(const std::filesystem::path& folder);

/// A folder of such a name inside `parent`, which goes with all that is left in it.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::filesystem::path& parent);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Adds to the end of a file, and does not wait for the disk.
void append_to_file(const std::filesystem::path& path, std::string_view contents);

void make_folders(const std::filesystem::path& path);

/// Whether an exception came of a disk that is full or failing, or of a file that changed under its
/// reader. The same work may succeed later.
bool is_fault_of_storage(const std::exception_ptr& exception);

/// `code` is an `errno`.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, int code);

}  // namespace lockstep::io
