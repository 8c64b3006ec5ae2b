#include "data/sources/image_finder.hpp"

#include "core/fail.hpp"
#include "data/sources/names.hpp"
#include "io/numbers.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t sampled_rows = 10;
/// A list has few columns, and a wide table must not cost a look at the disk for each.
constexpr std::size_t most_columns = 64;

Paths folders_in(const fs::path& folder) {
  try {
    Paths folders = list_folder(folder.empty() ? "." : folder).folders;
    for (fs::path& each : folders) each = folder / each.filename();
    return folders;
  } catch (const Error&) {
    // It was only worth a look.
    return {};
  }
}

/// One column's first cells.
class Sample {
 public:
  Sample(const io::CsvFile& list, std::size_t column)
      : rows_(std::min(list.rows(), sampled_rows)), name_(list.columns()[column]) {
    // A label such as 3 may be a file's name too, but then several rows name the same file.
    for (std::int64_t row = 0; row < rows_; ++row) {
      const std::string_view cell = list.cell(row, column);
      if (!cell.empty() && std::ranges::count(cells_, cell) == 0) cells_.push_back(cell);
    }
  }

  [[nodiscard]] bool has_endings() const {
    return std::ranges::any_of(cells_, [](std::string_view cell) { return has_image_name(cell); });
  }

  [[nodiscard]] bool are_numbers() const { return std::ranges::all_of(cells_, io::is_number); }

  /// Numbers in a table must not be taken for the names of files that lie somewhere near.
  [[nodiscard]] bool may_lie_anywhere() const {
    const bool are_ids = std::ssize(cells_) == rows_ && std::ranges::none_of(cells_, io::is_number);
    return has_endings() || are_ids ||
           has_word(name_, {"id", "image", "img", "file", "filename", "name", "path"});
  }

  [[nodiscard]] bool is_found_by(const ImageFinder& finder, bool is_chosen) const {
    const auto files = std::ranges::count_if(cells_, [&](std::string_view cell) {
      try {
        const std::string path = finder.find(cell);
        return !path.empty() && is_image_file(path);
      } catch (const Error&) {
        return false;
      }
    });
    const bool is_label = is_one_of(io::name_key(name_), {"label", "class"});
    return files > 0 && (is_chosen || has_endings() || (!is_label && 2 * files > rows_));
  }

 private:
  std::int64_t rows_;
  std::string name_;
  std::vector<std::string_view> cells_;
};

/// Where a list's images may be.
struct Places {
  Places(const fs::path& list, const std::string& given) {
    if (!given.empty()) {
      if (std::error_code ignored; !fs::is_directory(given, ignored)) {
        fail(ErrorKind::not_found, "{}: there is no folder {}.", OptionName("images"),
             Subject(given), Hint("Check the path."));
      }
      usual = {{{given}, false}, {{given}, true}};
      return;
    }
    const fs::path beside = list.parent_path();
    const std::string stem = list.stem().string();
    Paths nearest = {beside};
    for (const std::string& name : {stem, stem + "_images", std::string("images")}) {
      if (std::error_code ignored; fs::is_directory(beside / name, ignored)) {
        nearest.push_back(beside / name);
      }
    }
    // Ids may recur, and "images" is then the training split's.
    if (const SplitKind split = split_in(stem); split > SplitKind::training) {
      Paths own = folders_in(beside);
      std::erase_if(
          own, [&](const fs::path& each) { return split_in(each.filename().string()) != split; });
      nearest.insert(std::ranges::find(nearest, beside / "images"), own.begin(), own.end());
    }
    usual = {{nearest, false}};
    add_folders_in(beside, stem, true);
    const fs::path above = (beside / "..").lexically_normal();
    further.push_back({{{{above}, false}}, false, false});
    add_folders_in(above, stem, false);
  }

  void add_folders_in(const fs::path& place, const std::string& stem, bool is_beside) {
    // Ids may recur in each split, so a list that names none has to show which it means.
    SplitKind wanted = split_in(stem);
    if (wanted == SplitKind::none && has_word(stem, {"label", "labels"})) {
      wanted = SplitKind::training;
    }
    Paths of_split;
    Paths containers;
    Round others{{}, true, false};
    Round nested{{}, true, true};
    for (const fs::path& folder : folders_in(place)) {
      const std::string name = folder.filename();
      const SplitKind split = split_in(name);
      if (split == SplitKind::none && (names_a_container(name) || name == stem)) {
        containers.push_back(folder);
      } else if (split != SplitKind::none && split == wanted) {
        of_split.push_back(folder);
      } else if (split != SplitKind::none || is_beside) {
        others.finders.emplace_back(Paths{folder}, false);
        if (split != SplitKind::none) nested.finders.emplace_back(Paths{folder}, true);
      }
    }
    // "train_images" comes before "train_annotations".
    std::ranges::stable_partition(
        of_split, [](const fs::path& each) { return names_a_container(each.filename().string()); });
    further.push_back({{{of_split, false}, {containers, false}}, false, is_beside});
    if (is_beside) further.push_back({{{of_split, true}, {containers, true}}, false, true});
    further.push_back(others);
    if (is_beside) further.push_back(nested);
  }

