// A coefficient takes one lookup, whose result says how far to shift for the next. That chain, of
// about seven cycles, is the limit.
#include "data/image/jpeg_scan.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

// Most systems install the header of libjpeg's modules. The hook has had its place in it since
// 1998.
#if __has_include(<jpegint.h>)
#include <jpegint.h>
#define LOCKSTEP_JPEG_HOOK 1
#else
#define LOCKSTEP_JPEG_HOOK 0
#endif

namespace lockstep::image {
namespace {

constexpr std::size_t last = DCTSIZE2 - 1;
constexpr std::uint8_t end_of_block = DCTSIZE2;
/// Zeros after a segment: a unit's blocks could take 31 bits for each coefficient.
constexpr std::size_t slack = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * 4 + 32;

/// Where each coefficient lies in its block. They come along the diagonals, up one and down the
/// next.
constexpr auto zigzag = [] {
  std::array<std::uint8_t, DCTSIZE2> places{};
  int count = 0;
  for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      const int column = diagonal - row;
      if (row < DCTSIZE && column < DCTSIZE) places[count++] = row * DCTSIZE + column;
    }
  }
  return places;
}();

}  // namespace

// libjpeg has checked by now that the codes fit their lengths, and that a first coefficient has at
// most 15 bits.
ScanReader::Table::Table(const JHUFF_TBL& source, bool is_dc) {
  std::uint32_t end = 0;
  const UINT8* symbol = source.huffval;
  for (int length = 1; length <= 16; ++length) {
    for (int i = 0; i < source.bits[length]; ++i, ++symbol) {
      const int size = *symbol % 16;
      const int run = *symbol / 16;
      const bool ends_block = !is_dc && size == 0 && run != 15;
      const Code code{static_cast<std::uint8_t>(length + size),
                      static_cast<std::uint8_t>(ends_block ? end_of_block : run),
                      static_cast<std::uint16_t>((1 << size) - 1), (1U << size) / 2};
      const std::uint32_t begin = std::exchange(end, end + (1 << (16 - length)));
      if (length > short_bits) {
        long_codes.emplace_back(end, code);
      } else {
        std::fill_n(&short_codes.at(begin >> (16 - short_bits)), 1 << (short_bits - length), code);
      }
    }
  }
}

inline const ScanReader::Code* ScanReader::Table::find_long(std::uint64_t bits) const {
  for (const auto& [end, code] : long_codes) {
    if (bits >> 48 < end) return &code;
  }
  return nullptr;
}

inline void ScanReader::Bits::refill() {
  std::uint64_t more = 0;
  std::memcpy(&more, next, sizeof more);
  if constexpr (std::endian::native == std::endian::little) more = __builtin_bswap64(more);
  bits |= more >> count;
  next += (63 - count) / 8;
  count |= 56;
}

inline JCOEF ScanReader::Bits::take(const Code& code) {
  const std::uint32_t value = std::rotl(bits, code.bits) & code.mask;
  bits <<= code.bits;
  count -= code.bits;
  return static_cast<JCOEF>(value -
                            (code.mask & (static_cast<std::int32_t>(value - code.half) >> 31)));
}

bool ScanReader::suits(const jpeg_decompress_struct& info) {
  return LOCKSTEP_JPEG_HOOK != 0 && info.progressive_mode == FALSE && info.arith_code == FALSE &&
         info.data_precision == 8 && info.comps_in_scan == info.num_components && info.Ss == 0 &&
         info.Se == DCTSIZE2 - 1;
}

ScanReader::ScanReader(jpeg_decompress_struct& info,
                       [[maybe_unused]] ::boolean (*read)(j_decompress_ptr, JBLOCKROW*))
    : info_(info) {
  tables_.reserve(2 * info.comps_in_scan);
  for (int i = 0; i < info.comps_in_scan; ++i) {
    tables_.emplace_back(*info.dc_huff_tbl_ptrs[info.cur_comp_info[i]->dc_tbl_no], true);
    tables_.emplace_back(*info.ac_huff_tbl_ptrs[info.cur_comp_info[i]->ac_tbl_no], false);
  }
  segment_.reserve(info.src->bytes_in_buffer + slack);
  start_segment();
#if LOCKSTEP_JPEG_HOOK
  info.entropy->decode_mcu = read;
#endif
}

/// Moves libjpeg's source, which holds the whole file, on to the next marker.
void ScanReader::start_segment() {
  const JOCTET* at = info_.src->next_input_byte;
  const JOCTET* const end = at + info_.src->bytes_in_buffer;
  segment_.clear();
  for (bool goes_on = true; goes_on;) {
    const auto* escape = static_cast<const JOCTET*>(std::memchr(at, 0xFF, end - at));
    if (escape == nullptr) escape = end;
    goes_on = end - escape > 1 && escape[1] == 0;
    segment_.insert(segment_.end(), at, escape + (goes_on ? 1 : 0));
    at = escape + (goes_on ? 2 : 0);
  }
  info_.src->next_input_byte = at;
  info_.src->bytes_in_buffer = end - at;
  segment_bits_ = 8 * std::ssize(segment_);
  segment_.resize(segment_.size() + slack);
  input_ = {segment_.data()};
  last_dc_ = {};
  units_in_segment_ = 0;
}

bool ScanReader::restart() {
  jpeg_source_mgr& source = *info_.src;
  if (source.bytes_in_buffer < 2 || source.next_input_byte[1] != JPEG_RST0 + restarts_++ % 8) {
    return false;
  }
  source.next_input_byte += 2;
  source.bytes_in_buffer -= 2;
  start_segment();
  return true;
}

inline bool ScanReader::read_block(int component, JCOEF* block) {
  // A copy, which stays in registers.
  Bits input = input_;
  JCOEF value = 0;
  const auto read = [&](const Table& table) __attribute__((always_inline)) {
    const Code* code = &table.find_short(input.bits);
    if (code->bits > 0) [[likely]] {
      value = input.take(*code);
      return code;
    }
    input.refill();
    code = table.find_long(input.bits);
    if (code != nullptr) value = input.take(*code);
    input.refill();
    return code;
  };
  input.refill();
  if (read(tables_[2 * component]) == nullptr) return false;
  last_dc_[component] += value;
  block[0] = static_cast<JCOEF>(last_dc_[component]);
  const Table& table = tables_[2 * component + 1];
  std::size_t k = 0;
  const Code* code = nullptr;
  const auto read_inner = [&]() __attribute__((always_inline)) {
    code = read(table);
    if (code == nullptr) return false;
    k += code->run + 1;
    if (k >= last) return false;
    block[zigzag[k]] = value;
    return true;
  };
  // A refill leaves 56 bits or more, and a short code with its value has at most 25.
  while (true) {
    input.refill();
    if (!read_inner()) break;
    if (!read_inner()) break;
  }
  if (k == last) block[last] = value;
  input_ = input;
  return code != nullptr && (k == last || code->run == end_of_block);
}

bool ScanReader::read_unit(JBLOCKROW* blocks) {
  const unsigned interval = info_.restart_interval;
  if (interval > 0 && units_in_segment_ == interval && !restart()) return false;
  ++units_in_segment_;
  for (int i = 0; i < info_.blocks_in_MCU; ++i) {
    if (!read_block(info_.MCU_membership[i], *blocks[i])) return false;
  }
  return 8 * (input_.next - segment_.data()) - input_.count <= segment_bits_;
}

}  // namespace lockstep::image
