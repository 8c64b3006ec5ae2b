// A record is an 8-byte length, its checksum, that many bytes, and their checksum.

#include "io/tfrecord.hpp"

#include <isa-l/crc.h>

#include <bit>

#include "core/fail.hpp"
#include "io/compressed.hpp"
#include "io/endian.hpp"
#include "io/file.hpp"
#include "io/foreign_formats.hpp"

namespace lockstep::io {
namespace {

constexpr std::int64_t length_size = 8;
constexpr std::int64_t checksum_size = 4;
constexpr std::int64_t header_size = length_size + checksum_size;
constexpr std::uint64_t largest_record = 1 << 30;

/// The masked CRC32C.
std::uint32_t checksum_of(std::string_view data) {
  // ISA-L only reads the bytes, and leaves the final inversion to its caller.
  auto* start = reinterpret_cast<unsigned char*>(const_cast<char*>(data.data()));
  return std::rotr(~crc32_iscsi(start, static_cast<int>(data.size()), ~0U), 15) + 0xa282ead8U;
}

/// Whether some bytes end in the checksum of those before.
bool checksum_matches(std::string_view checked) {
  const std::size_t size = checked.size() - checksum_size;
  return checksum_of(checked.substr(0, size)) == load_little_endian<std::uint32_t>(&checked[size]);
}

bool starts_with_header(std::string_view data) {
  return std::ssize(data) >= header_size && checksum_matches(data.substr(0, header_size));
}

bool is_compressed(const std::filesystem::path& path) {
  return !starts_with_header(read_head(path, header_size)) &&
         starts_with_header(inflate_head(path, header_size));
}

/// Where the first sound header from `offset` on starts, or else the file's size.
std::int64_t find_header(const InputFile& file, std::int64_t offset, std::int64_t file_size) {
  char piece[4096];
  for (;; offset += sizeof piece - header_size + 1) {
    const std::string_view data(piece, file.read_at(offset, piece));
    for (std::size_t at = 0; at + header_size <= data.size(); ++at) {
      if (load_little_endian<std::uint64_t>(&data[at]) <= largest_record &&
          starts_with_header(data.substr(at))) {
        return offset + static_cast<std::int64_t>(at);
      }
    }
    if (data.size() < sizeof piece) return file_size;
  }
}

std::string cut_short(std::int64_t expected, std::int64_t left) {
  return fmt::format("is cut short ({} bytes expected, {} left)", with_commas(expected),
                     with_commas(left));
}

std::string bad_checksum(std::string_view part) {
  return fmt::format("is damaged: the checksum of its {} does not match", part);
}

}  // namespace

bool is_tfrecord_file(const std::filesystem::path& path) {
  return starts_with_header(read_head(path, header_size)) || is_compressed(path);
}

std::string frame_record(std::string_view record) {
  std::string frame;
  frame.reserve(header_size + record.size() + checksum_size);
  append_little_endian<std::uint64_t>(frame, record.size());
  append_little_endian(frame, checksum_of(frame));
  frame += record;
  append_little_endian(frame, checksum_of(record));
  return frame;
}

void check_record_size(std::size_t size) {
  if (size <= largest_record) return;
  fail("a record of {} bytes is past the limit of 1 GiB.",
       with_commas(static_cast<long long>(size)), Hint("Split the example up."));
}

RecordFile::RecordFile(const std::filesystem::path& path, OnDamage on_damage)
    : name_(path.string()) {
  const Unpacked stored = is_compressed(path) ? unpack(path) : Unpacked{path, true};
  absolute_path_ = std::filesystem::absolute(stored.path);
  const InputFile file(stored.path);
  const std::int64_t file_size = file.size();
  const auto lose_record = [&](std::string_view fault) {
    if (on_damage == OnDamage::fail) {
      // A compressed file that is no TFRecord file may be a damaged one.
      if (const std::string head = read_head(path, format_head_size);
          size() == 0 && !head.starts_with("\x1f\x8b")) {
        refuse_foreign_format(locate(0) + " has no valid header. The file", head, path);
      }
      throw damage_error(size(), fault);
    }
    damage_.emplace(size(), fault);
    checksums_.push_back(0);
    offsets_.push_back(find_header(file, offsets_.back() + 1, file_size));
  };
  // A first record is demanded: an empty file is nearly always a copy that failed.
  while (offsets_.back() < file_size || size() == 0) {
    if (const std::string fault = index_next(file, file_size); !fault.empty()) lose_record(fault);
  }
  if (!stored.whole && !damage_.contains(size() - 1)) {
    lose_record("cannot be reached: the compressed stream is cut short or damaged");
  }
}

std::string RecordFile::index_next(const InputFile& file, std::int64_t file_size) {
  const std::int64_t offset = offsets_.back();
  char header[header_size];
  const auto got = static_cast<std::int64_t>(file.read_at(offset, header));
  if (got < header_size) return cut_short(header_size, got);
  if (!starts_with_header({header, header_size})) {
    if (offset > 0) return bad_checksum("length");
    return "has no valid header: the file is damaged, or is not a TFRecord file";
  }
  const auto length = load_little_endian<std::uint64_t>(header);
  if (length > largest_record)
    return fmt::format("claims {} bytes, and the limit is 1 GiB", length);
  const std::int64_t whole = header_size + static_cast<std::int64_t>(length) + checksum_size;
  if (whole > file_size - offset) return cut_short(whole, file_size - offset);
  char checksum[checksum_size] = {};
  (void)file.read_at(offset + whole - checksum_size, checksum);
  checksums_.push_back(load_little_endian<std::uint32_t>(checksum));
  offsets_.push_back(offset + whole);
  return {};
}

std::string RecordFile::read(std::int64_t record) const {
  if (const auto noted = damage_.find(record); noted != damage_.end()) {
    throw damage_error(record, noted->second);
  }
  const std::int64_t whole = offsets_.at(record + 1) - offsets_.at(record);
  std::string frame(whole, '\0');
  std::error_code ignored;
  const auto got =
      static_cast<std::int64_t>(std::filesystem::exists(absolute_path_, ignored)
                                    ? InputFile(absolute_path_).read_at(offsets_[record], frame)
                                    : 0);
  // All this held when the file was opened. Skipping does not cover it: the labels are the old
  // file's.
  if (got < whole || !starts_with_header(frame) ||
      load_little_endian<std::uint32_t>(&frame[whole - checksum_size]) != checksums_[record]) {
    fail(ErrorKind::io, "{} {}has changed since the file was opened.", Subject(locate(record)),
         got < whole ? cut_short(whole, got) + ", and so " : "", OsError(ESTALE),
         Hint("Put the first file back, or start anew on this one."));
  }
  if (!checksum_matches(std::string_view(frame).substr(header_size))) {
    throw damage_error(record, bad_checksum("contents"));
  }
  frame.erase(0, header_size).resize(whole - header_size - checksum_size);
  return frame;
}

std::string RecordFile::describe(std::int64_t record) const {
  return fmt::format("{}: record {}", name_, record);
}

std::string RecordFile::locate(std::int64_t record) const {
  return fmt::format("{} at byte {}", describe(record), with_commas(offsets_.at(record)));
}

Error RecordFile::damage_error(std::int64_t record, std::string_view fault) const {
  return make_error(
      ErrorKind::bad_data, "{} {}.", Subject(locate(record)), fault,
      Hint("Copy the file again, or pass {} to go on without it.", OptionName("skip_bad_records")));
}

}  // namespace lockstep::io
