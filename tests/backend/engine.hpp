#pragma once

#include "backend/cpu/cpu_backend.hpp"
#include "support/tracing.hpp"

namespace lockstep::test {

/// Makes the engine treat the small values of a test as it does large ones.
constexpr backend::cpu::BandSizes smallest_bands{.large_value = 1, .pixels = 1};

/// A graph compiled for the CPU engine, with its own copy of a traced step's variables.
class OnEngine {
 public:
  OnEngine(const graph::Graph& graph, const Traced& step, const backend::cpu::Options& options)
      : OnEngine(backend::cpu::make_backend(options)->compile(graph), step, options) {}

  OnEngine(std::shared_ptr<backend::Program> program, const Traced& step,
           const backend::cpu::Options& options)
      : engine_(backend::cpu::make_backend(options)),
        program_(std::move(program)),
        inputs_(step.inputs) {
    for (const Array& value : step.variables) {
      buffers_.push_back(owned_.emplace_back(engine_->upload(value)).get());
    }
  }

  std::vector<Array> run() { return engine_->run(*program_, inputs_, buffers_); }

  /// The outputs of each of two runs, and then the variables.
  std::vector<Array> run_twice() {
    std::vector<Array> results = run();
    for (const Array& output : run()) results.push_back(output);
    for (const backend::Buffer* buffer : buffers_) results.push_back(buffer->download());
    return results;
  }

 private:
  std::unique_ptr<backend::Backend> engine_;
  std::shared_ptr<backend::Program> program_;
  std::vector<Array> inputs_;
  std::vector<std::unique_ptr<backend::Buffer>> owned_;
  std::vector<backend::Buffer*> buffers_;
};

}  // namespace lockstep::test
