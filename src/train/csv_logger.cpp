#include "core/fail.hpp"
#include "io/file.hpp"
#include "lockstep/callbacks.hpp"
#include "lockstep/files.hpp"
#include "lockstep/model.hpp"
#include "strategy/ranks.hpp"
#include "train/monitor.hpp"
#include "train/snapshot.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

/// The callback's memory holds every cell with a line end after it, since memory holds only
/// numbers. It is cut into entries of about this size, so that an epoch copies no more than one.
constexpr std::int64_t entry_size = 1 << 14;

std::string entry_name(std::size_t number) {
  return number == 0 ? "cells" : fmt::format("cells/{}", number);
}

void remember(Arrays& memory, const std::string& cells) {
  std::size_t last = memory.size() - 1;
  if (memory[entry_name(last)].elements() >= entry_size)
    memory.set(entry_name(++last), from_text(""));
  memory.set(entry_name(last), from_text(to_text(memory[entry_name(last)]) + cells));
}

std::int64_t size_of(const Arrays& memory) {
  std::int64_t size = 0;
  for (const auto& [name, cells] : memory) size += cells.elements();
  return size;
}

/// The header ends with "input_seconds".
std::vector<std::vector<std::string>> as_table(const Arrays& memory) {
  std::string all;
  for (std::size_t i = 0; i < memory.size(); ++i) all += to_text(memory[entry_name(i)]);
  std::vector<std::vector<std::string>> rows(1);
  for (std::string_view cells = all; !cells.empty(); cells.remove_prefix(cells.find('\n') + 1)) {
    const bool has_header = !rows[0].empty() && rows[0].back() == "input_seconds";
    if (has_header && rows.back().size() == rows[0].size()) rows.emplace_back();
    rows.back().emplace_back(cells.substr(0, cells.find('\n')));
  }
  return rows;
}

class Logger {
 public:
  explicit Logger(fs::path file) : file_(std::move(file)) {}

  void log_epoch(FitProgress& progress) {
    Named<std::string> row = {{"epoch", std::to_string(progress.epoch + 1)}};
    for (const auto& [name, value] : progress.scores) row.set(name, fmt::format("{}", value));
    row.set("learning_rate", fmt::format("{:.6g}", progress.learning_rate));
    row.set("seconds", fmt::format("{:.2f}", progress.seconds));
    row.set("input_seconds", fmt::format("{:.2f}", progress.input_seconds));
    std::string header;
    std::string values;
    for (const auto& [name, value] : row) {
      header += name + '\n';
      values += value + '\n';
    }
    Arrays& memory = progress.memory;
    const std::int64_t remembered = size_of(memory);
    if (memory.empty()) memory.set(entry_name(0), from_text(header));
    if (!to_text(memory[entry_name(0)]).starts_with(header)) {
      fail("{} has other columns than this epoch's scores.", Subject(file_.string()),
           Hint("Give this fit a CSVLogger of its own."));
    }
    remember(memory, values);
    on_chief(progress.model.strategy(), "log", [&] {
      // After a restart, the file may be ahead of the checkpoint, or be gone.
      if (remembered != logged_ || file_size() != written_) return write_all(memory);
      std::replace(values.begin(), values.end() - 1, '\n', ',');
      io::append_to_file(file_, values);
      note_written(memory);
    });
  }

  /// Rows that were only appended may not have reached the disk.
  void finish(const FitProgress& progress) {
    if (progress.memory.empty()) return;
    on_chief(progress.model.strategy(), "log", [&] { write_all(progress.memory); });
  }

 private:
  [[nodiscard]] std::uintmax_t file_size() const {
    std::error_code ignored;
    return fs::file_size(file_, ignored);
  }

  void write_all(const Arrays& memory) {
    write_csv(file_, as_table(memory));
    note_written(memory);
  }

  void note_written(const Arrays& memory) {
    logged_ = size_of(memory);
    written_ = file_size();
  }

  fs::path file_;
  /// The sizes of the memory and of the file when that was last written.
  std::int64_t logged_ = -1;
  std::uintmax_t written_ = 0;
};

}  // namespace

Callback CSVLogger(const fs::path& file) {
  const auto logger = std::make_shared<Logger>(file);
  return {.after_epoch = Watcher{std::nullopt,
                                 [logger](FitProgress& progress) { logger->log_epoch(progress); }},
          .after_training = [logger](FitProgress& progress) { logger->finish(progress); }};
}

}  // namespace lockstep
