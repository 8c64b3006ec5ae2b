#pragma once

#include "augmentation.hpp"
#include "classifier.hpp"

namespace lockstep::cli {

/// `train`'s options with every default filled in. docs/command-line.md gives the rules.
struct Recipe {
  Recipe(const TrainCommand& command, const data::Dataset& examples, bool is_table = false);

  /// Decodes, augments, shuffles and batches.
  [[nodiscard]] data::Dataset training_batches(const data::Dataset& examples) const;
  /// What makes an example fit for scoring: none for a table's rows.
  [[nodiscard]] data::Transform preparation() const;
  [[nodiscard]] data::Dataset prepared(const data::Dataset& examples) const;
  /// "images" or "rows".
  [[nodiscard]] const char* unit() const { return is_table ? "rows" : "images"; }
  /// Epochs that share an optimizer and a schedule.
  struct Phase {
    int first;
    int end;
    bool is_frozen;
  };
  /// First with the backbone frozen, then without. Either may be missing.
  [[nodiscard]] std::vector<Phase> phases() const;
  /// Warms up, and then decays over `steps`.
  static Schedule schedule(std::int64_t steps);
  [[nodiscard]] Optimizer make_optimizer(std::int64_t steps) const;
  /// By option, as the command line would spell them.
  [[nodiscard]] Named<std::string> describe() const;
  /// The same as one text: " --model mlp --batch 32".
  [[nodiscard]] std::string as_arguments() const;

  bool is_table;
  const Architecture* architecture = nullptr;
  std::string weights;
  /// Empty for all but DELF.
  std::string backbone;
  std::string pool;
  std::string head;
  std::vector<std::int64_t> hidden;
  std::string activation;
  image::Format format;
  Augmentation augmentation;
  std::int64_t batch = 0;
  int epochs = 0;
  int freeze_epochs;
  std::string optimizer;
  double lr = 0;
  std::string loss;
  std::string class_weight;
  std::uint64_t seed;

 private:
  void suit_images(const TrainCommand& command, const data::Dataset& images);
  void suit_table(const TrainCommand& command);
  void choose_head(const TrainCommand& command);
  void require_fitting_options(const TrainCommand& command) const;
  void choose_pace(const TrainCommand& command, std::int64_t examples);
  [[nodiscard]] bool is_pretrained() const;
  [[nodiscard]] bool is_delf() const { return architecture->name == delf_name; }
};

}  // namespace lockstep::cli
