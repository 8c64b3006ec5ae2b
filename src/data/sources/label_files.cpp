// Finds the file that has the labels of a folder's images.
#include <map>
#include <set>

#include "core/fail.hpp"
#include "data/sources/folder_layouts.hpp"
#include "data/sources/listed_images.hpp"
#include "data/sources/names.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;

/// How surely a file's name says that it has the labels of a split. It is 0 for a name that says
/// nothing, and below that for one that says otherwise.
int rank_of(const fs::path& file, SplitKind wanted) {
  const std::string stem = file.stem().string();
  const std::string ending = io::lower_case(file.extension().string());
  const SplitKind split = split_in(stem);
  if (!is_one_of(ending, {".csv", ".tsv", ".jsonl", ".txt"}) ||
      has_word(stem, {"submission", "predictions", "solution"}) ||
      (split != SplitKind::none && split != wanted)) {
    return -1;
  }
  const bool names_labels = has_word(
      stem, {"label", "labels", "metadata", "annotations", "classes", "truth", "groundtruth"});
  const bool is_one_word = words_in(stem).size() == 1;
  if (split != SplitKind::none) return is_one_word ? 5 : names_labels ? 4 : 2;
  if (names_labels) return is_one_word ? 3 : 1;
  return ending == ".txt" ? -1 : 0;
}

/// The likeliest first.
std::map<int, Paths, std::greater<>> ranked(const Paths& files, SplitKind wanted, int least) {
  std::map<int, Paths, std::greater<>> ranks;
  for (const fs::path& file : files) {
    if (const int rank = rank_of(file, wanted); rank >= least) ranks[rank].push_back(file);
  }
  return ranks;
}

/// Each pair of a label and one of the folders in `root` that the list has.
std::set<std::pair<std::string, std::string>> pairs_in(const Sheet& sheet,
                                                       const ListColumns& columns,
                                                       const fs::path& root) {
  std::set<std::pair<std::string, std::string>> pairs;
  for (const std::int64_t row : sheet.rows()) {
    const fs::path file = columns.image.finder.find(sheet.file().cell(row, columns.image.column));
    if (file.empty()) continue;
    pairs.emplace(columns.label ? std::string(sheet.file().cell(row, *columns.label))
                                : std::to_string(sheet.raised(row, columns.one_hot).at(0)),
                  *file.lexically_normal().lexically_proximate(root.lexically_normal()).begin());
  }
  return pairs;
}

/// Where the folders may be classes, only a column that is plainly the label can overrule them.
bool overrules_folders(const Folder& folder, const Found& list) {
  Sheet sheet(list.sheet, false);
  try {
    const ListColumns columns(sheet, folder.options);
    const auto pairs = pairs_in(sheet, columns, folder.path);
    std::set<std::string> labels;
    std::set<std::string> folders;
    for (const auto& [label, inner] : pairs) {
      labels.insert(label);
      folders.insert(inner);
    }
    // The other folders hold something else, or the other lists' images are not for training.
    const bool has_other_splits =
        split_in(fs::path(list.path).stem().string()) != SplitKind::none &&
        (!ranked(folder.listing.files, SplitKind::validation, 4).empty() ||
         !ranked(folder.listing.files, SplitKind::test, 4).empty());
    if ((folders.size() == 1 && labels.size() > 1) || has_other_splits) return true;
    if (pairs.size() == labels.size() && pairs.size() == folders.size()) return false;
    if (!columns.label || !folder.options.label.empty() || !folder.options.labels.empty() ||
        has_word(sheet.file().columns()[*columns.label], {"label", "labels", "class", "target"})) {
      return true;
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::missing_feature) return false;
  }
  folder.remarks.note("The labels are the folders' names. For those of {}, give that file",
                      list.path);
  return false;
}

/// Nothing for a file that does not list images that exist, with more than their names.
std::optional<Found> as_list(const fs::path& file, const std::string& images,
                             ImageOptions options) {
  options.images = images;
  const SheetFile sheet = read_sheet(file);
  if (sheet->columns().size() < 2 ||
      (!options.image.empty() && !sheet->has_column(options.image))) {
    return std::nullopt;
  }
  const std::vector<ImageColumn> columns = image_columns(*sheet, options);
  if (columns.empty() || !columns[0].has_files) return std::nullopt;
  return Found{Layout::image_list, file, {{file}, {}}, sheet, images};
}

