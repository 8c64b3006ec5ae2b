#include "recipes/input_files.hpp"

#include <sys/stat.h>

#include <set>

#include "core/fail.hpp"
#include "data/examples.hpp"
#include "data/sources/names.hpp"
#include "io/idx.hpp"

namespace lockstep::recipes {
namespace {

using Identity = std::pair<dev_t, ino_t>;

std::optional<Identity> identity_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Identity(status.st_dev, status.st_ino);
}

bool holds_labels(const std::filesystem::path& file) {
  const std::string stem = file.stem();
  return !data::has_image_name(file) && !data::has_word(stem, {"predictions", "preds"}) &&
         (data::has_word(stem, {"metadata", "classes", "annotations"}) ||
          data::split_in(stem) == data::SplitKind::training);
}

}  // namespace

void InputFiles::add(const InputFiles& others) {
  add(others.files_);
  images_.insert(images_.end(), others.images_.begin(), others.images_.end());
}

void InputFiles::add(const std::vector<data::Found>& parts, const data::Dataset& examples) {
  bool has_image_files = false;
  for (const data::Found& part : parts) {
    if (part.layout != data::Layout::image_files) add(part.listing.files);
    // Predictions need no labels, and must not take their place either.
    std::ranges::copy_if(part.listing.files, std::back_inserter(files_), holds_labels);
    has_image_files = has_image_files || part.layout == data::Layout::image_files ||
                      part.layout == data::Layout::image_list;
    if (part.layout != data::Layout::idx) continue;
    try {
      add(io::idx_label_file(part.listing.files[0]));
    } catch (const Error&) {
      // Images to predict need none.
      continue;
    }
  }
  if (has_image_files) images_.push_back(examples);
}

void InputFiles::require_spared(const std::string& option, const io::Paths& files) const {
  std::set<Identity> doomed;
  for (const std::filesystem::path& file : files) {
    if (const auto identity = identity_of(file)) doomed.insert(*identity);
  }
  if (doomed.empty()) return;
  const auto check = [&](const std::filesystem::path& input) {
    if (const auto identity = identity_of(input); identity && doomed.contains(*identity)) {
      fail(ErrorKind::usage, "{} would replace {}, which is an input.", OptionName(option),
           Subject(input), Hint("Write to another place."));
    }
  };
  std::ranges::for_each(files_, check);
  for (const data::Dataset& images : images_) {
    const data::SharedExamples examples = state_of(images).open_pass(0);
    for (std::int64_t i = 0; i < examples->size(); ++i) check(examples->describe(i));
  }
}

}  // namespace lockstep::recipes
