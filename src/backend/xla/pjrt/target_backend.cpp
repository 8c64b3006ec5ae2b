// The back end for devices that are not there. A plugin holds the whole compiler, and needs only
// their description.
#include "backend/xla/settings.hpp"
#include "backend/xla/stablehlo/stablehlo.hpp"
#include "backend/xla/targets.hpp"
#include "backend/xla/xla_backend.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

struct MeasuredProgram : Program {
  explicit MeasuredProgram(std::int64_t size) : size(size) {}
  [[nodiscard]] std::int64_t bytes_per_device() const override { return size; }

  std::int64_t size;
};

class TargetBackend : public Backend {
 public:
  TargetBackend(const PJRT_Api& api, std::string name, Target target, Settings settings)
      : name_(std::move(name)),
        target_(std::move(target)),
        topology_(api, target_.topology, target_.options),
        settings_(std::move(settings)) {}

  [[nodiscard]] std::string devices() const override { return "target " + name_; }
  [[nodiscard]] std::string signature() const override {
    return devices() + ' ' + settings_.text();
  }
  [[nodiscard]] int replicas() const override { return topology_.devices(); }
  [[nodiscard]] Traits traits() const override {
    return {.description = target_.description + ", to compile for",
            .device_bytes = target_.device_bytes,
            .precision = settings_.precision};
  }

  std::shared_ptr<Program> compile(const graph::Graph& graph) override {
    const Module module = to_compile(graph, settings_.precision);
    return std::make_shared<MeasuredProgram>(
        topology_.compile(module.text, settings_.flags).bytes_per_device());
  }

  std::unique_ptr<Buffer> upload(const Array& /*value*/) override { refuse_to_run(); }
  std::vector<Array> run(Program& /*program*/, std::span<const Array> /*inputs*/,
                         std::span<Buffer* const> /*variables*/) override {
    refuse_to_run();
  }

 private:
  [[noreturn]] void refuse_to_run() const {
    fail(ErrorKind::invalid_state, "\"{}\" is a target for check, and cannot run steps.", name_,
         Hint("Where those devices are, use \"{}\".", name_.substr(0, name_.find(':'))));
  }

  std::string name_;
  Target target_;
  pjrt::Topology topology_;
  Settings settings_;
};

}  // namespace

std::unique_ptr<Backend> make_target(Platform platform, const std::string& name,
                                     const StrategyOptions& options) {
  Target target = find_target(platform, name.substr(name.find(':') + 1));
  if (platform == Platform::gpu) {
    target.device_bytes = static_cast<std::int64_t>(static_cast<double>(target.device_bytes) *
                                                    options.memory_fraction);
  }
  const std::filesystem::path plugin = require_plugin(platform);
  prepare_to_load(platform, plugin);
  return std::make_unique<TargetBackend>(pjrt::load(plugin), name, target,
                                         Settings(platform, options, target.capability));
}

}  // namespace lockstep::backend::xla
