#include "io/foreign_formats.hpp"

#include "core/fail.hpp"
#include "io/file.hpp"

namespace lockstep::io {
namespace {

using namespace std::string_view_literals;

constexpr const char* unpack = "Unpack it first.";
constexpr const char* convert_image = "Convert it to PNG, JPEG or TIFF.";
constexpr const char* convert_data =
    "Save its images as files in a folder for each class, or its table as CSV. A program can also "
    "give the values to data::arrays.";
constexpr const char* convert_pickle =
    "Load it in Python, and save weights as safetensors, images as files or a table as CSV.";
constexpr const char* download_again = "Download the file itself, and not its page.";

struct Format {
  std::string_view signature;
  const char* name;
  const char* advice;
  std::size_t offset = 0;
  /// What the head must hold besides.
  std::string_view telltale{};
};

constexpr Format formats[] = {
    {"version https://git-lfs", "a Git LFS pointer", "Fetch the real files with `git lfs pull`."},
    {"/annex/objects/", "a git-annex pointer", "Fetch the real files with `git annex get`."},
    {"\x93NUMPY", "a NumPy array (.npy)", convert_data},
    {"PK\3\4", "a NumPy archive (.npz)", convert_data, 0, ".npy"},
    {"PK\3\4", "a PyTorch checkpoint", convert_pickle, 0, "data.pkl"},
    {"PK\3\4", "a ZIP archive or a workbook", "Save the sheet as CSV, or unpack the archive."},
    {"\xd0\xcf\x11\xe0", "an Excel workbook", "Save the sheet as CSV."},
    {"PAR1\x15", "a Parquet file", convert_data},
    {"ARROW1", "an Arrow or Feather file", convert_data},
    {"\xff\xff\xff\xff", "an Arrow stream", convert_data, 0, "huggingface"},
    {"\x89HDF\r\n", "an HDF5 file", convert_data},
    {"MATLAB ", "a MATLAB file", convert_data, 0, "MAT-file"},
    {"SQLite format 3\0"sv, "an SQLite database", convert_data},
    {"\xde\xc0\xef\xbe", "an LMDB database", convert_data, 16},
    {"\x80\x02}", "a Python pickle", convert_pickle},
    {"\x80\x02\x8a", "a PyTorch checkpoint", convert_pickle},
    {"\x80\x03}", "a Python pickle", convert_pickle},
    {"\x80\x04\x95", "a Python pickle", convert_pickle},
    {"\x80\x05\x95", "a Python pickle", convert_pickle},
    {"ustar\0"sv, "a tar archive", unpack, 257},
    {"ustar  \0"sv, "a tar archive", unpack, 257},
    {"\x1f\x8b\x08", "a GZIP archive", unpack},
    {"BZh", "a bzip2 archive", unpack, 0, "1AY&SY"},
    {"\xfd\x37zXZ", "an xz archive", unpack},
    {"\x28\xb5\x2f\xfd", "a Zstandard archive", unpack},
    {"7z\xbc\xaf", "a 7-Zip archive", unpack},
    {"Rar!\x1a", "a RAR archive", unpack},
    {"DICM\2\0"sv, "a DICOM image", convert_image, 128},
    {"n+1\0"sv, "a NIfTI volume", convert_image, 344},
    {"\0\0\0\x0cjP  "sv, "a JPEG 2000 image", convert_image},
    {"\xff\x4f\xff\x51", "a JPEG 2000 image", convert_image},
    {"\0\0\0\x0cJXL "sv, "a JPEG XL image", convert_image},
    {"v/1\x01", "an OpenEXR image", convert_image},
    {"8BPS\0"sv, "a Photoshop image", convert_image},
    {"ftypmif1", "a HEIF image", convert_image, 4},
    {"ftypisom", "an MP4 video", "Save its frames as images.", 4},
    {"ftypmp4", "an MP4 video", "Save its frames as images.", 4},
    {"%PDF-", "a PDF document", convert_image},
    {"<", "an SVG drawing", convert_image, 0, "<svg"},
    {"<!DOCTYPE html", "a web page", download_again},
    {"<!doctype html", "a web page", download_again},
    {"<html", "a web page", download_again},
};

}  // namespace

void refuse_foreign_format(const std::string& opening, std::string_view head,
                           const std::string& file) {
  head = head.substr(0, format_head_size);
  for (const Format& format : formats) {
    if (format.offset < head.size() && head.substr(format.offset).starts_with(format.signature) &&
        head.find(format.telltale) != std::string_view::npos) {
      fail(ErrorKind::bad_data, "{} is {}, which Lockstep does not read.", opening, format.name,
           Subject(file), Hint("{}", format.advice));
    }
  }
}

void refuse_foreign_file(const std::filesystem::path& file) {
  refuse_foreign_format(file, read_head(file, format_head_size), file);
}

}  // namespace lockstep::io
