#include "core/fail.hpp"
#include "data/skipping.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/labels.hpp"
#include "data/sources/names.hpp"
#include "io/file.hpp"
#include "io/foreign_formats.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;

class ImageFiles final : public Examples {
 public:
  explicit ImageFiles(std::vector<std::string> files) : files_(std::move(files)) {
    const auto is_relative = [](const std::string& file) { return !file.starts_with('/'); };
    if (std::ranges::any_of(files_, is_relative)) working_folder_ = fs::current_path();
  }

  std::int64_t size() const override { return std::ssize(files_); }
  std::string describe(std::int64_t position) const override { return files_[position]; }
  Arrays get(std::int64_t position) const override {
    return {{"image", Array::scalar(io::read_file(working_folder_ / files_[position]))}};
  }

 private:
  /// A string takes a fraction of the memory of a path, which keeps a list of its parts.
  std::vector<std::string> files_;
  fs::path working_folder_;  ///< as it was when the files were listed
};

/// The folder that is named, or the part of a file's path or a glob that is a folder as it stands.
fs::path root_of(fs::path pattern) {
  std::error_code ignored;
  while (pattern.has_relative_path() && !fs::is_directory(pattern, ignored)) {
    pattern = pattern.parent_path();
  }
  return pattern;
}

void warn_of_inner_classes(const Paths& folders, Remarks& remarks) {
  const auto inner_names = [](const fs::path& folder) {
    std::vector<std::string> names;
    for (const fs::path& inner : list_folder(folder).folders) names.push_back(inner.filename());
    std::erase_if(names, [](const std::string& name) {
      return names_a_container(name) || has_word(name, {"masks", "labels"});
    });
    return names;
  };
  constexpr std::size_t most_splits = 4;
  if (folders.size() < 2 || folders.size() > most_splits) return;
  const std::vector<std::string> names = inner_names(folders[0]);
  if (names.size() < 2 || inner_names(folders[1]) != names) return;
  remarks.warn(
      "{} is taken for a class, but holds the same folders as {}: {}. If those are the "
      "classes, give it as DATA.",
      folders[0].string(), folders[1].string(), quoted_list(names));
}

[[noreturn]] void fail_without_images(const std::string& pattern, const Listing& found) {
  refuse_deeper_records(pattern, found);
  const auto is_file = [](const fs::path& file) { return fs::is_regular_file(file); };
  if (!found.folders.empty() && !first_below(found.folders[0], is_file).empty()) {
    io::refuse_foreign_file(first_below(found.folders[0], is_file));
  }
  for (const fs::path& file :
       std::span(found.files).first(std::min<std::size_t>(found.files.size(), 16))) {
    if (is_file(file) && file.extension() != ".pdf") io::refuse_foreign_file(file);
  }
  std::vector<std::string> names;
  for (const Paths* paths : {&found.folders, &found.files}) {
    for (const fs::path& path : *paths) names.push_back(name_of(path));
  }
  fail(ErrorKind::not_found, "there are no images or TFRecord files in {}. It holds {}.",
       Subject(pattern), quoted_list(names),
       Hint("Name a folder of TFRecord files or of class folders, a CSV file, or an IDX image "
            "file."));
}

}  // namespace

SharedExamples image_files(std::vector<std::string> files) {
  return std::make_shared<ImageFiles>(std::move(files));
}

ImageSet file_images(const std::string& pattern, const Listing& found, const ImageOptions& options,
                     Remarks& remarks) {
  Paths loose;
  std::ranges::copy_if(found.files, std::back_inserter(loose), is_image_file);
  // An image beside the class folders has no class.
  Paths files = options.labelled ? Paths() : loose;
  std::vector<std::string> names;
  std::vector<std::size_t> folder_of;
  for (const fs::path& folder : found.folders) {
    std::ranges::move(images_below(folder, remarks), std::back_inserter(files));
    folder_of.resize(files.size(), names.size());
    names.push_back(name_of(folder));
  }
  if (files.empty() && loose.empty()) fail_without_images(pattern, found);
  if (files.empty()) {
    fail(ErrorKind::missing_feature, "{} has no labels.", Subject(pattern), OptionName("label"),
         Hint("Put the images in a folder for each class, and name the folder that holds those; or "
              "name a CSV file that lists the images with their labels."));
  }
  const fs::path root = root_of(pattern);
  Array ids(bytes, {std::ssize(files)});
  std::ranges::transform(files, ids.mutable_values<std::string>().begin(), [&](const auto& file) {
    return (root.empty() ? file : file.lexically_relative(root)).string();
  });
  Arrays columns = {{"id", ids}};
  Labels labels;
  if (options.labelled) {
    if (options.classes.empty()) warn_of_inner_classes(found.folders, remarks);
    labels = number_labels(
        std::ssize(files), [&](std::int64_t i) { return names[folder_of[i]]; },
        [&](std::int64_t i) { return files[i].string(); }, options.classes);
    columns.set("label", labels.numbers);
  }
  return {from_source(annotated(image_files({files.begin(), files.end()}), std::move(columns)),
                      skip_log_if(options.skip_bad_records)),
          std::move(labels.classes), "label"};
}

}  // namespace lockstep::data
