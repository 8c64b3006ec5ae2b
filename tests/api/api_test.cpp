// Holds the headers, the tool's flags and the library's symbols to the records in this folder.
// LOCKSTEP_RECORD_API=1 adds what is new to a record. Nothing ever takes a line out.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "api/declarations.hpp"
#include "support/process.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using Lines = std::vector<std::string>;

const std::filesystem::path root = LOCKSTEP_ROOT;

Lines split(const std::string& text, char separator = '\n') {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream >> std::ws, line, separator);) lines.push_back(line);
  return lines;
}

std::string missing_from(const Lines& these, const Lines& wanted) {
  std::string missing;
  for (const std::string& line : wanted) {
    if (std::ranges::find(these, line) == these.end()) missing += line + "\n";
  }
  return missing;
}

void expect_as_recorded(const Lines& present, const std::string& name) {
  const std::filesystem::path file = root / "tests/api" / name;
  const Lines recorded = split(read_text(file));
  EXPECT_EQ(missing_from(present, recorded), "") << "Released programs rely on these lines.";
  const std::string added = missing_from(recorded, present);
  if (std::getenv("LOCKSTEP_RECORD_API") != nullptr) {
    write_text(file, read_text(file) + added);
  } else {
    EXPECT_EQ(added, "") << "To promise these, run the test with LOCKSTEP_RECORD_API=1.";
  }
}

/// A field's or an enumerator's line has its position, which `{a, b}` and `{.a, .b}` rely on.
Lines public_lines(const std::filesystem::path& folder) {
  Lines lines;
  std::map<std::string, int> fields;
  for (const Declaration& each : read_declarations(folder)) {
    if (each.is_private) continue;
    const std::string place = each.is_ordered ? " #" + std::to_string(++fields[each.scope]) : "";
    lines.push_back(each.scope + place + ": " + each.text);
  }
  return lines;
}

/// A line for the command, for each of its arguments and flags, and for each choice of a value.
void add_command(const std::string& command, Lines& lines) {
  Lines words = split(command + " --help", ' ');
  words[0] = LOCKSTEP_PROGRAM;
  const Outcome help = run_process(words);
  ASSERT_EQ(help.status, 0) << help;
  lines.push_back(command);

  std::string section;
  std::string flag;
  bool in_choices = false;
  std::istringstream text(help.out);
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with("  ")) {
      section = line;
      continue;
    }
    words = split(line, ' ');
    if (line[2] != ' ') {
      flag = command + " " + words[0];
      if (section == "Subcommands:" || section == "SUBCOMMANDS:") {
        add_command(flag, lines);
      } else {
        lines.push_back(flag);
      }
    }
    for (std::string& word : words) {
      const bool is_choice = in_choices || word.starts_with('{');
      in_choices = is_choice && !word.ends_with('}');
      std::erase_if(word, [](char c) { return c == '{' || c == '}' || c == ','; });
      if (is_choice) lines.emplace_back(flag).append(" " + word);
    }
  }
}

TEST(Api, EveryRecordedDeclarationIsStillThere) {
  expect_as_recorded(public_lines(root / "include/lockstep"), "declarations.txt");
}

TEST(Api, EveryRecordedCommandAndFlagIsStillThere) {
  Lines lines;
  add_command("lockstep", lines);
  expect_as_recorded(lines, "commands.txt");
}

TEST(Api, TheRecordSeesDefaultsAndOrderButNothingPrivate) {
  const TempDir folder;
  write_text(folder / "a.hpp", R"(#pragma once
namespace a::b {
enum class Side : bool { left, right };  // no; matter {
struct Options { int count = f(1); std::function<void(int)> call{}; };
class Thing : public Base {
 public:
  Thing(int x) : x_{x} {}
  [[nodiscard]] int get(const Options& options = {},
                        Location where = Location::current()) const;
 private:
  int x_;
};
}
)");
  const Lines expected = {"a::b: enum class Side : bool",
                          "a::b::Side #1: left",
                          "a::b::Side #2: right",
                          "a::b: struct Options",
                          "a::b::Options #1: int count = f(1)",
                          "a::b::Options #2: std::function<void(int)> call{}",
                          "a::b: class Thing : public Base",
                          "a::b::Thing: Thing(int x)",
                          "a::b::Thing: int get(const Options& options = {}) const"};
  EXPECT_EQ(public_lines(folder.path()), expected);
}

TEST(Api, EachTypeAndFreeFunctionHasAComment) {
  for (const Declaration& each : read_declarations(root / "include/lockstep")) {
    EXPECT_TRUE(each.is_commented || each.is_member || each.is_private) << each.text;
  }
}

TEST(Api, TheLibraryExportsWhatTheHeadersDeclareAndNothingElse) {
  const Outcome symbols = run_process({"nm", "-DC", "--defined-only", "-j", LOCKSTEP_LIBRARY});
  ASSERT_EQ(symbols.status, 0) << symbols;
  std::set<std::string> functions;
  std::set<std::string> types;
  std::set<std::string> constants;
  std::set<std::string> unseen;
  for (const Declaration& each : read_declarations(root / "include/lockstep")) {
    functions.insert(each.function_name());
    if (each.is_member) types.insert(each.scope);
    if (each.text.starts_with("inline constexpr ")) {
      const std::string head = each.text.substr(0, each.text.find(" = "));
      constants.insert(each.scope + "::" + head.substr(head.rfind(' ') + 1));
    }
    if (each.is_linked && !each.is_private) unseen.insert(each.function_name());
  }
  for (const std::string& symbol : split(symbols.out)) {
    if (constants.contains(symbol)) continue;
    // As in "vtable for lockstep::Module".
    if (types.contains(symbol.substr(symbol.rfind(' ') + 1))) continue;
    const std::size_t call = symbol.find("operator()");
    std::string name = symbol.substr(0, symbol.find('(', call == std::string::npos ? 0 : call + 9));
    name = name.substr(0, name.find("[abi:"));
    EXPECT_TRUE(functions.contains(name)) << symbol << " is exported, but not declared.";
    unseen.erase(name);
  }
  EXPECT_EQ(unseen, std::set<std::string>()) << "These are declared, but not exported.";
}

}  // namespace
}  // namespace lockstep::test
