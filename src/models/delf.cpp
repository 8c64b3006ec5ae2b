// DELF (Noh et al. 2017), trained in one stage as DELG is (Cao et al. 2020).
#include "lockstep/delf.hpp"

#include "graph/check.hpp"
#include "lockstep/activations.hpp"
#include "lockstep/cosine.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/summary.hpp"
#include "models/backbone.hpp"
#include "models/backbone_table.hpp"
#include "nn/require.hpp"
#include "nn/targets.hpp"
#include "train/head.hpp"

namespace lockstep::models {
namespace {

/// The network gives all its outputs, and not just the logits, for an input of this name.
const std::string for_all_outputs = "lockstep/for_all_outputs";
constexpr const char* delf_kind = "delf";
const std::string logits_name = "label";

const Named<Tensor DelfOutputs::*> output_fields = {
    {"conv4", &DelfOutputs::conv4},
    {"conv5", &DelfOutputs::conv5},
    {"global_descriptor", &DelfOutputs::global_descriptor},
    {logits_name, &DelfOutputs::logits},
    {"attention", &DelfOutputs::attention},
    {"local_descriptors", &DelfOutputs::local_descriptors},
    {"reconstruction", &DelfOutputs::reconstruction},
    {"attention_logits", &DelfOutputs::attention_logits}};

/// What a saved model holds of the network.
struct Architecture {
  /// A config names no weights, since those of a saved model follow.
  static Architecture from(LayerConfig& config) {
    DelfOptions options{.weights = "none"};
    options.backbone = config.take("backbone", options.backbone);
    options.pool = config.take("pool", options.pool);
    options.whitening = config.take("whitening", options.whitening);
    options.autoencoder = config.take("autoencoder", options.autoencoder);
    options.head = config.take("head", options.head);
    return {config.take<std::int64_t>("outputs"), options};
  }

  [[nodiscard]] LayerConfig config() const {
    return {{"outputs", classes},
            {"backbone", options.backbone},
            {"pool", options.pool},
            {"whitening", options.whitening},
            {"autoencoder", options.autoencoder},
            {"head", options.head}};
  }

  [[nodiscard]] Architecture validated() const {
    const auto require_among = [](const char* what, const std::string& given,
                                  const std::vector<std::string>& known) {
      if (std::ranges::find(known, given) != known.end()) return;
      fail(ErrorKind::unknown_name, "DELF's {} cannot be \"{}\".", what, given,
           Hint("Choose from {}.", quoted_list(known)));
    };
    require_among("backbone", options.backbone, delf_backbone_names());
    require_among("pool", options.pool, {"gem", "avg", "max"});
    require_among("head", options.head, {"cosine", "dense"});
    if (classes < 2) fail("DELF needs two classes or more, but got {}.", classes);
    require_not_negative("the width of DELF's whitening", options.whitening);
    require_not_negative("the width of DELF's autoencoder", options.autoencoder);
    return *this;
  }

  std::int64_t classes = 0;
  DelfOptions options;
};

Layer make_pooling(const std::string& kind) {
  if (kind == "gem") return GeM({.name = "pool"});
  if (kind == "max") return GlobalMaxPool2D({.name = "pool"});
  return GlobalAveragePool2D({.name = "pool"});
}

Layer make_head(const std::string& kind, std::int64_t classes) {
  if (kind == "dense") return Dense(classes, {.name = "head"});
  return CosineClassifier(classes, {.name = "head"});
}

/// Scores each cell of a feature map.
class Attention : public Module {
  Tensor call(const Tensor& x) override { return softplus(score_(relu(norm_(hidden_(x))))); }

  Conv2D hidden_{512, 1, {.use_bias = false, .name = "conv1"}};
  BatchNorm norm_ = torch_batch_norm("bn1");
  Conv2D score_{1, 1, {.name = "conv2"}};
};

class DelfNetwork : public SavableModule {
 public:
  explicit DelfNetwork(const Architecture& architecture)
      : architecture_(architecture.validated()),
        backbone_(backbone(options().backbone, {.weights = options().weights, .name = "backbone"})),
        pool_(make_pooling(options().pool)),
        head_(make_head(options().head, architecture.classes)),
        attention_head_(architecture.classes, {.name = "attention_head"}) {
    if (options().whitening > 0) {
      // Orthogonal, so that training starts from about the pretrained backbone's own distances.
      whitening_ = Dense(options().whitening, {.initializer = orthogonal(), .name = "whitening"});
    }
    if (options().autoencoder > 0) {
      const std::int64_t channels = find_backbone(options().backbone).delf_channels;
      encoder_ = Conv2D(options().autoencoder, 1, {.name = "encoder"});
      decoder_ = Conv2D(channels, 1, {.activation = "relu", .name = "decoder"});
    }
  }
  explicit DelfNetwork(LayerConfig& config) : DelfNetwork(Architecture::from(config)) {}

  [[nodiscard]] LayerConfig config() const override { return architecture_.config(); }
  [[nodiscard]] const DelfOptions& options() const { return architecture_.options; }

  Tensors call_many(const Tensors& inputs) override {
    const bool gives_all = inputs.contains(for_all_outputs);
    if (!gives_all && training()) {
      fail(ErrorKind::invalid_state,
           "training on DELF's logits alone would leave its local features untrained.",
           Hint("Call Delf::compile before fit, or Delf::outputs in a step of your own."));
    }
    const DelfOutputs all = compute(inputs.begin()->second);
    if (!gives_all) return {{logits_name, all.logits}};
    Tensors named;
    for (const auto& [name, field] : output_fields) {
      if ((all.*field).defined()) named.set(name, all.*field);
    }
    return named;
  }

