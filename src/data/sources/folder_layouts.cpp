// What a folder holds, where that is not simply shards or a folder for each class.
#include "data/sources/folder_layouts.hpp"

#include <map>

#include "core/fail.hpp"
#include "data/sources/names.hpp"
#include "io/tfrecord.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;
using Splits = std::map<SplitKind, Paths>;

Splits by_split(const Paths& paths) {
  Splits splits;
  for (const fs::path& path : paths) splits[split_in(path.filename().string())].push_back(path);
  return splits;
}

/// The first that there is of those that suit the purpose.
SplitKind wanted_split(const Folder& folder, const Splits& splits) {
  if (folder.purpose == Purpose::scoring) {
    for (const SplitKind split : {SplitKind::validation, SplitKind::test}) {
      if (splits.contains(split)) return split;
    }
  }
  if (splits.contains(SplitKind::training)) return SplitKind::training;
  fail(ErrorKind::ambiguous, "{} holds several splits, and none of them is for training.",
       Subject(folder.path), Hint("Give one, such as {}.", splits.rbegin()->second[0].string()));
}

bool has_several(const Splits& splits) { return splits.size() - splits.count(SplitKind::none) > 1; }

std::string names_of(const Paths& paths) {
  std::vector<std::string> names;
  for (const fs::path& path : paths) names.push_back(name_of(path));
  return quoted_list(names);
}

/// A glob of the start that some files' names share.
std::string glob_of(const Paths& files) {
  std::string first = files.front().string();
  const std::string last = files.back().string();
  if (files.size() == 1) return first;
  return std::string(first.begin(), std::ranges::mismatch(first, last).in1) + "*";
}

void note_left_out(const Folder& folder, Splits splits, SplitKind taken) {
  splits.erase(taken);
  if (folder.purpose == Purpose::training) splits.erase(SplitKind::validation);
  Paths others;
  for (const auto& [split, paths] : splits) others.insert(others.end(), paths.begin(), paths.end());
  if (others.empty()) return;
  folder.remarks.note("Leaving out {}. To read it too, name each split as DATA", names_of(others));
}

bool is_data(const fs::path& file) { return is_image_file(file) || io::is_tfrecord_file(file); }

Paths folders_with_data(const Listing& listing) {
  Paths folders;
  std::ranges::copy_if(listing.folders, std::back_inserter(folders),
                       [](const fs::path& each) { return !first_below(each, is_data).empty(); });
  return folders;
}

/// Each image lies under the first digits of its own name, as in 3/4/c/34c61321.jpg.
bool are_hash_folders(const Paths& folders) {
  constexpr std::string_view digits = "0123456789abcdef";
  bool has_letters = false;
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename();
    if (name.size() > 3 || name.find_first_not_of(digits) != std::string::npos) return false;
    const std::string stem = first_below(folder, is_image_file).stem();
    if (!stem.starts_with(name) || stem.size() < 8 ||
        stem.find_first_not_of(digits) != std::string::npos) {
      return false;
    }
    has_letters = has_letters || stem.find_first_of("abcdef") != std::string::npos;
  }
  return has_letters;
}

/// "batch_0" and "batch_1", or "images" alone.
bool are_containers(const Paths& folders) {
  return std::ranges::all_of(folders, [&](const fs::path& folder) {
    const std::string name = folder.filename();
    return names_a_container(name) && words_in(name) == words_in(folders[0].filename().string());
  });
}

/// "train" is a class beside "bus", and so is "bullet_train" beside "test_tube".
bool are_splits(const Paths& folders) {
  const Splits splits = by_split(folders);
  if (!has_several(splits)) return false;
  const Listing inner = list_folder(splits.upper_bound(SplitKind::none)->second.front());
  if (!record_files(inner.files).empty() ||
      (inner.folders.size() > 1 && std::ranges::none_of(inner.files, is_image_file))) {
    return true;
  }
  const auto is_shared = [&](const std::string& word) {
    return std::ranges::count_if(folders, [&](const fs::path& each) {
             return has_word(each.filename().string(), {word});
           }) > 1;
  };
  return std::ranges::all_of(folders, [&](const fs::path& folder) {
    return std::ranges::all_of(words_in(folder.filename().string()), [&](const std::string& word) {
      return split_in(word) != SplitKind::none || names_a_container(word) || word == "set" ||
             is_shared(word);
    });
  });
}

std::optional<Choice> shards_of_splits(const Folder& folder) {
  const Paths records = record_files(folder.listing.files);
  if (records.empty()) return std::nullopt;
  const Splits splits = by_split(records);
  const auto shards = [](const Paths& files) {
    return Found{Layout::tfrecords, glob_of(files), {files, {}}};
  };
  if (!has_several(splits)) return Choice{{Layout::tfrecords, folder.path, {records, {}}}};
  const SplitKind taken = wanted_split(folder, splits);
  Choice choice{shards(splits.at(taken))};
  folder.remarks.note("{} holds shards of several splits. Reading {}", folder.path.string(),
                      choice.data.path);
  if (taken == SplitKind::training && splits.contains(SplitKind::validation)) {
    choice.validation = shards(splits.at(SplitKind::validation));
  }
  note_left_out(folder, splits, taken);
  return choice;
}

