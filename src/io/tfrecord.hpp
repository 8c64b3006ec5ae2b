#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::io {

/// Whether the first bytes of a file, 12 or more, are a record's length and its checksum.
bool starts_like_tfrecord(std::string_view head);

/// A TFRecord file, indexed once. It holds no descriptor between reads, so there may be any number
/// of them, and any number of threads may read one. Errors name file, record and byte offset.
class RecordFile {
 public:
  /// Checks the framing of every record. The contents are checked when they are read.
  explicit RecordFile(const std::filesystem::path& path);

  [[nodiscard]] std::int64_t size() const { return std::ssize(offsets_) - 1; }
  [[nodiscard]] std::string read(std::int64_t record) const;
  /// "train/03.tfrec: record 57".
  [[nodiscard]] std::string describe(std::int64_t record) const;
  /// "train/03.tfrec: record 57 at byte 811,204".
  [[nodiscard]] std::string locate(std::int64_t record) const;

 private:
  [[noreturn]] void fail_cut(std::int64_t record, std::int64_t expected, std::int64_t left) const;
  [[noreturn]] void fail_checksum(std::int64_t record, std::string_view part) const;

  std::string name_;
  std::filesystem::path absolute_path_;   ///< the working folder may change between reads
  std::vector<std::int64_t> offsets_{0};  ///< where each record starts, and the last one ends
};

}  // namespace lockstep::io
