// The inverse of write_csv. It guesses nothing, where csv_file.cpp reads what people save.
#include <algorithm>
#include <optional>

#include "core/fail.hpp"
#include "io/csv_writer.hpp"

namespace lockstep {
namespace {

/// RFC 4180, with a line feed as a line end too.
class ExactReader {
 public:
  /// `text` is whole rows, from the file's line `first_line` on.
  ExactReader(const std::string& name, std::string_view text, std::int64_t first_line)
      : name_(name), text_(text), rest_(text), first_line_(first_line) {}

  /// The header's width is set by the first row.
  void read(std::optional<std::size_t>& width, const std::function<void(io::CsvRow)>& take) {
    while (!rest_.empty()) {
      const std::string_view start = rest_;
      io::CsvRow cells = row();
      if (!width) width = cells.size();
      if (cells.size() != width) {
        refuse(start, fmt::format("has {} cells, but the header has {}", cells.size(), *width));
      }
      take(std::move(cells));
    }
  }

 private:
  /// A blank line has no cells: one empty cell is written as "".
  std::vector<std::string> row() {
    std::vector<std::string> cells;
    if (skip_line_end()) return cells;
    do {
      cells.push_back(rest_.starts_with('"') ? quoted_cell() : plain_cell());
    } while (skip(","));
    if (!skip_line_end()) refuse(rest_, "has a quote or a carriage return out of place");
    return cells;
  }

  std::string plain_cell() { return std::string(take(rest_.find_first_of(",\"\r\n"))); }

  std::string quoted_cell() {
    const std::string_view start = rest_;
    skip("\"");
    std::string cell;
    while (true) {
      cell += take(rest_.find('"'));
      if (!skip("\"")) refuse(start, "opens a quote that is never closed");
      if (!skip("\"")) return cell;
      cell += '"';
    }
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view mark) { return rest_.starts_with(mark) && !take(mark.size()).empty(); }
  bool skip_line_end() { return rest_.empty() || skip("\n") || skip("\r\n"); }

  /// `from` is the text from the fault to the file's end.
  [[noreturn]] void refuse(std::string_view from, std::string_view fault) const {
    const auto line = first_line_ + std::count(text_.begin(), text_.end() - from.size(), '\n');
    fail(ErrorKind::bad_data, "{}: line {} {}.", Subject(name_), line, fault,
         Hint("Copy the file again, or remove it and have it written anew."));
  }

  const std::string& name_;
  std::string_view text_;
  std::string_view rest_;
  std::int64_t first_line_;
};

}  // namespace

void io::for_each_csv_row(const std::filesystem::path& path,
                          const std::function<void(CsvRow row)>& take) {
  const std::string name = path.string();
  InputFile file(path);
  std::optional<std::size_t> width;
  std::int64_t line = 1;
  std::string text;
  bool in_quotes = false;
  std::string piece(1 << 16, '\0');
  while (const std::size_t size = file.read_next(piece)) {
    for (const char c : std::string_view(piece.data(), size)) {
      text += c;
      if (c == '"') in_quotes = !in_quotes;
      if (c != '\n' || in_quotes) continue;
      ExactReader(name, text, line).read(width, take);
      line += std::ranges::count(text, '\n');
      text.clear();
    }
  }
  ExactReader(name, text, line).read(width, take);
}

std::vector<io::CsvRow> io::read_csv_exact(const std::filesystem::path& path) {
  std::vector<io::CsvRow> rows;
  io::for_each_csv_row(path, [&](io::CsvRow row) { rows.push_back(std::move(row)); });
  return rows;
}

}  // namespace lockstep
