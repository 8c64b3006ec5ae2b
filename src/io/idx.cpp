// The format: two zero bytes, an element type, a rank, that many big-endian sizes, the elements.

#include "io/idx.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "io/file.hpp"

namespace lockstep::io {
namespace {

constexpr char unsigned_bytes = 0x08;
constexpr char last_element_type = 0x0e;
constexpr int most_axes = 4;
constexpr std::int64_t piece_size = 1 << 20;

/// Reads a file in order, and inflates it if it is gzip.
class Stream {
 public:
  explicit Stream(const std::filesystem::path& path)
      : name_(path.string()), file_(gzopen(path.c_str(), "rbe")) {
    if (file_ != nullptr) return;
    const InputFile explains_why_not(path);
    fail(ErrorKind::io, "cannot read {}.", Subject(name_));
  }
  ~Stream() { gzclose(file_); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Fewer than `count` bytes come only at the end.
  std::string read(std::int64_t count) {
    std::string piece(count, '\0');
    const int got = gzread(file_, piece.data(), static_cast<unsigned>(count));
    int status = Z_OK;
    gzerror(file_, &status);
    if (got < 0 || status != Z_OK) {
      fail(ErrorKind::bad_data, "{} is {}.", Subject(name_),
           status == Z_BUF_ERROR ? "cut short" : "damaged", Hint("Copy the file again."));
    }
    piece.resize(got);
    return piece;
  }

 private:
  std::string name_;
  gzFile file_;
};

bool is_magic(const std::string& start) {
  return start.size() == 4 && start[0] == 0 && start[1] == 0 && start[2] >= unsigned_bytes &&
         start[2] <= last_element_type && start[3] >= 1 && start[3] <= most_axes;
}

Shape read_shape(Stream& stream, const std::string& name) {
  const std::string magic = stream.read(4);
  if (!is_magic(magic)) fail(ErrorKind::bad_data, "{} is not an IDX file.", Subject(name));
  if (magic[2] != unsigned_bytes) {
    fail(ErrorKind::bad_data,
         "{} holds IDX elements of type {:#04x}, and only unsigned bytes (0x08) are read.",
         Subject(name), static_cast<int>(magic[2]));
  }
  std::vector<std::int64_t> dims(static_cast<unsigned char>(magic[3]));
  double elements = 1;
  for (std::int64_t& size : dims) {
    const std::string digits = stream.read(4);
    if (digits.size() < 4) {
      fail(ErrorKind::bad_data, "{} is cut short in its header.", Subject(name),
           Hint("Copy the file again."));
    }
    for (const char digit : digits) size = size << 8 | static_cast<unsigned char>(digit);
    elements *= static_cast<double>(std::max<std::int64_t>(size, 1));
  }
  if (elements > 0x1p48) {
    fail(ErrorKind::bad_data, "{} is damaged: it claims the shape {}.", Subject(name),
         to_string(dims), Hint("Copy the file again."));
  }
  return dims;
}

std::string replace_last(std::string text, std::string_view from, std::string_view to) {
  const std::size_t position = text.rfind(from);
  if (position != std::string::npos) text.replace(position, from.size(), to);
  return text;
}

}  // namespace

bool is_idx_file(const std::filesystem::path& path) { return is_magic(Stream(path).read(4)); }

Array read_idx(const std::filesystem::path& path) {
  Stream stream(path);
  const Shape shape = read_shape(stream, path.string());
  const std::int64_t expected = shape.elements();
  // Memory grows with what is really there, not with what the header claims.
  std::vector<std::string> pieces;
  for (std::int64_t found = 0; found < expected;) {
    const std::string& piece =
        pieces.emplace_back(stream.read(std::min(piece_size, expected - found)));
    if (piece.empty()) {
      fail(ErrorKind::bad_data, "{} is cut short ({} bytes expected for the shape {}, {} found).",
           Subject(path.string()), with_commas(expected), to_string(shape), with_commas(found),
           Hint("Copy the file again."));
    }
    found += std::ssize(piece);
  }
  // Reading on to the end also makes zlib check the checksum.
  if (!stream.read(1).empty()) {
    fail(ErrorKind::bad_data, "{} is longer than its shape {} allows.", Subject(path.string()),
         to_string(shape), Hint("Copy the file again."));
  }
  Array array(u8, shape);
  std::byte* next = array.mutable_memory().data();
  for (const std::string& piece : pieces) {
    std::memcpy(next, piece.data(), piece.size());
    next += piece.size();
  }
  return array;
}

std::filesystem::path idx_label_file(const std::filesystem::path& images) {
  const std::string own =
      (images.extension() == ".gz" ? images.stem() : images.filename()).string();
  const std::string name = replace_last(replace_last(own, "images", "labels"), "idx3", "idx1");
  if (name == own) {
    fail(ErrorKind::missing_feature, "{} has no labels.", Subject(images.string()),
         OptionName("label"),
         Hint("Name the files as MNIST does: train-images-idx3-ubyte, and beside it "
              "train-labels-idx1-ubyte."));
  }
  for (const char* suffix : {"", ".gz"}) {
    std::filesystem::path labels = images.parent_path() / (name + suffix);
    std::error_code ignored;
    if (std::filesystem::exists(labels, ignored)) return labels;
  }
  fail(ErrorKind::missing_feature, "{} has no labels.", Subject(images.string()),
       OptionName("label"), Hint("Put its label file beside it, as {0} or {0}.gz.", name));
}

}  // namespace lockstep::io
