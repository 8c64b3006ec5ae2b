#include <fmt/core.h>

#include "commands.hpp"
#include "lockstep/model.hpp"
#include "lockstep/models.hpp"
#include "output.hpp"

namespace lockstep::cli {

void run(const ExportCommand& command) {
  const Model model = load(command.run);
  prepare_folder(std::filesystem::absolute(command.out).parent_path());
  if (command.format == "timm") {
    const std::string architecture = models::export_timm(model, command.out);
    return note(fmt::format("Wrote {}, for timm's {}", command.out, architecture));
  }
  model.export_stablehlo(command.out, {.batch_size = command.batch});
  note(fmt::format("Wrote {}", command.out));
}

}  // namespace lockstep::cli
