#include "core/fail.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/names.hpp"
#include "data/sources/sheet.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t sampled_rows = 10;

/// Finds the files that a list names. Lists often leave out the folder and the ending.
class FileFinder {
 public:
  explicit FileFinder(const fs::path& list) {
    const fs::path beside = list.parent_path();
    const std::string stem = list.stem().string();
    std::error_code ignored;
    folders_.push_back(beside);
    for (const std::string& name : {stem, stem + "_images", std::string("images")}) {
      if (fs::is_directory(beside / name, ignored)) folders_.push_back(beside / name);
    }
  }

  /// Empty if there is none.
  [[nodiscard]] std::string find(std::string_view cell) const {
    std::string name(cell);
    std::ranges::replace(name, '\\', '/');
    std::error_code ignored;
    for (const char* ending : {"", ".jpg", ".png", ".jpeg", ".JPG", ".JPEG", ".webp", ".bmp"}) {
      for (const fs::path& folder : folders_) {
        const fs::path file = folder / (name + ending);
        if (fs::is_regular_file(file, ignored)) return file.string();
      }
    }
    return {};
  }

 private:
  Paths folders_;
};

/// The columns whose first cells are images that exist; or, failing that, are named like images.
std::vector<std::size_t> image_columns(const io::CsvFile& file) {
  const FileFinder finder(file.name());
  std::vector<std::size_t> found;
  std::vector<std::size_t> named;
  // A list has few columns, and a wide table must not cost a look at the disk for each.
  for (std::size_t column = 0; column < std::min<std::size_t>(file.columns().size(), 64);
       ++column) {
    int files = 0;
    int names = 0;
    // A label such as 3 may be a file's name too, but then several rows name the same file.
    std::vector<std::string_view> seen;
    for (std::int64_t row = 0; row < std::min(file.rows(), sampled_rows); ++row) {
      const std::string_view cell = file.cell(row, column);
      if (cell.empty() || std::ranges::find(seen, cell) != seen.end()) continue;
      seen.push_back(cell);
      const std::string path = finder.find(cell);
      files += !path.empty() && is_image_file(path) ? 1 : 0;
      names += has_image_name(cell) ? 1 : 0;
    }
    const bool is_label = is_one_of(io::name_key(file.columns()[column]), {"label", "class"});
    if (files > 0 &&
        (names > 0 || (!is_label && 2 * files > std::min(file.rows(), sampled_rows)))) {
      found.push_back(column);
    }
    if (names > 0) named.push_back(column);
  }
  // "7" and "images/7.jpg" lead to one file, and the second is the path.
  const auto lacks_ending = [&](std::size_t column) {
    return std::ranges::count(named, column) == 0;
  };
  if (!std::ranges::all_of(found, lacks_ending)) std::erase_if(found, lacks_ending);
  return found.empty() ? named : found;
}

std::size_t find_image_column(const io::CsvFile& file) {
  const std::vector<std::size_t> columns = image_columns(file);
  if (columns.empty()) {
    fail(
        ErrorKind::bad_data,
        "{} is not a list of images: no column names files that lie beside it. Its columns are {}.",
        Subject(file.name()), quoted_list(file.columns()),
        Hint("Give each image's path from the file's own folder. data::table reads numbers."));
  }
  if (columns.size() > 1) {
    fail(ErrorKind::ambiguous,
         "{} has several columns that could be the image, such as \"{}\" and \"{}\".",
         Subject(file.name()), file.columns()[columns[0]], file.columns()[columns[1]],
         Hint("Choose one with {}.", OptionName("image", "NAME")));
  }
  return columns.front();
}

}  // namespace

bool lists_images(const io::CsvFile& file) { return !image_columns(file).empty(); }

ImageSet listed_images(const fs::path& path, const ImageOptions& options) {
  Sheet sheet(path, options.skip_bad_records);
  const io::CsvFile& file = sheet.file();
  const std::size_t image =
      sheet.claim(options.image.empty() ? find_image_column(file) : file.column(options.image));
  Sheet::Column label = options.labelled ? sheet.claim_named(options.label) : std::nullopt;
  for (const std::string& name :
       options.labelled ? options.labels.names() : std::vector<std::string>()) {
    const std::size_t column = sheet.claim(file.column(name));
    if (!label) label = column;
  }
  Sheet::Column id = sheet.claim_named(options.id);
  for (const std::string& name : options.keep) sheet.claim(file.column(name));
  if (!id) id = sheet.claim_id();
  if (options.labelled && !label) label = sheet.claim_label(true);
  const std::string label_name = label ? file.columns()[*label] : "label";
  const std::vector<WantedLabel> wanted = wanted_labels(options, label_name);
  const auto column_of = [&](const WantedLabel& each) {
    return options.labels.empty() ? *label : file.column(each.source);
  };

  const FileFinder finder(path);
  std::vector<std::string> files;
  sheet.check_rows([&](std::int64_t row) {
    for (const WantedLabel& each : wanted) (void)sheet.filled_cell(row, column_of(each));
    std::string found = finder.find(sheet.filled_cell(row, image));
    if (found.empty()) {
      fail(ErrorKind::bad_data, "{}: there is no image \"{}\".", Subject(file.describe(row)),
           file.cell(row, image),
           Hint("Give its path from the folder of the list, or pass {}.",
                OptionName("skip_bad_records")));
    }
    files.push_back(std::move(found));
  });

  // Row numbers in an unnamed column say less than the path does.
  Arrays columns = {{"id", sheet.texts(id && !file.columns()[*id].empty() ? *id : image)}};
  Named<std::vector<std::string>> classes;
  for (const WantedLabel& each : wanted) {
    Labels labels = sheet.labels(column_of(each), each.classes);
    columns.set(each.feature, labels.numbers);
    classes.set(each.feature, std::move(labels.classes));
  }
  for (const std::string& name : options.keep) columns.set(name, sheet.texts(file.column(name)));
  return {from_source(annotated(image_files(std::move(files)), std::move(columns)), sheet.log()),
          {},
          label_name,
          std::move(classes)};
}

}  // namespace lockstep::data
