#pragma once

#include <filesystem>
#include <iosfwd>

#include "lockstep/image.hpp"
#include "lockstep/layer.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/training.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// One symbol from `input`, or a list of them.
struct Inputs {
  Inputs(const Symbol& input) : list{input} {}
  Inputs(std::initializer_list<Symbol> inputs) : list(inputs) {}
  Inputs(std::vector<Symbol> inputs) : list(std::move(inputs)) {}
  std::vector<Symbol> list;
};

/// For `Model` and `Sequential`.
struct ModelOptions {
  /// Keys the first weights and all dropout, together with each layer's path. Two models of one
  /// structure and one seed start out equal.
  std::uint64_t seed = 0;
  /// How `classify` brings an image to the input's size. It should be what training used.
  image::Fit image_fit = image::Fit::crop;
  std::string name{};
  /// As `image_fit`, for transparency and for pixels of more than 8 bits.
  image::Decoding image_decoding{};
};

/// For `Model::save`.
struct SaveOptions {
  /// Replace a model that is already in the folder.
  bool overwrite = false;
};

/// For `Model::export_stablehlo`.
struct ExportOptions {
  /// A program's shapes are fixed.
  std::int64_t batch_size = 1;
};

/// One class in the answer of `Model::classify`.
struct Prediction {
  std::string label;
  float probability = 0;
};

/// Layers with named inputs and outputs, that can be trained and saved. A copy is the same model,
/// and a model can be a layer of another. It remembers its strategy: that of the scope that it was
/// made in, or else that of its first use.
class Model : public Layer {
 public:
  /// From symbols. A single output is named "output".
  Model(const Inputs& inputs, const Named<Symbol>& outputs, const ModelOptions& options = {},
        Location where = Location::current());
  Model(const Inputs& inputs, const Symbol& output, const ModelOptions& options = {},
        Location where = Location::current());
  /// From a subclass of Module, or any other layer, which gets the inputs by name.
  Model(const Inputs& inputs, const Layer& body, const ModelOptions& options = {},
        Location where = Location::current());

  /// Where its weights live.
  [[nodiscard]] Strategy strategy() const;
  /// Takes the weights to another strategy. Optimizers and metrics follow, with their state.
  void move_to(const Strategy& strategy, Location where = Location::current()) const;
  /// In the order in which they were given.
  [[nodiscard]] std::vector<std::string> input_names() const;
  [[nodiscard]] std::vector<std::string> output_names() const;
  /// Prints each layer with its output shape and its number of weights.
  void summary() const;
  void summary(std::ostream& out) const;

  /// Says how to train and score. It may be called again; weights stay as they are.
  void compile(const CompileOptions& options, Location where = Location::current()) const;
  /// Trains, from the weights and the optimizer state that it has. It needs `compile`.
  History fit(const Examples& examples, const FitOptions& options = {},
              Location where = Location::current()) const;
  History fit(const Array& x, const Array& y, const FitOptions& options = {},
              Location where = Location::current()) const;
  /// Compiles the step that `fit` would run on `target`, for the first batch, and does not run it.
  /// The model stays where it is.
  [[nodiscard]] Footprint check(const Examples& examples, const Strategy& target,
                                const FitOptions& options = {},
                                Location where = Location::current()) const;
  /// Scores every example exactly once.
  [[nodiscard]] Scores evaluate(const Examples& examples, const EvaluateOptions& options = {},
                                Location where = Location::current()) const;
  [[nodiscard]] Scores evaluate(const Array& x, const Array& y, const EvaluateOptions& options = {},
                                Location where = Location::current()) const;
  /// Counts every example by its label and the class predicted. It needs no `compile`. `output`
  /// may be left out where there is only one.
  [[nodiscard]] ConfusionMatrix::Counts confusion_matrix(
      const Examples& examples, const std::string& output = {}, const EvaluateOptions& options = {},
      Location where = Location::current()) const;
  /// Each output for every example, in order. It needs no `compile`.
  [[nodiscard]] Arrays predict(const Examples& examples, const PredictOptions& options = {},
                               Location where = Location::current()) const;
  [[nodiscard]] Array predict(const Array& x, const PredictOptions& options = {},
                              Location where = Location::current()) const;

  /// The format that the only input needs, for `image::decode`.
  [[nodiscard]] image::Format image_format(Location where = Location::current()) const;
  /// The classes of one image, likeliest first. It takes what `image::convert` takes, of any size.
  [[nodiscard]] std::vector<Prediction> classify(const Array& image,
                                                 Location where = Location::current()) const;
  /// Names an output's classes. `output` may be left out where there is only one.
  void set_classes(const std::vector<std::string>& names, const std::string& output = {},
                   Location where = Location::current()) const;
  /// "0", "1" and so on until they have been named.
  [[nodiscard]] std::vector<std::string> classes(const std::string& output = {},
                                                 Location where = Location::current()) const;
  /// For a model of a table's rows: the columns that its input holds, in order, or none if they
  /// have not been named. They are kept in the metadata, and suit `TableOptions::columns`.
  [[nodiscard]] std::vector<std::string> columns(Location where = Location::current()) const;
  void set_columns(const std::vector<std::string>& names) const;
  /// Text of your own that is saved and loaded with the model.
  [[nodiscard]] Named<std::string>& metadata() const;

  /// Writes config.json and weights.safetensors into a folder, which is made if need be. Under MPI
  /// every rank calls this, and the chief writes.
  void save(const std::filesystem::path& folder, SaveOptions options = {},
            Location where = Location::current()) const;
  /// Writes the weights alone as a safetensors file, in the place of any that is there.
  void save_weights(const std::filesystem::path& file, Location where = Location::current()) const;
  /// Sets every weight by name from a saved folder or a safetensors file, or on an error none.
  /// The optimizer is left as it is.
  void load_weights(const std::filesystem::path& path, Location where = Location::current()) const;
  /// Writes the model for inference as StableHLO text, weights included. Its `main` takes the
  /// inputs that are used, and gives the outputs, each in the model's order.
  void export_stablehlo(const std::filesystem::path& file, const ExportOptions& options = {},
                        Location where = Location::current()) const;
  /// Writes the model for inference as ONNX, for any batch size. Inputs and outputs keep their
  /// names, and the class names, the columns and the image format are in its metadata.
  void export_onnx(const std::filesystem::path& file, Location where = Location::current()) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  Model(Layer network, const ModelOptions& options, Location where);

  std::shared_ptr<State> model_;
};

/// A model whose layers follow one another.
struct Sequential : Model {
  Sequential(const Symbol& input, const std::vector<Layer>& layers,
             const ModelOptions& options = {}, Location where = Location::current());
};

/// Opens a saved model of built-in and registered layers, with its class names, image format and
/// columns. A run of the recipe comes compiled with its loss, its metrics and a new `Adam()`. To
/// train or evaluate any other model, `compile` it.
Model load(const std::filesystem::path& folder, Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
