#pragma once

#include "commands.hpp"
#include "lockstep/lockstep.hpp"

// The classifiers that the commands build, and how they are trained.
namespace lockstep::cli {

struct Architecture {
  std::string name;
  /// False for a network that has no pretrained weights.
  bool has_backbone;
  /// The side of the square that images are brought to, unless they share one size.
  std::int64_t usual_size;
  /// The longest side at which images that share one size are left as they are.
  std::int64_t largest_kept_size;
};

const Architecture& find_architecture(const std::string& name);

/// The layer of a classifier that `--freeze-epochs` freezes.
inline const std::string backbone_name = "backbone";

inline const std::string mlp_name = "mlp";
inline const std::string delf_name = "delf";

/// Each head's class names. An only head is called "label".
using Heads = Named<std::vector<std::string>>;

struct ClassifierOptions {
  std::string weights;
  image::Format format;
  /// Left empty, these three are the architecture's usual ones. The last is DELF's alone.
  std::string pool{};
  std::string head{};
  std::string backbone{};
  std::uint64_t seed = 0;
  /// Of `mlp`.
  std::vector<std::int64_t> hidden = {128};
  std::string activation = "relu";
  /// A table's training rows, which decide the scaling. Without them, the input is an image.
  std::optional<Array> rows{};
};

/// A model from the feature "image", or a table's "features", to each head's logits.
Model build_classifier(const Architecture& architecture, const Heads& heads,
                       const ClassifierOptions& options);

Heads heads_of(const Model& model);

/// Compiles with the metrics that every command reports, and the loss that the metadata names.
void compile_classifier(const Model& model, CompileOptions options = {});

/// False for a model of a table's rows.
bool takes_images(const Model& model);

/// Reads "224" or "137x236".
Extent parse_size(const std::string& text);

Strategy make_strategy(const RunningOptions& options);
/// As `--precision` spells it.
std::string precision_of(const Strategy& strategy);

}  // namespace lockstep::cli