std::optional<Choice> parent_of_splits(const Folder& folder) {
  // Most folders are told by their names alone.
  if (!has_several(by_split(folder.listing.folders))) return std::nullopt;
  const Paths folders = folders_with_data(folder.listing);
  if (!are_splits(folders)) return std::nullopt;
  const Splits splits = by_split(folders);
  const SplitKind taken = wanted_split(folder, splits);
  const Paths& candidates = splits.at(taken);
  if (candidates.size() > 1) {
    fail(ErrorKind::ambiguous, "{} holds several splits, and more than one could be meant: {}.",
         Subject(folder.path), names_of(candidates),
         Hint("Give {} or {}.", candidates[0].string(), candidates[1].string()));
  }
  folder.remarks.note("{} holds several splits. Reading {}", folder.path.string(),
                      candidates[0].string());
  Choice choice = choose_in(candidates[0], folder.purpose, folder.options, folder.remarks);
  if (taken == SplitKind::training) choice.validation = folder.validation_folder();
  note_left_out(folder, splits, taken);
  return choice;
}

/// An archive often unpacks into a folder inside a folder.
std::optional<Choice> lone_folder(const Folder& folder) {
  const auto is_wrapper = [&](const fs::path& each) {
    const std::string name = each.filename();
    return split_in(name) != SplitKind::none || names_a_container(name) ||
           name == name_of(folder.path);
  };
  if (std::ranges::none_of(folder.listing.folders, is_wrapper)) return std::nullopt;
  const Paths folders = folders_with_data(folder.listing);
  if (folders.size() != 1 || !is_wrapper(folders[0])) return std::nullopt;
  // A folder of images alone is a class, even if it is the only one.
  const Listing inner = list_folder(folders[0]);
  if (inner.folders.empty() && std::ranges::all_of(inner.files, is_image_file)) return std::nullopt;
  folder.remarks.note("Reading {}", folders[0].string());
  return choose_in(folders[0], folder.purpose, folder.options, folder.remarks);
}

/// It finds nothing, but keeps such folders from being learnt without a word.
std::optional<Choice> folders_that_are_no_classes(const Folder& folder) {
  const Paths& folders = folder.listing.folders;
  if (folders.size() < 2) return std::nullopt;
  if (are_hash_folders(folders)) {
    fail(ErrorKind::missing_feature,
         "the folders in {} are no classes: they are the first digits of their images' names.",
         Subject(folder.path), OptionName("label"),
         Hint("Give the file that lists the images with their labels. To learn the folders all the "
              "same, give {}.",
              glob_for(folder.path)));
  }
  if (are_containers(folders)) {
    folder.remarks.warn(
        "The folders in {} are taken for classes, but look like parts of one set: "
        "{}. If a file lists the images with their labels, give that.",
        folder.path.string(), names_of(folders));
  }
  return std::nullopt;
}

/// The first that finds anything counts.
constexpr std::optional<Choice> (*layouts[])(const Folder&) = {
    shards_of_splits, list_inside, parent_of_splits,
    lone_folder,      list_above,  folders_that_are_no_classes};

}  // namespace

bool Folder::may_hold_classes() const {
  const Paths folders = folders_with_data(listing);
  return folders.size() > 1 && !are_hash_folders(folders) && !are_containers(folders) &&
         !are_splits(folders);
}

std::optional<Found> Folder::validation_folder() const {
  Splits splits = by_split(listing.folders);
  for (const fs::path& folder : splits[SplitKind::validation]) {
    try {
      Remarks unheard;
      if (!first_below(folder, is_data).empty()) {
        return choose_in(folder, Purpose::scoring, options, unheard).data;
      }
    } catch (const Error& error) {
      remarks.warn("Not validating on {}: {}", folder.string(), error.problem());
    }
  }
  return std::nullopt;
}

std::string glob_for(const fs::path& folder) { return "'" + (folder / "*").string() + "'"; }

Choice choose_in(const fs::path& path, Purpose purpose, const ImageOptions& options,
                 Remarks& remarks) {
  const Folder folder{path, list_folder(path), purpose, options, remarks};
  const auto is_class = [&](const fs::path& each) {
    return std::ranges::count(options.classes, each.filename().string()) > 0;
  };
  // Whatever the folders look like, they are the classes that training had.
  const bool has_known_classes =
      !folder.listing.folders.empty() && std::ranges::all_of(folder.listing.folders, is_class);
  for (const auto layout : layouts) {
    if (has_known_classes && layout != shards_of_splits && layout != list_inside) continue;
    if (std::optional<Choice> choice = layout(folder)) return std::move(*choice);
  }
  return {Found::in(path, folder.listing, options)};
}

}  // namespace lockstep::data
