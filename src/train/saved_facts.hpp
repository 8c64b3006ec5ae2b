#pragma once

#include "lockstep/model.hpp"

// The entries of a model's metadata that the library itself reads.
namespace lockstep {

/// A run's record, which is the recipe's own business.
inline constexpr const char* record_key = "lockstep.run";
/// The name of the loss that the model was trained with. A run without it had cross-entropy.
inline constexpr const char* loss_key = "loss";
/// A table's columns, as a JSON list.
inline constexpr const char* columns_key = "columns";

/// Whether this is the metadata of a run, and not of a model that a program saved.
bool is_run(const Named<std::string>& metadata);

std::vector<std::string> decode_columns(const std::string& text);

/// How a run's outputs are scored and spelled, beyond what its task says. It is one JSON text,
/// which a run that needs none of it lacks.
struct Scoring {
  static constexpr int most_grades = 100;

  static Scoring of(const Model& model);
  void store_in(const Model& model) const;
  bool operator==(const Scoring&) const = default;

  /// Those that were asked for. The first decides what is best.
  std::vector<std::string> metrics{};
  /// In the order of the heads, for a metric's mean over them.
  std::vector<double> head_weights{};
  /// For each tag, the probability above which it applies. Without them that is a half.
  std::vector<float> thresholds{};
  /// What the training data has between the tags in a cell.
  std::string tag_separator = " ";
  /// Where the classes have been given names: how the data spells each.
  std::vector<std::string> labels{};
  /// For a regression that is scored by kappa: the least and the greatest of its whole numbers.
  std::vector<int> grades{};
};

}  // namespace lockstep
