// Parses the command line, and turns errors into messages and exit statuses.
#include "run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <ranges>

#include "commands.hpp"
#include "help.hpp"
#include "hints.hpp"
#include "lockstep/logging.hpp"
#include "options.hpp"

namespace lockstep::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;
constexpr int resumable = 75;

int status_for(const Error& error) {
  if (error.kind() == ErrorKind::usage) return wrong_usage;
  return error.kind() == ErrorKind::suspended ? resumable : failed;
}

int report(std::string_view message, int status) {
  std::string text = "lockstep: ";
  for (const auto line : std::views::split(message, '\n')) {
    text += printable({line.begin(), line.end()}) + '\n';
  }
  // In one piece, so that the lines of several ranks do not run into one another.
  std::cerr << text;
  return status;
}

/// A file that is opened later would get a closed stream's number, and with it the messages. These
/// take no writes, as the closed one took none.
void fill_closed_streams() {
  int descriptor = 0;
  while ((descriptor = open("/dev/null", O_RDONLY)) >= 0 && descriptor <= STDERR_FILENO) {
  }
  if (descriptor >= 0) close(descriptor);
}

int dispatch(int argc, char** argv) {
  CLI::App app("Trains, scores and applies classifiers.", "lockstep");
  app.set_version_flag("--version", "lockstep " LOCKSTEP_VERSION);
  app.require_subcommand(0, 1);
  format_help(app);
  add_train(app);
  add_evaluate(app);
  add_predict(app);
  add_embed(app);
  add_explain(app);
  add_retrieve(app);
  add_scan(app);
  add_check(app);
  add_data_commands(app);
  add_export(app);
  add_bench(app);
  add_devices(app);
  app.footer(
      "To begin: lockstep train FOLDER_OF_CLASS_FOLDERS --val-split 0.2 --out run\n"
      "Exit status: 0 done, 1 failed, 2 wrong usage, 75 stopped early and resumable.");
  for (CLI::App* command : app.get_subcommands({})) refuse_empty_values(*command);
  const std::string advice = "\n  Add --help to see the usage.";
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError&) {
    return report(explain_extras(app.remaining(true)) + advice, wrong_usage);
  } catch (const CLI::ParseError& error) {
    return report(error.what() + advice, wrong_usage);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return wrong_usage;
  }
  return std::fflush(stdout) == 0 ? 0 : report("cannot write to standard output.", failed);
}

}  // namespace

int run(int argc, char** argv) {
  fill_closed_streams();
  report_fatal_signals();
  set_option_spelling(as_flag);
  try {
    return dispatch(argc, argv);
  } catch (const Error& error) {
    // Without the source line: it would be this tool's, and not the user's.
    return report(error.message(), status_for(error));
  } catch (const std::bad_alloc&) {
    return report("out of memory.\n  Use a smaller --batch or --size.", failed);
  } catch (const std::exception& error) {
    return report(error.what(), failed);
  }
}

}  // namespace lockstep::cli
