#include "recipes/scan_data.hpp"

#include "core/fail.hpp"
#include "recipes/options.hpp"
#include "tune/trial.hpp"

namespace lockstep::recipes {
namespace {

constexpr double usual_val_split = 0.2;

std::string key_of(const Options& options) {
  std::string key = options.val_split || has_folds(options) ? "split" : "";
  for (const char* name :
       {"image", "label", "id", "ignore", "images", "raw_shape", "skip_bad_records", "val",
        "columns", "task", "class_names", "group", "fold_column", "from", "unlabelled",
        "pseudo_labels", "min_confidence"}) {
    key += '\n' + text_of(find_option(name), options);
  }
  // Whether a list's columns go beside its images depends on the options for those.
  if (!options.columns.empty()) key += fmt::format("\n{}", wants_images(options));
  return key;
}

}  // namespace

ScanData::ScanData(std::string path, const Options& first, bool is_legacy)
    : path_(std::move(path)), first_(first), is_legacy_(is_legacy) {
  read_.emplace(key_of(first), TrainingData::read(path_, first, is_legacy));
  first_.verbose = false;
}

TrainingData ScanData::open_for(Options& options) {
  const std::scoped_lock lock(mutex_);
  auto known = read_.find(key_of(options));
  if (known == read_.end()) {
    Options quiet = options;
    quiet.verbose = false;
    TrainingData own = TrainingData::read(path_, quiet, is_legacy_);
    const TrainingData& then = read_.at(key_of(first_));
    if (const TrainingData now = TrainingData::read(path_, first_, is_legacy_);
        now.digest != then.digest || now.val_digest != then.val_digest) {
      throw tune::Misuse(ErrorKind::bad_data, path_ + " has changed since the scan began.",
                         {.hint = "Put the first version back, or start anew."});
    }
    known = read_.emplace(key_of(options), std::move(own)).first;
  }
  if (!known->second.val && !options.val_split && !has_folds(options))
    options.val_split = usual_val_split;
  return known->second.split(options);
}

}  // namespace lockstep::recipes
