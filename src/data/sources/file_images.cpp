#include "core/fail.hpp"
#include "data/examples.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/labels.hpp"
#include "io/file.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;

class ImageFiles final : public Examples {
 public:
  /// An id is a file's path from `root`.
  ImageFiles(const Paths& files, fs::path root, std::vector<std::int32_t> labels)
      : root_(std::move(root)), labels_(std::move(labels)) {
    // A string takes a fraction of the memory of a path, which keeps a list of its parts.
    files_.reserve(files.size());
    for (const fs::path& file : files) files_.push_back(file.string());
    if (files.front().is_relative()) working_folder_ = fs::current_path();
  }

  std::int64_t size() const override { return std::ssize(files_); }
  std::string describe(std::int64_t position) const override { return files_[position]; }

  Arrays get(std::int64_t position) const override {
    const fs::path file = files_[position];
    Arrays example;
    example.set("image", Array::scalar(io::read_file(working_folder_ / file)));
    example.set("id",
                Array::scalar((root_.empty() ? file : file.lexically_relative(root_)).string()));
    if (!labels_.empty()) example.set("label", Array::scalar(labels_[position]));
    return example;
  }

 private:
  std::vector<std::string> files_;
  fs::path root_;
  fs::path working_folder_;  ///< as it was when the files were listed
  std::vector<std::int32_t> labels_;
};

/// The folder that is named, or the part of a file's path or a glob that is a folder as it stands.
fs::path root_of(fs::path pattern) {
  std::error_code ignored;
  while (pattern.has_relative_path() && !fs::is_directory(pattern, ignored)) {
    pattern = pattern.parent_path();
  }
  return pattern;
}

std::string name_of(const fs::path& path) {
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

[[noreturn]] void fail_without_images(const std::string& pattern, const Listing& found) {
  std::vector<std::string> names;
  for (const Paths* paths : {&found.folders, &found.files}) {
    for (const fs::path& path : *paths) names.push_back(name_of(path));
  }
  fail(
      "there are no images or TFRecord files in {}. It holds {}.\n"
      "  Name a folder of TFRecord files or of class folders, or an IDX image file.",
      pattern, quoted_list(names));
}

}  // namespace

ImageSet file_images(const std::string& pattern, const Listing& found,
                     const ImageOptions& options) {
  Paths loose;
  std::ranges::copy_if(found.files, std::back_inserter(loose), is_image_file);
  // An image beside the class folders has no class.
  Paths files = options.labelled ? Paths() : loose;
  std::vector<const fs::path*> folder_of;
  for (const fs::path& folder : found.folders) {
    std::ranges::move(images_below(folder), std::back_inserter(files));
    folder_of.resize(files.size(), &folder);
  }
  if (files.empty() && loose.empty()) fail_without_images(pattern, found);
  if (files.empty()) {
    fail(
        "{} has no labels.\n  Put the images in a folder for each class, and name the folder "
        "that holds those.",
        pattern);
  }
  Labels labels;
  if (options.labelled) {
    labels = number_labels(
        std::ssize(files), [&](std::int64_t i) { return name_of(*folder_of[i]); },
        [&](std::int64_t i) { return files[i].string(); }, options.classes);
  }
  return {
      from_source(std::make_shared<ImageFiles>(files, root_of(pattern), std::move(labels.numbers))),
      std::move(labels.classes), "label"};
}

}  // namespace lockstep::data
