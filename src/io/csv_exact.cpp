// The inverse of write_csv. It guesses nothing, where csv_file.cpp reads what people save.
#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/file.hpp"
#include "lockstep/files.hpp"

namespace lockstep {
namespace {

/// RFC 4180, with a line feed as a line end too.
class ExactReader {
 public:
  ExactReader(std::string name, std::string_view text)
      : name_(std::move(name)), text_(text), rest_(text) {}

  std::vector<std::vector<std::string>> rows() {
    std::vector<std::vector<std::string>> all;
    while (!rest_.empty()) {
      const std::string_view start = rest_;
      all.push_back(row());
      if (all.back().size() != all.front().size()) {
        refuse(start, fmt::format("has {} cells, but the header has {}", all.back().size(),
                                  all.front().size()));
      }
    }
    return all;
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
    const auto line = 1 + std::count(text_.begin(), text_.end() - from.size(), '\n');
    fail(ErrorKind::bad_data, "{}: line {} {}.", Subject(name_), line, fault,
         Hint("Copy the file again, or remove it and have it written anew."));
  }

  std::string name_;
  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::vector<std::vector<std::string>> read_csv_exact(const std::filesystem::path& path,
                                                     Location where) {
  const CallSite site(where);
  const std::string text = io::read_file(path);
  return ExactReader(path.string(), text).rows();
}

}  // namespace lockstep
