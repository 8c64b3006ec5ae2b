#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/initializers.hpp"
#include "lockstep/tensor.hpp"
#include "lockstep/variable.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// Whether a call trains: it decides on dropout and on BatchNorm's statistics. A layer called by
/// another inherits that one's mode; at the top, `inherit` is `inference`.
enum class Mode : std::uint8_t { inherit, inference, training };
inline constexpr Mode inference = Mode::inference;
inline constexpr Mode training = Mode::training;

/// A value in a model that is being wired up. Calling a layer on it records the call.
class Symbol {
 public:
  [[nodiscard]] DType dtype() const;
  /// The shape of one example: there is no batch axis.
  [[nodiscard]] Shape shape() const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Symbol(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// A model's input. `name` is the feature that feeds it, and `shape` that of one example.
Symbol input(const std::string& name, const Shape& shape, DType dtype = f32,
             Location where = Location::current());

/// What a weight adds to `Layer::penalty`: l1 * sum(|w|) + l2 * sum(w^2).
struct Penalty {
  double l1 = 0;
  double l2 = 0;
};

/// For `Module::weight`.
struct WeightOptions {
  /// False for state that gradients never change, such as running statistics.
  bool trainable = true;
  Penalty penalty{};
};

/// The base of your own layers and models. Override `call`, or `call_many` for several inputs or
/// outputs, and keep the layers that it uses as members. Hand the result to `Layer` or `Model`.
class Module {
 public:
  virtual ~Module() = default;

  /// Runs while a step is traced, and not when it runs.
  virtual Tensor call(const Tensor& x);
  /// Inputs given as a list are named "0", "1" and so on.
  virtual Tensors call_many(const Tensors& inputs);

 protected:
  // These work only during a call.

  /// This layer's `f32` weight of that name, made at the first call.
  static Variable weight(const std::string& name, const Shape& shape,
                         const Initializer& initializer, const WeightOptions& options = {},
                         Location where = Location::current());
  /// Whether this call is in `Mode::training`.
  static bool training(Location where = Location::current());
  /// False while this layer is frozen.
  static bool trainable(Location where = Location::current());
  /// Adds the sum of `loss` to the `penalty` of each layer that this call is inside, and so to the
  /// loss of `fit`: for an activity penalty, or a VAE's divergence.
  static void add_loss(const Tensor& loss, Location where = Location::current());
  /// A key that depends on the model's seed, the number of calls that have drawn so far, this
  /// layer's path and the number of this draw.
  static Tensor random_key(Location where = Location::current());
};

/// A handle to a layer and its weights, which are made at its first call. A copy is the same layer.
class Layer {
 public:
  /// Takes a copy of a module. With no name, a layer gets one from its kind and its place.
  template <std::derived_from<Module> M>
  Layer(M module, std::string name = {}, Location where = Location::current())
      : Layer(std::make_unique<M>(std::move(module)), std::move(name), where) {}

  /// Inside a step.
  Tensor operator()(const Tensor& x, Mode mode = Mode::inherit,
                    Location where = Location::current()) const;
  Tensor operator()(const std::vector<Tensor>& inputs, Mode mode = Mode::inherit,
                    Location where = Location::current()) const;
  Tensors operator()(const Tensors& inputs, Mode mode = Mode::inherit,
                     Location where = Location::current()) const;

  /// While a model is wired up. A mode given here holds in every step.
  Symbol operator()(const Symbol& x, Mode mode = Mode::inherit,
                    Location where = Location::current()) const;
  Symbol operator()(const std::vector<Symbol>& inputs, Mode mode = Mode::inherit,
                    Location where = Location::current()) const;
  Named<Symbol> operator()(const Named<Symbol>& inputs, Mode mode = Mode::inherit,
                           Location where = Location::current()) const;

  /// Freezes or unfreezes this layer and all inside it, from the next step on. A frozen BatchNorm
  /// uses its stored statistics and leaves them as they are.
  void set_trainable(bool trainable) const;
  [[nodiscard]] bool trainable() const;

  /// A layer inside this one, by a path such as "backbone/conv1".
  [[nodiscard]] Layer layer(const std::string& path, Location where = Location::current()) const;
  /// Every weight, by its path from this layer: "dense/kernel".
  [[nodiscard]] Named<Variable> weights() const;
  /// The weights that are neither frozen nor mere state, for `gradients`.
  [[nodiscard]] std::vector<Variable> trainable_variables() const;
  /// Inside a step: the sum of the trainable weights' penalties and of what its latest call gave
  /// to `add_loss`, to be added to the loss.
  [[nodiscard]] Tensor penalty(Location where = Location::current()) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Layer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  Layer(std::unique_ptr<Module> module, std::string name, Location where);

  std::shared_ptr<State> state_;
};

}  // namespace lockstep

#pragma GCC visibility pop
