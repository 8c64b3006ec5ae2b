#include "support/records.hpp"

#include <bit>

namespace lockstep::test {
namespace {

std::string varint(std::uint64_t value) {
  std::string text;
  for (; value >= 128; value >>= 7) text += static_cast<char>(value | 128);
  return text + static_cast<char>(value);
}

std::string field(int number, const std::string& contents) {
  return varint(number << 3 | 2) + varint(contents.size()) + contents;
}

std::string feature_bytes(const Array& array) {
  std::string list;
  if (array.dtype() == bytes) {
    for (const std::string& value : array.values<std::string>()) list += field(1, value);
    return field(1, list);
  }
  if (array.dtype() == f32) {
    for (const float value : array.values()) {
      list += little_endian(std::bit_cast<std::uint32_t>(value), 4);
    }
    return field(2, field(1, list));
  }
  for (const std::int64_t value : array.values<std::int64_t>()) list += varint(value);
  return field(3, field(1, list));
}

std::string with_checksum(const std::string& data) {
  std::uint32_t crc = ~0U;
  for (const char byte : data) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 == 1 ? 0x82f63b78 : 0);
  }
  return data + little_endian(std::rotr(~crc, 15) + 0xa282ead8U, 4);
}

}  // namespace

std::string little_endian(std::uint64_t value, int size) {
  std::string text;
  for (int i = 0; i < size; ++i) text += static_cast<char>(value >> 8 * i);
  return text;
}

std::string big_endian(std::uint64_t value, int size) {
  const std::string text = little_endian(value, size);
  return {text.rbegin(), text.rend()};
}

std::string example_bytes(const Arrays& features) {
  std::string entries;
  for (const auto& [name, array] : features) {
    entries += field(1, field(1, name) + field(2, feature_bytes(array)));
  }
  return field(1, entries);
}

std::string tfrecord_bytes(const std::vector<std::string>& records) {
  std::string file;
  for (const std::string& record : records) {
    file += with_checksum(little_endian(record.size(), 8)) + with_checksum(record);
  }
  return file;
}

std::string idx_bytes(const Shape& shape, const std::string& elements) {
  std::string file = big_endian(0x0800 + shape.rank(), 4);
  for (const std::int64_t size : shape) file += big_endian(size, 4);
  return file + elements;
}

}  // namespace lockstep::test
