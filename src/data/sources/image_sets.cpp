#include "data/sources/image_sets.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/sources/names.hpp"
#include "io/csv_file.hpp"
#include "io/file.hpp"
#include "io/idx.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

/// Any text counts as a list of images, which spares reading it twice.
Layout rough_layout(const Listing& found, const Paths& records) {
  if (!records.empty()) return Layout::tfrecords;
  if (found.files.size() != 1 || !found.folders.empty() || is_image_file(found.files.front())) {
    return Layout::image_files;
  }
  const std::filesystem::path& file = found.files.front();
  if (is_one_of(io::lower_case(file.extension().string()), {".csv", ".tsv", ".xls", ".xlsx"}) ||
      io::starts_like_text(io::read_head(file, 64))) {
    return Layout::image_list;
  }
  if (io::is_idx_file(file)) return Layout::idx;
  fail(
      "{} is not a TFRecord, CSV or IDX file or an image, or its start is damaged.\n"
      "  Check the path, or copy the file again.",
      file.string());
}

}  // namespace

Layout layout_of(const std::string& path, Location where) {
  const CallSite site(where);
  const Listing found = find(path);
  const Layout layout = rough_layout(found, record_files(found.files));
  const bool is_table = layout == Layout::image_list && !lists_images(io::CsvFile(found.files[0]));
  return is_table ? Layout::table : layout;
}

ImageSet images(const std::string& path, const ImageOptions& options, Location where) {
  const CallSite site(where);
  for (const std::string& name : options.keep) {
    if (is_one_of(name, {"image", "id", "label"})) {
      fail("cannot keep the feature \"{}\": the set has one of that name itself.", name);
    }
  }
  const Listing found = find(path);
  const Paths records = record_files(found.files);
  switch (rough_layout(found, records)) {
    case Layout::tfrecords: return record_images(records, options);
    case Layout::idx: return idx_images(found.files.front(), options);
    case Layout::image_files: return file_images(path, found, options);
    default: return listed_images(found.files.front(), options);
  }
}

}  // namespace lockstep::data