std::optional<Found> best_list(const Folder& folder, const Paths& files, SplitKind wanted,
                               int least, const std::string& images) {
  for (const auto& [rank, candidates] : ranked(files, wanted, least)) {
    std::vector<Found> lists;
    for (const fs::path& file : candidates) {
      try {
        if (auto list = as_list(file, images, folder.options)) lists.push_back(std::move(*list));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::bad_data && error.kind() != ErrorKind::io) throw;
        if (rank > 0 && file.extension() != ".txt") {
          folder.remarks.warn("Passing over a file that may have the labels: {}", error.problem());
        }
      }
    }
    if (lists.size() > 1 && !folder.may_hold_classes()) {
      fail(ErrorKind::ambiguous, "several files could have the labels of {}.", Subject(folder.path),
           Hint("Give {} or {} in its place.", lists[0].path, lists[1].path));
    }
    if (!lists.empty()) return lists[0];
  }
  return std::nullopt;
}

/// Whether a list finds its images by itself, and not in this folder.
bool leads_elsewhere(const Found& list, const Folder& folder) {
  const std::vector<ImageColumn> columns = image_columns(*list.sheet, folder.options);
  if (columns.empty() || !columns[0].has_files) return false;
  const fs::path file = columns[0].finder.find(list.sheet->cell(0, columns[0].column));
  return !file.empty() && *fs::proximate(file.parent_path(), folder.path).begin() == "..";
}

/// A folder with no images, such as one of train.csv and test.csv.
std::optional<Choice> table_inside(const Folder& folder, SplitKind wanted) {
  const Paths& files = folder.listing.files;
  const auto named = ranked(files, wanted, 5);
  if (named.empty() || named.begin()->second.size() != 1 ||
      !first_below(folder.path, is_image_file).empty()) {
    return std::nullopt;
  }
  Choice choice{Found::at(named.begin()->second[0], folder.options)};
  folder.remarks.note("Reading {}", choice.data.path);
  const auto others = ranked(files, SplitKind::validation, 5);
  if (wanted == SplitKind::training && !others.empty()) {
    choice.validation = Found::at(others.begin()->second[0], folder.options);
  }
  return choice;
}

}  // namespace

std::optional<Choice> list_inside(const Folder& folder) {
  const Paths& files = folder.listing.files;
  SplitKind wanted = SplitKind::training;
  if (folder.purpose == Purpose::scoring) {
    for (const SplitKind split : {SplitKind::test, SplitKind::validation}) {
      if (!ranked(files, split, 4).empty()) wanted = split;
    }
  }
  if (ranked(files, wanted, 0).empty()) return std::nullopt;
  const bool has_classes = folder.may_hold_classes();
  const std::string& images = folder.options.images;
  std::optional<Found> list = best_list(folder, files, wanted, has_classes ? 1 : 0, images);
  if (!list) return table_inside(folder, wanted);
  // Splits that have a folder for each class are told as well without a list of all their images.
  const auto has_own_classes = [&](const fs::path& each) {
    return split_in(each.filename().string()) == SplitKind::training &&
           Folder{each, list_folder(each), folder.purpose, folder.options, folder.remarks}
               .may_hold_classes();
  };
  if (has_classes ? !overrules_folders(folder, *list)
                  : split_in(fs::path(list->path).stem().string()) == SplitKind::none &&
                        std::ranges::any_of(folder.listing.folders, has_own_classes)) {
    return std::nullopt;
  }
  folder.remarks.note("Reading the labels in {}{}", list->path,
                      has_classes ? ". For the folders' names, give " + glob_for(folder.path) : "");
  Choice choice{std::move(*list)};
  if (folder.purpose == Purpose::training) {
    Paths others;
    std::ranges::copy_if(files, std::back_inserter(others), [](const fs::path& file) {
      return split_in(file.stem().string()) == SplitKind::validation;
    });
    choice.validation = best_list(folder, others, SplitKind::validation, 2, images);
    if (!choice.validation) choice.validation = folder.validation_folder();
  }
  return choice;
}

std::optional<Choice> list_above(const Folder& folder) {
  const fs::path above = (folder.path / "..").lexically_normal();
  const SplitKind stated = split_in(name_of(folder.path));
  const SplitKind wanted = stated == SplitKind::none ? SplitKind::training : stated;
  Paths files;
  try {
    files = list_folder(above).files;
  } catch (const Error&) {
    return std::nullopt;
  }
  // Ids may recur in each split, and a list that names no split is the training one's.
  std::erase_if(files, [&](const fs::path& file) {
    return wanted != SplitKind::training && split_in(file.stem().string()) != wanted;
  });
  if (ranked(files, wanted, 1).empty() || folder.may_hold_classes()) return std::nullopt;
  std::optional<Found> list = best_list(folder, files, wanted, 1, folder.path);
  if (!list || (stated == SplitKind::none && leads_elsewhere(*list, folder))) return std::nullopt;
  folder.remarks.note("{}Reading the labels in {}",
                      folder.listing.folders.empty()
                          ? ""
                          : fmt::format("The folders in {} are no classes. ", folder.path.string()),
                      list->path);
  return Choice{std::move(*list)};
}

}  // namespace lockstep::data
