#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/array.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// Writes a file that appears whole or not at all, like every file that Lockstep writes.
void write_file(const std::filesystem::path& path, std::string_view contents,
                Location where = Location::current());

/// Makes a folder, and for as long as it lives makes another lock on that folder an error. Files
/// that a killed process left half written there are removed. On a file system without locks, it
/// keeps nobody out.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder, Location where = Location::current());

 private:
  std::shared_ptr<const int> descriptor_;
};

/// Reads a safetensors file. F16, BF16 and F64 entries come back as `f32`.
Arrays read_safetensors(const std::filesystem::path& path, Location where = Location::current());

/// Writes a safetensors file.
void write_safetensors(const std::filesystem::path& path, const Arrays& arrays,
                       Location where = Location::current());

/// Reads a CSV file as spreadsheets save them: the separator, the encoding and the header are
/// found, and cells are trimmed. The first row is the header: "1", "2" and so on, if the file has
/// none.
std::vector<std::vector<std::string>> read_csv(const std::filesystem::path& path,
                                               Location where = Location::current());

/// For `write_csv`.
struct CsvOptions {
  /// A cell that a spreadsheet would run as a formula gets a `'` before it, with a warning.
  bool formula_guard = true;
};

/// Writes rows of text as CSV, quoting the cells that need it. The first row is the header.
void write_csv(const std::filesystem::path& path, const std::vector<std::vector<std::string>>& rows,
               Location where = Location::current());
void write_csv(const std::filesystem::path& path, const std::vector<std::vector<std::string>>& rows,
               CsvOptions options, Location where = Location::current());

/// Writes `tf.train.Example` records to a TFRecord file, which appears at `close` or not at all.
class RecordWriter {
 public:
  /// Nothing is at `path` until `close`.
  explicit RecordWriter(const std::filesystem::path& path, Location where = Location::current());

  /// The format has flat lists alone: a `u8` array is stored as one string of its bytes, and other
  /// integers as `i64`. `data::decode_raw` gives the dtype and shape back.
  void write(const Arrays& example, Location where = Location::current());
  /// Puts the file in its place.
  void close(Location where = Location::current());

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::shared_ptr<State> state_;
};

}  // namespace lockstep

#pragma GCC visibility pop
