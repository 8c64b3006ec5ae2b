// A record is an 8-byte length, its checksum, that many bytes, and their checksum.

#include "io/tfrecord.hpp"

#include <isa-l/crc.h>

#include <bit>

#include "core/fail.hpp"
#include "io/endian.hpp"
#include "io/file.hpp"

namespace lockstep::io {
namespace {

constexpr std::int64_t length_size = 8;
constexpr std::int64_t checksum_size = 4;
constexpr std::int64_t header_size = length_size + checksum_size;
constexpr std::uint64_t largest_record = 1 << 30;

/// Whether some bytes end in the masked CRC32C of those before.
bool checksum_matches(std::span<const char> checked) {
  const char* data = checked.data();
  const std::int64_t size = std::ssize(checked) - checksum_size;
  // ISA-L only reads the bytes, and leaves the final inversion to its caller.
  auto* start = reinterpret_cast<unsigned char*>(const_cast<char*>(data));
  const std::uint32_t crc = ~crc32_iscsi(start, static_cast<int>(size), ~0U);
  return std::rotr(crc, 15) + 0xa282ead8U == load_little_endian<std::uint32_t>(data + size);
}

}  // namespace

bool starts_like_tfrecord(std::string_view head) {
  return std::ssize(head) >= header_size && checksum_matches(head.substr(0, header_size));
}

RecordFile::RecordFile(const std::filesystem::path& path) : name_(path.string()) {
  const InputFile file(path);
  absolute_path_ = std::filesystem::absolute(path);
  const std::int64_t file_size = file.size();
  // A first record is demanded: an empty file is nearly always a copy that failed.
  while (offsets_.back() < file_size || size() == 0) {
    const std::int64_t record = size();
    const std::int64_t offset = offsets_.back();
    char header[header_size];
    const auto got = static_cast<std::int64_t>(file.read_at(offset, header));
    if (got < header_size) fail_cut(record, header_size, got);
    if (!checksum_matches(header)) {
      if (record > 0) fail_checksum(record, "length");
      if (std::string_view(header, header_size).starts_with("\x1f\x8b\x08")) {
        fail("{} is compressed with gzip.\n  Decompress it first, with gunzip.", name_);
      }
      fail(
          "{} has no valid header: the file is damaged, or is not a TFRecord file.\n"
          "  Check the path, or copy the file again.",
          locate(record));
    }
    const auto length = load_little_endian<std::uint64_t>(header);
    if (length > largest_record) {
      fail("{} claims {} bytes, and the limit is 1 GiB.", locate(record), length);
    }
    const std::int64_t whole = header_size + static_cast<std::int64_t>(length) + checksum_size;
    if (whole > file_size - offset) fail_cut(record, whole, file_size - offset);
    offsets_.push_back(offset + whole);
  }
}

std::string RecordFile::read(std::int64_t record) const {
  const std::int64_t whole = offsets_.at(record + 1) - offsets_.at(record);
  std::string frame(whole, '\0');
  const auto got =
      static_cast<std::int64_t>(InputFile(absolute_path_).read_at(offsets_[record], frame));
  if (got < whole) fail_cut(record, whole, got);
  if (!starts_like_tfrecord(frame)) fail_checksum(record, "length");
  if (!checksum_matches(std::span(frame).subspan(header_size))) fail_checksum(record, "contents");
  frame.erase(0, header_size).resize(whole - header_size - checksum_size);
  return frame;
}

std::string RecordFile::describe(std::int64_t record) const {
  return fmt::format("{}: record {}", name_, record);
}

std::string RecordFile::locate(std::int64_t record) const {
  return fmt::format("{} at byte {}", describe(record), with_commas(offsets_.at(record)));
}

void RecordFile::fail_cut(std::int64_t record, std::int64_t expected, std::int64_t left) const {
  fail("{} is cut short ({} bytes expected, {} left).\n  Copy the file again.", locate(record),
       with_commas(expected), with_commas(left));
}

void RecordFile::fail_checksum(std::int64_t record, std::string_view part) const {
  fail("{} is damaged: the checksum of its {} does not match.\n  Copy the file again.",
       locate(record), part);
}

}  // namespace lockstep::io
