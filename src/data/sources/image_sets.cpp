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
  fail(ErrorKind::bad_data,
       "{} is not a TFRecord, CSV or IDX file or an image, or its start is damaged.",
       Subject(file.string()), Hint("Check the path, or copy the file again."));
}

void validate_labels(const ImageOptions& options) {
  if (options.labels.empty()) return;
  if (!options.label.empty() || !options.classes.empty()) {
    fail("{} takes the place of {} and {}.", OptionName("labels"), OptionName("label"),
         OptionName("classes"), Hint("Leave those out."));
  }
  for (const std::string& name : options.labels.names()) {
    if (is_one_of(name, {"image", "id"}) || std::ranges::count(options.keep, name) > 0) {
      fail("\"{}\" cannot be a label: the set has another feature of that name.", name);
    }
  }
}

ImageSet open_images(const std::string& path, const ImageOptions& options) {
  const Listing found = find(path);
  const Paths records = record_files(found.files);
  const Layout layout = rough_layout(found, records);
  if (layout == Layout::tfrecords) return record_images(records, options);
  if (layout == Layout::image_list) return listed_images(found.files.front(), options);
  if (options.labelled && !options.labels.empty()) {
    fail("{} has one label to an image, and not {}.", path, quoted_list(options.labels.names()),
         Hint("Several need TFRecords or a CSV file."));
  }
  ImageSet set = layout == Layout::idx ? idx_images(found.files.front(), options)
                                       : file_images(path, found, options);
  if (options.labelled) set.labels = {{"label", set.classes}};
  return set;
}

}  // namespace

std::vector<WantedLabel> wanted_labels(const ImageOptions& options, const std::string& source) {
  if (!options.labelled) return {};
  if (options.labels.empty()) return {{"label", source, options.classes}};
  std::vector<WantedLabel> all;
  for (const auto& [name, classes] : options.labels) all.push_back({name, name, classes});
  return all;
}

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
  validate_labels(options);
  ImageSet set = open_images(path, options);
  if (options.labelled && options.labels.empty()) set.classes = set.labels["label"];
  return set;
}

}  // namespace lockstep::data
