// Cuts training data into parts for training and validation.
#include <map>
#include <numeric>

#include "core/fail.hpp"
#include "data/orders.hpp"
#include "data/sources/labels.hpp"
#include "io/digest.hpp"
#include "io/numbers.hpp"
#include "recipes/options.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {
namespace {

/// For each example that may validate, the part in which it does, from 0; or `no_part`.
using Parts = std::vector<int>;
constexpr int no_part = -1;

/// What each part gets its share of: the first label's classes, tenths of the first target's
/// range by rank, or each example's rarest tag.
Array strata_of(const TrainingData& data, std::int64_t count) {
  Array labels = data.train.column(data.heads.names()[0]).rows(0, count);
  if (data.schema.task == Task::classify) return labels;
  const std::int64_t width = labels.shape()[1];
  const std::span<const float> values = labels.values();
  std::vector<std::int32_t> strata(count, -1);
  if (data.schema.task == Task::regress) {
    data::Positions order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return values[i * width]; });
    for (std::int64_t rank = 0; rank < count; ++rank)
      strata[order[rank]] = static_cast<int>(10 * rank / count);
    return {{count}, strata};
  }
  std::vector<double> uses(width);
  for (std::int64_t i = 0; i < count * width; ++i) uses[i % width] += values[i];
  for (std::int64_t i = 0; i < count * width; ++i) {
    std::int32_t& rarest = strata[i / width];
    if (values[i] > 0 && (rarest < 0 || uses[i % width] < uses[rarest]))
      rarest = static_cast<int>(i % width);
  }
  return {{count}, strata};
}

Parts dealt(const TrainingData& data, const Options& options) {
  const std::int64_t count = data.train.examples() - data.pseudo_labelled;
  data::Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  Arrays keys = {{"position", Array({count}, positions)}, {"stratum", strata_of(data, count)}};
  if (options.group) keys.set("group", data.sides["group"]);
  const data::SplitOptions by{.stratify = "stratum", .group = options.group ? "group" : ""};
  const std::vector<data::Split> splits =
      options.val_split ? std::vector{data::split(data::arrays(keys), *options.val_split, by)}
                        : data::folds(data::arrays(keys), *options.folds, by);
  Parts parts(count, no_part);
  for (int part = 0; part < std::ssize(splits); ++part) {
    const Array own = splits[part].validation.column("position");
    for (const std::int64_t position : own.values<std::int64_t>()) parts[position] = part;
  }
  return parts;
}

/// pandas writes a column of whole numbers as "0.0" once it has had a gap.
std::string text_at(const Array& column, std::int64_t row) {
  if (column.dtype() != bytes) return fmt::format("{}", column.at(row));
  const std::string& cell = column.values<std::string>()[row];
  return cell.ends_with(".0") && io::is_number(cell) ? cell.substr(0, cell.size() - 2) : cell;
}

Parts by_column(const TrainingData& data, const Options& options, Items& names) {
  const Array& column = data.sides["fold"];
  const data::SharedExamples examples = state_of(data.train).open_pass(0);
  const auto describe = [&](std::int64_t i) { return examples->describe(i); };
  const auto fold_of = [&](std::int64_t i) {
    std::string fold = text_at(column, i);
    if (!fold.empty()) return fold;
    fail(ErrorKind::bad_data, "{} has nothing under \"{}\".", Subject(describe(i)),
         *options.fold_column, Hint("Give it a fold, or -1 for none."));
  };
  const data::Labels folds = data::number_labels(column.elements(), fold_of, describe, {});
  names = folds.classes;
  std::erase(names, "-1");
  constexpr std::int64_t most_unasked = 50;
  if (names.size() < 2 || std::ssize(names) > options.folds.value_or(most_unasked) ||
      std::ssize(names) < options.folds) {
    fail(ErrorKind::usage, "\"{}\" gives {} folds: {}.", *options.fold_column, names.size(),
         quoted_list(names),
         options.folds ? Hint("Leave out {}.", OptionName("folds"))
                       : Hint("Name the column of the folds, or use {} with {}.",
                              OptionName("group"), OptionName("folds")));
  }
  Parts parts;
  std::map<std::string, int> part_of_group;
  for (const std::int32_t number : folds.numbers.values<std::int32_t>()) {
    const auto found = std::ranges::find(names, folds.classes[number]);
    const int part = parts.emplace_back(found == names.end() ? no_part : found - names.begin());
    if (!options.group) continue;
    const std::string group = text_at(data.sides["group"], std::ssize(parts) - 1);
    if (part_of_group.try_emplace(group, part).first->second == part) continue;
    fail(ErrorKind::bad_data, "\"{}\" puts the group \"{}\" in several folds.",
         *options.fold_column, group,
         Hint("Leave out {} or {}.", OptionName("fold_column"), OptionName("group")));
  }
  return parts;
}

/// A column holds its examples in their folds whatever their labels, which may then be mended.
std::string digest_of(const TrainingData& data, const Parts& parts, bool is_by_column) {
  io::Digest digest(io::Digest::Kind::sha256);
  const Array strata = strata_of(data, std::ssize(parts));
  for (std::int64_t i = 0; i < std::ssize(parts); ++i)
    digest.add(fmt::format("{} {},", parts[i], is_by_column ? 0 : strata.at(i)));
  return digest.finish().substr(0, 16);
}

data::Split set_aside(const data::Dataset& all, const Parts& parts, int part) {
  data::Positions train;
  data::Positions validation;
  for (std::int64_t i = 0; i < all.examples(); ++i) {
    (i < std::ssize(parts) && parts[i] == part ? validation : train).push_back(i);
  }
  return {data::subset(all, std::move(train)), data::subset(all, std::move(validation))};
}

}  // namespace

TrainingData TrainingData::split(const Options& options) const {
  TrainingData all = *this;
  if (!options.val_split && !has_folds(options)) {
    if (!options.group) return all;
    fail(ErrorKind::usage, "{} needs {} or {}.", OptionName("group"), OptionName("folds"),
         OptionName("val_split"));
  }
  Items names;
  const Parts parts =
      options.fold_column ? by_column(*this, options, names) : dealt(*this, options);
  all.split_digest = digest_of(*this, parts, options.fold_column.has_value());
  while (std::ssize(names) < options.folds) names.push_back(std::to_string(names.size() + 1));
  for (int part = 0; part < std::ssize(names); ++part)
    all.folds.push_back(set_aside(train, parts, part));
  if (cross_validates(options)) return all;
  if (options.only_fold) {
    all.fold = static_cast<int>(std::ranges::find(names, *options.only_fold) - names.begin()) + 1;
    if (all.fold > std::ssize(names)) {
      fail(ErrorKind::usage, "{}: there is no such fold.",
           OptionName("only_fold", *options.only_fold),
           Hint("The folds are {}.", quoted_list(names)));
    }
  }
  const data::Split taken = set_aside(train, parts, std::max(all.fold - 1, 0));
  all.train = taken.train;
  all.val = taken.validation;
  return all;
}

}  // namespace lockstep::recipes
