#include <fmt/core.h>

#include "commands.hpp"
#include "lockstep/model.hpp"
#include "lockstep/models.hpp"
#include "output.hpp"

namespace lockstep::cli {

void run(const ExportCommand& command) {
  const Model model = load(command.run);
  const std::filesystem::path folder = command.run;
  prepare_file("--out", command.out, {folder / "weights.safetensors", folder / "config.json"});
  if (command.format == "timm") {
    const std::string architecture = models::export_timm(model, command.out);
    return note(fmt::format("Wrote {}, for timm's {}", command.out, architecture));
  }
  model.export_stablehlo(command.out, {.batch_size = command.batch});
  note(fmt::format("Wrote {}", command.out));
}

}  // namespace lockstep::cli
