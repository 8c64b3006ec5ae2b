#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/error.hpp"

namespace lockstep::io {

class InputFile;

/// Whether a file starts with a record's length and its checksum, as it is or once inflated.
bool is_tfrecord_file(const std::filesystem::path& path);

/// A record as it stands in a file: with its length before it, and the checksums.
std::string frame_record(std::string_view record);

/// Fails for a record that is too large to be read back.
void check_record_size(std::size_t size);

/// A TFRecord file, indexed once. It holds no descriptor between reads, so there may be any number
/// of them, and any number of threads may read one. Errors name file, record and byte offset. A
/// compressed file is read from its unpacked copy, and offsets count in that.
class RecordFile {
 public:
  enum class OnDamage : std::uint8_t {
    fail,
    note  ///< the bytes up to the next sound header count as one record, which cannot be read
  };

  /// Checks the framing of every record. The contents are checked when they are read.
  explicit RecordFile(const std::filesystem::path& path, OnDamage on_damage = OnDamage::fail);

  [[nodiscard]] std::int64_t size() const { return std::ssize(offsets_) - 1; }
  [[nodiscard]] std::string read(std::int64_t record) const;
  /// By record, the fault that was noted in its framing, such as "is cut short".
  [[nodiscard]] const std::map<std::int64_t, std::string>& damage() const { return damage_; }
  /// "train/03.tfrec: record 57".
  [[nodiscard]] std::string describe(std::int64_t record) const;
  /// "train/03.tfrec: record 57 at byte 811,204".
  [[nodiscard]] std::string locate(std::int64_t record) const;
  /// The error for a record that has a fault, such as one from `damage`.
  [[nodiscard]] Error damage_error(std::int64_t record, std::string_view fault) const;

 private:
  /// Adds the record that starts where the last one ends, or says what is wrong with it.
  [[nodiscard]] std::string index_next(const InputFile& file, std::int64_t file_size);

  std::string name_;
  std::filesystem::path absolute_path_;   ///< the working folder may change between reads
  std::vector<std::int64_t> offsets_{0};  ///< where each record starts, and the last one ends
  std::vector<std::uint32_t> checksums_;  ///< of each record's contents, as they were stored
  std::map<std::int64_t, std::string> damage_;
};

}  // namespace lockstep::io