 private:
  [[nodiscard]] DelfOutputs compute(const Tensor& images) const {
    const auto [conv4, conv5] = feature_maps(backbone_, images);
    const Tensor pooled = pool_(conv5);
    const Tensor global = whitening_ ? (*whitening_)(pooled) : pooled;
    const Tensor logits = head_(global);

    const Tensor features = stop_gradient(conv4);
    const Tensor attention = attention_(features);
    const Tensor code = encoder_ ? (*encoder_)(features) : features;
    const Tensor restored = decoder_ ? (*decoder_)(code) : features;
    const Tensor attended = mean(l2_normalize(restored) * attention, {1, 2});
    return {.conv4 = conv4,
            .conv5 = conv5,
            .global_descriptor = l2_normalize(global),
            .logits = logits,
            .attention = attention,
            .local_descriptors = l2_normalize(code),
            .reconstruction = decoder_ ? restored : Tensor(),
            .attention_logits = attention_head_(attended)};
  }

  Architecture architecture_;
  Layer backbone_;
  Layer pool_;
  std::optional<Layer> whitening_;
  Layer head_;
  Layer attention_{Attention(), "attention"};
  std::optional<Layer> encoder_;
  std::optional<Layer> decoder_;
  Dense attention_head_;
};

const bool registered = register_built_in<DelfNetwork>(delf_kind);

Layer make_network(const Architecture& architecture, Location where) {
  const CallSite site(where);
  return DelfNetwork(architecture);
}

// These take the model as a Layer, which a step can hold without owning itself.

const Layer& body_of(const Layer& model) { return state_of(model).children[""]; }

DelfOutputs outputs_of(const Layer& model, const Tensor& images, Mode mode) {
  DelfOutputs all;
  for (const auto& [name, value] : call_aside(body_of(model), {{for_all_outputs, images}}, mode)) {
    all.*output_fields[name] = value;
  }
  return all;
}

DelfLossOptions completed(const Layer& model, DelfLossOptions options) {
  require_not_negative("the attention loss's weight", options.attention_weight);
  require_not_negative("the reconstruction loss's weight", options.reconstruction_weight);
  const auto& network = dynamic_cast<const DelfNetwork&>(*state_of(body_of(model)).module);
  if (!options.global) {
    options.global = network.options().head == "cosine" ? ArcFace() : CrossEntropy();
  }
  return options;
}

DelfLosses losses_of(const DelfOutputs& outputs, const Tensor& labels,
                     const DelfLossOptions& options) {
  const Tensor global = options.global(outputs.logits, labels);
  const Tensor attention = cross_entropy(outputs.attention_logits, labels);
  const Tensor reconstruction =
      outputs.reconstruction.defined()
          ? MeanSquaredError()(outputs.reconstruction, stop_gradient(outputs.conv4))
          : full(attention.shape(), 0);
  return {global, attention, reconstruction,
          mean(global + options.attention_weight * attention +
               options.reconstruction_weight * reconstruction)};
}

StepBody train_step(const Layer& model, const std::string& input, const Optimizer& optimizer,
                    const DelfLossOptions& options) {
  return [=](const Tensors& batch) -> Tensors {
    const Tensor labels = find_target(model, logits_name, batch);
    const DelfOutputs outputs = outputs_of(model, batch[input], Mode::training);
    const DelfLosses losses = losses_of(outputs, labels, options);
    check(ErrorKind::numerical, is_finite(losses.total), "the sum of DELF's losses is {}.",
          losses.total, Hint("Lower the learning rate."));
    optimizer.apply_gradients(gradients(losses.total, model.trainable_variables()));

    summary::scalar("step/loss", mean(losses.global));
    summary::scalar("step/attention_loss", mean(losses.attention));
    summary::scalar("step/reconstruction_loss", mean(losses.reconstruction));
    summary::image("attention", outputs.attention / max(outputs.attention, {1, 2}, keep_dims));
    const Tensor actual = argmax(target_distribution(outputs.logits, labels));
    return {{"loss", losses.global},
            {"accuracy", cast(argmax(outputs.logits) == actual, f32)},
            {"attention_loss", losses.attention},
            {"attention_accuracy", cast(argmax(outputs.attention_logits) == actual, f32)},
            {"reconstruction_loss", losses.reconstruction}};
  };
}

}  // namespace

Delf::Delf(const Symbol& image, std::int64_t classes, const DelfOptions& options,
           const ModelOptions& model_options, Location where)
    : Model(image, make_network({classes, options}, where), model_options, where) {}

Delf::Delf(const Model& model, Location where) : Model(model) {
  const CallSite site(where);
  if (!is(model)) {
    fail(ErrorKind::wrong_type, "this model is not DELF.",
         Hint("Use a run that was trained with {}, or a saved Delf.", OptionName("model", "delf")));
  }
}

bool Delf::is(const Model& model) {
  const Layer* body = state_of(model).children.find("");
  return body != nullptr && state_of(*body).kind == delf_kind;
}

DelfOutputs Delf::outputs(const Tensor& images, Mode mode, Location where) const {
  const CallSite site(where);
  return outputs_of(*this, images, mode);
}

DelfLosses Delf::losses(const DelfOutputs& outputs, const Tensor& labels,
                        const DelfLossOptions& options, Location where) const {
  const CallSite site(where);
  return losses_of(outputs, labels, completed(*this, options));
}

void Delf::compile(const Optimizer& optimizer, const DelfLossOptions& options,
                   const std::vector<Metric>& metrics, Location where) const {
  const CallSite site(where);
  const DelfLossOptions chosen = completed(*this, options);
  Model::compile({.optimizer = optimizer,
                  .loss = chosen.global,
                  .metrics = metrics,
                  .train_step = train_step(*this, input_names()[0], optimizer, chosen)});
}

}  // namespace lockstep::models
