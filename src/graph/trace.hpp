#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "graph/graph.hpp"
#include "lockstep/tensor.hpp"

namespace lockstep::graph {

/// A call of `check`, as scalars for the host to read once the step has run.
struct Check {
  /// `position` when the condition holds everywhere.
  static constexpr std::int32_t passed = INT32_MAX;

  /// The first row-major position at which the condition is false.
  Id position;
  /// The value there, or -1 where the message shows none.
  Id value;
  Shape shape;
  std::string message;
  SourceLine where;
  ErrorKind kind = ErrorKind::unspecified;
  ErrorDetails details{};
};

/// A value that the host prints or logs once the step has run.
struct Output {
  enum class Kind : std::uint8_t { print, scalar, histogram, image };

  Kind kind;
  std::string label;
  Id value;
};

/// A value that a function on the host gets after each run of the step, on every rank.
struct HostCall {
  Id value;
  std::function<void(const Array&)> take;
};

/// A call of `custom_gradient`. Its results are consecutive `stop_gradient` nodes, one on each of
/// the outputs that it was given, so that passes and back ends need not know of it.
struct CustomGradient {
  std::vector<Id> inputs;
  std::vector<Id> results;
  /// From the loss's gradient with respect to each result, that with respect to each input.
  std::function<std::vector<Tensor>(const std::vector<Tensor>&)> rule;
};

/// A graph while ops are being added to it.
class Trace : public std::enable_shared_from_this<Trace> {
 public:
  /// Makes a trace the one that this thread's ops add to.
  class Activation {
   public:
    explicit Activation(Trace& trace);
    ~Activation();
    Activation(const Activation&) = delete;
    Activation& operator=(const Activation&) = delete;

   private:
    Trace* outer_;
  };

  /// Labels the nodes that are added meanwhile with a layer's path.
  class InLayer {
   public:
    explicit InLayer(std::shared_ptr<const std::string> path);
    ~InLayer();
    InLayer(const InLayer&) = delete;
    InLayer& operator=(const InLayer&) = delete;

   private:
    Trace& trace_;
    std::shared_ptr<const std::string> outer_;
  };

  /// Gives the nodes that are added meanwhile the origin of the node that they derive from.
  class From {
   public:
    explicit From(const Origin& origin);
    ~From();
    From(const From&) = delete;
    From& operator=(const From&) = delete;

   private:
    CallSite site_;
    InLayer in_layer_;
    bool outer_;
  };

  virtual ~Trace() = default;

  /// The active trace, or null.
  static Trace* active();
  /// The active trace. With none, the error shows how to write a step.
  static Trace& current();

  /// Adds a node at the user's current line. The caller has checked the operands' types.
  Tensor emit(Op op, Type type, const std::vector<Tensor>& operands, Attributes attributes = {});
  Tensor add_parameter(const Type& type);

  /// Refuses a tensor of another trace.
  [[nodiscard]] Id id_of(const Tensor& tensor) const;
  [[nodiscard]] std::vector<Id> ids_of(const std::vector<Tensor>& tensors) const;
  Tensor tensor(Id id) { return {shared_from_this(), id}; }
  static const Node& node_of(const Tensor& tensor);

  /// The path of the layer being called, or null.
  [[nodiscard]] const std::string* layer() const { return layer_.get(); }

  Graph graph;
  std::vector<Check> checks;
  std::vector<Output> shown;
  std::vector<HostCall> host_calls;
  /// By their first results. A rule may hold tensors, which hold the trace, so these are dropped
  /// when the activation ends.
  std::map<Id, CustomGradient> custom_gradients;

 private:
  std::shared_ptr<const std::string> layer_;
  bool backward_ = false;
};

inline Tensor emit(Op op, Type type, const std::vector<Tensor>& operands,
                   Attributes attributes = {}) {
  return Trace::current().emit(op, std::move(type), operands, std::move(attributes));
}

inline const Type& type_of(const Tensor& tensor) { return Trace::node_of(tensor).type; }

/// "f32[32, 10]".
inline std::string describe(const Tensor& tensor) { return to_string(type_of(tensor)); }

/// The operand as a tensor. A number becomes a scalar of `dtype`.
Tensor tensor_of(const Operand& operand, DType dtype = f32);

/// Fails unless the tensor has one of the dtypes. `op` is the name that the user called.
void require_dtype(std::string_view op, const Tensor& tensor, std::initializer_list<DType> dtypes);

/// The operand's tensor, which must be of f32.
Tensor floats_of(std::string_view op, const Operand& operand);

}  // namespace lockstep::graph
