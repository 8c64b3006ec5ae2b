#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <utility>
#include <vector>

// This needs FILE to have been declared.
#include <jpeglib.h>

namespace lockstep::image {

/// Reads the Huffman codes of a baseline JPEG for libjpeg, which does all the rest. In libjpeg they
/// are half of the time that a photo takes. This judges nothing: at anything unusual it gives up,
/// and libjpeg is to read the file by itself.
class ScanReader {
 public:
  /// Whether the file is one sequential scan, and libjpeg has the hook. Ask after the header.
  static bool suits(const jpeg_decompress_struct& info);

  /// Call it after `jpeg_start_decompress`. `read` must forward to `read_unit`.
  ScanReader(jpeg_decompress_struct& info, ::boolean (*read)(j_decompress_ptr, JBLOCKROW*));

  /// Fills the blocks of one minimum coded unit, which are zero. False if it gives up.
  bool read_unit(JBLOCKROW* blocks);

 private:
  struct Code {
    /// The bits of the code and of the value after it; 0 for a code that is not in the table.
    std::uint8_t bits = 0;
    /// The zeros before the value.
    std::uint8_t run = 0;
    /// Of the value's bits.
    std::uint16_t mask = 0;
    /// Values below this stand for negative ones.
    std::uint32_t half = 0;
  };

  struct Table {
    static constexpr int short_bits = 10;

    Table(const JHUFF_TBL& source, bool is_dc);
    /// The code that the highest bits start with.
    [[nodiscard]] const Code& find_short(std::uint64_t bits) const {
      return short_codes[bits >> (64 - short_bits)];
    }
    /// Null if there is none.
    [[nodiscard]] const Code* find_long(std::uint64_t bits) const;

    std::array<Code, 1 << short_bits> short_codes{};
    /// The longer codes in ascending order, each with the first 16 bits that lie beyond it.
    std::vector<std::pair<std::uint32_t, Code>> long_codes;
  };

  /// The next `count` bits are the highest of `bits`.
  struct Bits {
    void refill();
    JCOEF take(const Code& code);

    const std::uint8_t* next = nullptr;
    std::uint64_t bits = 0;
    unsigned count = 0;
  };

  void start_segment();
  bool restart();
  bool read_block(int component, JCOEF* block);

  jpeg_decompress_struct& info_;
  /// For each component, those of its first coefficient and of the others.
  std::vector<Table> tables_;
  /// The data up to the next marker without its escapes, and then zeros.
  std::vector<std::uint8_t> segment_;
  std::int64_t segment_bits_ = 0;
  Bits input_;
  std::array<unsigned, MAX_COMPS_IN_SCAN> last_dc_{};
  unsigned units_in_segment_ = 0;
  unsigned restarts_ = 0;
};

}  // namespace lockstep::image
