#include "data/sources/listed_images.hpp"

#include <set>

#include "core/fail.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/names.hpp"
#include "data/sources/targets.hpp"

namespace lockstep::data {
namespace {

ImageColumn find_image_column(const io::CsvFile& file, const ImageOptions& options) {
  std::vector<ImageColumn> columns = image_columns(file, options);
  if (columns.empty()) {
    fail(ErrorKind::bad_data,
         "{} is not a list of images: no column names files that lie {}. Its columns are {}.",
         Subject(file.name()), options.images.empty() ? "beside it" : "in " + options.images,
         quoted_list(file.columns()),
         Hint("Name the images' folder with {}. data::table reads numbers.",
              OptionName("images", "DIR")));
  }
  if (columns.size() > 1) {
    fail(ErrorKind::ambiguous,
         "{} has several columns that could be the image, such as \"{}\" and \"{}\".",
         Subject(file.name()), file.columns()[columns[0].column], file.columns()[columns[1].column],
         Hint("Choose one with {}.", OptionName("image", "NAME")));
  }
  return std::move(columns.front());
}

/// For a list in which several columns could be the label.
std::vector<std::size_t> one_hot_columns(const Sheet& sheet, const Error& doubt) {
  std::vector<std::size_t> flags = sheet.flag_columns();
  if (flags.size() < 2) throw doubt;
  for (const std::int64_t row : sheet.rows()) {
    const std::size_t ones = sheet.raised(row, flags).size();
    if (ones == 1) continue;
    fail_from(doubt, "{} They are not one class to a row: line {} has {} of them set.",
              doubt.problem(), sheet.file().line(row), ones,
              Hint("Choose one with {}, or for tags use {}.", OptionName("label", "NAME"),
                   OptionName("task", "multi-label")));
  }
  return flags;
}

void warn_of_split_column(const Sheet& sheet, Remarks& remarks) {
  const io::CsvFile& file = sheet.file();
  for (const std::size_t column : sheet.unclaimed()) {
    if (!has_word(file.columns()[column], {"split", "set", "subset", "partition", "usage"}))
      continue;
    std::set<SplitKind> splits;
    for (const std::int64_t row : sheet.rows()) splits.insert(split_in(file.cell(row, column)));
    if (splits.size() < 2 || !splits.contains(SplitKind::training)) continue;
    remarks.warn(
        "All rows of {} are read, though \"{}\" puts some in other splits than training. "
        "Save each split in a file of its own.",
        file.name(), file.columns()[column]);
  }
}

}  // namespace

ListColumns::ListColumns(Sheet& sheet, const ImageOptions& options, const Schema& schema)
    : image(find_image_column(sheet.file(), options)) {
  const io::CsvFile& file = sheet.file();
  sheet.claim(image.column);
  sheet.claim_ignored(options.ignore, is_training_set(options));
  for (const std::string& name : schema.beside)
    sheet.claim(beside.emplace_back(Feature::named(file, name)).column);
  if (options.labelled) targets = claim_targets(sheet, schema);
  if (options.labelled && schema.task == Task::classify) {
    label = sheet.claim_named(options.label);
    for (const std::string& name : options.labels.names()) {
      const std::size_t column = sheet.claim(file.column(name));
      if (!label) label = column;
    }
  }
  id = sheet.claim_named(options.id);
  for (const std::string& name : options.keep) sheet.claim(file.column(name));
  if (!id) id = sheet.claim_id();
  if (!options.labelled || label || !targets.empty()) return;
  if (schema.task != Task::classify) {
    targets = find_targets(sheet, schema.task);
    return;
  }
  try {
    label = sheet.claim_label(true);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::ambiguous) throw;
    if (!sheet.claim_row_numbers().empty() && sheet.unclaimed().size() == 1) {
      label = sheet.claim_label(true);
    } else {
      one_hot = one_hot_columns(sheet, error);
    }
  }
}

ImageSet listed_images(SheetFile list, const ImageOptions& options, Schema& schema,
                       Remarks& remarks) {
  Sheet sheet(std::move(list), options.skip_bad_records);
  const io::CsvFile& file = sheet.file();
  const ListColumns roles(sheet, options, schema);
  const std::size_t image = roles.image.column;
  const std::string label_name = roles.label ? file.columns()[*roles.label] : "label";
  const std::vector<WantedLabel> wanted =
      roles.label ? wanted_labels(options, label_name) : std::vector<WantedLabel>();
  const auto column_of = [&](const WantedLabel& each) {
    return options.labels.empty() ? *roles.label : file.column(each.source);
  };

  std::optional<SheetTargets> targets;
  if (!roles.targets.empty()) targets.emplace(sheet, roles.targets, schema, remarks);
  const TableOptions of_beside{.columns = schema.beside,
                               .center = !schema.is_settled,
                               .categories = !schema.is_settled,
                               .gaps = true};
  std::optional<FeatureReader> beside;
  if (!roles.beside.empty()) beside.emplace(sheet, roles.beside, of_beside, remarks);
  std::vector<std::string> files;
  sheet.check_rows([&](std::int64_t row) {
    for (const WantedLabel& each : wanted) (void)sheet.label_cell(row, column_of(each));
    std::string found = roles.image.finder.find(sheet.filled_cell(row, image));
    if (found.empty()) {
      fail(ErrorKind::bad_data, "{}: there is no image \"{}\".", Subject(file.describe(row)),
           file.cell(row, image),
           Hint("Give its path from the folder of the list or from {}, or pass {}.",
                OptionName("images", "DIR"), OptionName("skip_bad_records")));
    }
    if (beside) beside->read(row);
    files.push_back(std::move(found));
  });
  remarks.note("The column \"{}\" of {} names images, such as {}", file.columns()[image],
               file.name(), files.front());
  if (options.labelled) warn_of_split_column(sheet, remarks);

  // Row numbers in an unnamed column say less than the path does.
  const bool has_id = roles.id && !file.columns()[*roles.id].empty();
  Arrays columns = {{"id", sheet.texts(has_id ? *roles.id : image)}};
  if (beside) {
    columns.set("features", beside->finish());
    schema.beside = beside->names();
  }
  Named<std::vector<std::string>> classes;
  const auto add = [&](const std::string& feature, Labels labels) {
    columns.set(feature, labels.numbers);
    classes.set(feature, std::move(labels.classes));
  };
  for (const WantedLabel& each : wanted) {
    add(each.feature, sheet.labels(column_of(each), each.classes));
  }
  if (!roles.one_hot.empty()) {
    remarks.note("Each row's class is the one of {} columns that has a 1", roles.one_hot.size());
    add("label", sheet.one_hot_labels(roles.one_hot, options.classes));
  }
  if (targets) columns.set("label", targets->read());
  for (const std::string& name : options.keep) columns.set(name, sheet.texts(file.column(name)));
  return {from_source(annotated(image_files(std::move(files)), std::move(columns)), sheet.log()),
          {},
          label_name,
          std::move(classes)};
}

}  // namespace lockstep::data
