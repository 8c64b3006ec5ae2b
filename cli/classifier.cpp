#include "classifier.hpp"

#include <algorithm>
#include <charconv>

#include "lockstep/cosine.hpp"
#include "lockstep/delf.hpp"
#include "output.hpp"

namespace lockstep::cli {
namespace {

constexpr std::int64_t largest_side = 8192;

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> all = [] {
    std::vector<Architecture> known = {{"small-cnn", false, 64, 96}, {mlp_name, false, 32, 64}};
    for (const std::string& name : models::backbone_names())
      known.push_back({name, true, 224, 256});
    known.push_back({delf_name, true, 321, 321});
    return known;
  }();
  return all;
}

Layer pooling_named(const std::string& name) {
  if (name == "gem") return GeM();
  if (name == "max") return GlobalMaxPool2D();
  return GlobalAveragePool2D();
}

Symbol input_for(const ClassifierOptions& options) {
  if (options.rows) return input("features", {options.rows->shape()[1]});
  const image::Format& format = options.format;
  return input("image", {format.size.height, format.size.width, format.channels}, u8);
}

Symbol mlp(const Symbol& examples, const ClassifierOptions& options) {
  Symbol x = options.rows ? Normalization(*options.rows, {"scaling"})(examples)
                          : Flatten()(Rescaling(1.0 / 255)(examples));
  for (const std::int64_t width : options.hidden) {
    x = Dense(width, {.activation = options.activation})(x);
  }
  return x;
}

Symbol features_of(const Symbol& examples, const Architecture& architecture,
                   const ClassifierOptions& options) {
  if (architecture.name == mlp_name) return mlp(examples, options);
  if (!architecture.has_backbone) return models::small_cnn()(examples);
  const Layer backbone =
      models::backbone(architecture.name, {.weights = options.weights, .name = backbone_name});
  return pooling_named(options.pool)(backbone(examples));
}

Layer head_for(const ClassifierOptions& options, std::int64_t classes, const std::string& name) {
  if (options.head == "cosine") return CosineClassifier(classes, {.name = name});
  return Dense(classes, {.name = name});
}

Model build_delf(const Heads& heads, const ClassifierOptions& options, const ModelOptions& common) {
  if (heads.size() > 1) throw UsageError("--model delf takes one --label.");
  models::DelfOptions chosen{.weights = options.weights};
  if (!options.backbone.empty()) chosen.backbone = options.backbone;
  if (!options.pool.empty()) chosen.pool = options.pool;
  if (!options.head.empty()) chosen.head = options.head;
  return models::Delf(input_for(options), std::ssize(heads.begin()->second), chosen, common);
}

Model build_with_heads(const Architecture& architecture, const Heads& heads,
                       const ClassifierOptions& options, const ModelOptions& common) {
  const Symbol examples = input_for(options);
  const Symbol features = features_of(examples, architecture, options);
  Named<Symbol> outputs;
  for (const auto& [head, classes] : heads) {
    std::string name = heads.size() == 1 ? "head" : "head." + head;
    std::ranges::replace(name, '/', '.');
    outputs.set(head, head_for(options, std::ssize(classes), name)(features));
  }
  return {examples, outputs, common};
}

/// 0 unless all of the text is a number.
std::int64_t parse_side(std::string_view text) {
  std::int64_t side = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), side);
  return error == std::errc() && end == text.end() ? side : 0;
}

}  // namespace

std::vector<std::string> model_names() {
  std::vector<std::string> names;
  for (const Architecture& architecture : architectures()) names.push_back(architecture.name);
  return names;
}

const Architecture& find_architecture(const std::string& name) {
  const auto found = std::ranges::find(architectures(), name, &Architecture::name);
  if (found == architectures().end()) throw UsageError("there is no model \"" + name + "\".");
  return *found;
}

Model build_classifier(const Architecture& architecture, const Heads& heads,
                       const ClassifierOptions& options) {
  const ModelOptions common{
      .seed = options.seed, .image_fit = options.format.fit, .name = architecture.name};
  Model model = architecture.name == delf_name
                    ? build_delf(heads, options, common)
                    : build_with_heads(architecture, heads, options, common);
  for (const auto& [head, classes] : heads) model.set_classes(classes, head);
  return model;
}

Heads heads_of(const Model& model) {
  Heads heads;
  for (const std::string& name : model.output_names()) heads.set(name, model.classes(name));
  return heads;
}

void compile_classifier(const Model& model, CompileOptions options) {
  const std::string* loss = model.metadata().find("loss");
  if (loss != nullptr) options.loss = Loss(*loss);
  options.metrics = {Accuracy(), MacroF1()};
  if (models::Delf::is(model)) {
    return models::Delf(model).compile(options.optimizer, {options.loss}, options.metrics);
  }
  if (!options.loss) options.loss = CrossEntropy();
  model.compile(options);
}

bool takes_images(const Model& model) {
  try {
    (void)model.image_format();
    return true;
  } catch (const Error&) {
    return false;
  }
}

Extent parse_size(const std::string& text) {
  const std::string_view both = text;
  const std::size_t cross = both.find_first_of("xX");
  const Extent size{parse_side(both.substr(0, cross)),
                    parse_side(cross == std::string_view::npos ? both : both.substr(cross + 1))};
  if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > largest_side) {
    throw UsageError("--size takes N or HxW, such as 224 or 137x236, with sides from 1 to " +
                     std::to_string(largest_side) + ", but got \"" + text + "\".");
  }
  return size;
}

Strategy make_strategy(const RunningOptions& options) {
  const auto wanted = options.precision == "bf16" ? MatrixPrecision::bf16 : MatrixPrecision::f32;
  Strategy strategy(options.strategy,
                    {.threads = options.threads, .precision = wanted, .profile = options.profile});
  if (!strategy.is_chief()) keep_quiet();
  if (strategy.precision() != wanted) note("The CPU engine computes in f32, whatever --precision.");
  return strategy;
}

std::string precision_of(const Strategy& strategy) {
  return strategy.precision() == MatrixPrecision::bf16 ? "bf16" : "f32";
}

}  // namespace lockstep::cli