  struct Round {
    std::vector<ImageFinder> finders;
    /// Whether it is an error if several of them have the images.
    bool are_rivals;
    /// Whether their names and places say that they go with the list.
    bool are_likely;
  };

  std::vector<ImageFinder> usual;
  std::vector<Round> further;
};

const ImageFinder* finder_for(const io::CsvFile& list, const Sample& sample, const Places& places,
                              bool is_chosen, bool anywhere) {
  const auto finds = [&](const ImageFinder& each) { return sample.is_found_by(each, is_chosen); };
  const auto first_of = [&](const std::vector<ImageFinder>& finders) {
    const auto found = std::ranges::find_if(finders, finds);
    return found != finders.end() ? &*found : nullptr;
  };
  if (!anywhere) return first_of(places.usual);
  if (!is_chosen && !sample.may_lie_anywhere()) return nullptr;
  for (const auto& [finders, are_rivals, are_likely] : places.further) {
    if (!are_likely && !is_chosen && sample.are_numbers() && list.columns().size() > 2) continue;
    if (are_rivals && std::ranges::count_if(finders, finds) > 1) {
      fail(ErrorKind::ambiguous, "several folders have images of the names in {}.",
           Subject(list.name()), Hint("Choose one with {}.", OptionName("images", "DIR")));
    }
    if (const ImageFinder* found = first_of(finders)) return found;
  }
  return nullptr;
}

}  // namespace

std::string ImageFinder::find(std::string_view cell) const {
  std::string name(cell);
  std::ranges::replace(name, '\\', '/');
  if (nested_) return find_nested(name);
  std::error_code ignored;
  for (const char* ending : {"", ".jpg", ".png", ".jpeg", ".JPG", ".JPEG", ".webp", ".bmp", ".tif",
                             ".tiff", ".PNG", ".gif", ".pgm", ".ppm"}) {
    for (const fs::path& folder : folders_) {
      const fs::path file = folder / (name + ending);
      if (fs::is_regular_file(file, ignored)) return file.string();
    }
  }
  return {};
}

std::string ImageFinder::find_nested(const std::string& name) const {
  const auto without_ending = [](fs::path path) {
    return has_image_name(path) ? path.replace_extension() : path;
  };
  if (!by_stem_) {
    by_stem_.emplace();
    Remarks unheard;
    for (const fs::path& folder : folders_) {
      for (const fs::path& file : images_below(folder, unheard)) {
        by_stem_->emplace(without_ending(file).filename(), file);
      }
    }
  }
  std::string found;
  const auto [first, last] = by_stem_->equal_range(without_ending(name).filename());
  for (auto entry = first; entry != last; ++entry) {
    const std::string& file = entry->second;
    if (!file.ends_with('/' + name) && !without_ending(file).string().ends_with('/' + name))
      continue;
    if (!found.empty()) {
      fail(ErrorKind::bad_data, "the image \"{}\" could be {} or {}.", name, found, Subject(file),
           Hint("Give its folder in the list too."));
    }
    found = file;
  }
  return found;
}

std::vector<ImageColumn> image_columns(const io::CsvFile& list, const ImageOptions& options) {
  const Places places(list.name(), options.images);
  const bool is_chosen = !options.image.empty();
  std::vector<std::size_t> candidates;
  for (std::size_t column = 0; column < std::min(list.columns().size(), most_columns); ++column) {
    const std::string key = io::name_key(list.columns()[column]);
    if (std::ranges::count(options.ignore, key, io::name_key) == 0) candidates.push_back(column);
  }
  if (is_chosen) candidates = {list.column(options.image)};

  std::vector<ImageColumn> found;
  std::vector<ImageColumn> named;
  // Further places are searched only if the usual ones have nothing for any column.
  for (const bool anywhere : {false, true}) {
    for (const std::size_t column : found.empty() ? candidates : std::vector<std::size_t>()) {
      const Sample sample(list, column);
      const ImageFinder* finder = finder_for(list, sample, places, is_chosen, anywhere);
      if (finder != nullptr) found.push_back({column, *finder, true});
      if (!anywhere && (is_chosen || sample.has_endings())) {
        named.push_back({column, places.usual[0], false});
      }
    }
  }
  // "7" and "images/7.jpg" lead to one file, and the second is the path.
  const auto lacks_ending = [&](const ImageColumn& each) {
    return std::ranges::count(named, each.column, &ImageColumn::column) == 0;
  };
  if (!std::ranges::all_of(found, lacks_ending)) std::erase_if(found, lacks_ending);
  return found.empty() ? named : found;
}

}  // namespace lockstep::data
