#pragma once

#include <functional>
#include <variant>

#include "onnx.pb.h"
#include "onnx/onnx.hpp"

namespace lockstep::onnx {

using graph::Graph;
using graph::Id;
using graph::Node;
using graph::Op;
using Integers = std::vector<std::int64_t>;
using Attributes = Named<std::variant<std::int64_t, float, std::string, Integers>>;

/// Adds to an ONNX graph. Values go by their names.
class Writer {
 public:
  explicit Writer(const Export& model);

  /// Gives the name of the op's result, or of the last of its `results`.
  std::string op(const std::string& type, const std::vector<std::string>& operands,
                 const Attributes& attributes = {}, int results = 1);
  std::string constant(const Array& value);
  std::string constant(const Integers& values);
  std::string cast(const std::string& value, DType dtype);

  /// Numbers that `read` finds in each trace, for the batch size at which the model is run.
  using Reader = std::function<Integers(const Graph&)>;
  std::string integers(const Reader& read);
  /// The same as the target of a Reshape, which needs no arithmetic for one such number.
  std::string reshaped(const std::string& value, const Reader& read);
  [[nodiscard]] bool depends_on_batch(const Reader& read) const;

  /// Takes each output's value, and gives the file's contents.
  std::string finish(const std::vector<std::string>& outputs) &&;

 private:
  /// Each number is `fixed + per_example * batch`.
  struct Linear {
    Integers fixed;
    Integers per_example;
  };

  [[nodiscard]] Linear fit(const Reader& read) const;
  void declare(::onnx::ValueInfoProto& value, const std::string& name, DType dtype,
               const Reader& dims) const;
  std::string new_name();

  const Export& model_;
  ::onnx::ModelProto file_;
  int names_ = 0;
  std::string batch_size_;
};

/// Reads a node's shape.
inline Writer::Reader dims_of(Id id) {
  return [id](const Graph& graph) { return graph[id].type.shape.dims(); };
}

/// For a model whose arithmetic, and not only its shapes, changes with the batch size.
[[noreturn]] void fail_to_follow_batch();

}  // namespace lockstep::onnx
