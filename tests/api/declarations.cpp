#include "api/declarations.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "support/testing.hpp"

namespace lockstep::test {
namespace {

constexpr auto nowhere = std::string::npos;
/// Stands before each line that a comment covers.
constexpr char commented = '\a';

std::string replaced(std::string text, std::string_view old, std::string_view with = {}) {
  for (std::size_t at = 0; (at = text.find(old, at)) != nowhere;)
    text.replace(at, old.size(), with);
  return text;
}

/// On one line, without comments and directives.
std::string code_of(const std::string& header) {
  std::string code;
  bool is_covered = false;
  std::istringstream lines(header);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t first = line.find_first_not_of(' ');
    if (first == nowhere || line == "};") is_covered = false;
    if (first == nowhere || line[0] == '#') continue;
    if (line.compare(first, 3, "///") == 0) is_covered = true;
    if (is_covered) code += commented;
    code += line.substr(0, line.find("//")) + ' ';
  }
  return code;
}

std::string tidied(const std::string& code) {
  std::string text = " " + replaced(replaced(code, {&commented, 1}), "[[nodiscard]]");
  text = replaced(replaced(text, "  ", " "), "( ", "(");
  text = replaced(text, ", Location where = Location::current()");
  text = replaced(text, "Location where = Location::current()");
  return text.substr(1, text.find_last_not_of(' '));
}

class Parser {
 public:
  Parser(std::string code, std::vector<Declaration>& found)
      : code_(std::move(code)), found_(found) {}

  /// Reads up to the brace that closes a scope, and past it.
  void read_scope(Declaration context) {
    while (true) {
      const std::string code = read_up_to(";{}:");
      const char end = at_ < code_.size() ? code_[at_++] : '}';
      if (end == '}') return;
      Declaration next = context;
      next.text = tidied(code);
      next.is_commented = code.find(commented) != nowhere;
      if (end == ':' && (next.text == "public" || next.text == "protected")) {
        context.is_private = false;
      } else if (end == ':' && next.text == "private") {
        context.is_private = true;
      } else if (!next.text.empty()) {
        read_rest(next, end);
      }
    }
  }

 private:
  /// Stops at one of `ends` that is in no parentheses, and is no part of "::".
  std::string read_up_to(std::string_view ends) {
    const std::size_t start = at_;
    for (int depth = 0; at_ < code_.size(); ++at_) {
      if (code_.compare(at_, 2, "::") == 0) {
        ++at_;
      } else if (depth == 0 && ends.find(code_[at_]) != nowhere) {
        break;
      }
      depth += code_[at_] == '(' ? 1 : code_[at_] == ')' ? -1 : 0;
    }
    return code_.substr(start, at_ - start);
  }

  /// From behind an opening brace to behind its partner.
  std::string read_block() {
    const std::size_t start = at_ - 1;
    for (int depth = 1; depth > 0; ++at_) {
      depth += code_.at(at_) == '{' ? 1 : code_[at_] == '}' ? -1 : 0;
    }
    return code_.substr(start, at_ - start);
  }

  void read_rest(Declaration next, char end) {
    std::istringstream words(next.text.substr(
        next.text.starts_with("template <class T> class") ? next.text.find('>') + 1 : 0));
    std::string keyword;
    std::string name;
    words >> keyword >> name;
    if (keyword == "enum") words >> name;
    const std::set<std::string> scopes = {"namespace", "struct", "class", "enum"};
    if (!scopes.contains(keyword)) return read_function_or_value(next, end);
    if (end == ';') return;
    if (end == ':') {
      next.text += " : " + tidied(read_up_to("{"));
      ++at_;
    }
    Declaration inner{.scope = next.scope.empty() ? name : next.scope + "::" + name,
                      .text = {},
                      .is_member = keyword != "namespace",
                      .is_private = next.is_private || keyword == "class" || name == "detail"};
    if (keyword != "namespace") found_.push_back(next);
    if (keyword != "enum") return read_scope(inner);
    inner.is_ordered = true;
    const std::string block = read_block();
    std::istringstream values(block.substr(1, block.size() - 2));
    while (std::getline(values, inner.text, ',')) {
      inner.text = tidied(inner.text);
      found_.push_back(inner);
    }
  }

  void read_function_or_value(Declaration next, char end) {
    // A constraint of the form `requires requires(...) {...}`.
    if (next.text.find("requires requires") != nowhere) {
      next.text += " " + tidied(read_block());
      next.text += " " + tidied(read_up_to(";{:"));
      end = code_[at_++];
    }
    const bool is_alias = next.text.starts_with("using ") || next.text.starts_with("friend ");
    const bool is_function = !is_alias && !next.function_name().empty();
    if (end == ':') {
      // Members are initialised with parentheses, or with braces that the body's follow.
      do {
        read_up_to("{");
        ++at_;
        read_block();
      } while (code_.compare(at_, 2, " {") == 0);
    } else if (end == '{' && is_function) {
      read_block();
    } else if (end == '{') {
      next.text += (next.text.ends_with('=') ? " " : "") + tidied(read_block());
    }
    next.is_ordered = next.is_member && !is_function && !is_alias;
    next.is_linked = is_function && end == ';' && !next.text.ends_with("= default") &&
                     !next.text.ends_with("= delete");
    found_.push_back(next);
  }

  std::string code_;
  std::size_t at_ = 0;
  std::vector<Declaration>& found_;
};

}  // namespace

std::string Declaration::function_name() const {
  if (const std::size_t start = text.find("operator"); start != nowhere) {
    return scope + "::" + text.substr(start, text.find('(', start + 9) - start);
  }
  // The first parenthesis that follows a name, outside a template's arguments and before any `=`.
  int depth = 0;
  for (std::size_t i = 0; i < text.size() && (depth > 0 || text[i] != '='); ++i) {
    depth += text[i] == '<' ? 1 : text[i] == '>' ? -1 : 0;
    if (text[i] != '(' || depth > 0) continue;
    const std::size_t start = text.rfind(' ', i) + 1;
    return scope + "::" + text.substr(start, i - start);
  }
  return {};
}

std::vector<Declaration> read_declarations(const std::filesystem::path& folder) {
  const std::set<std::filesystem::path> headers(std::filesystem::directory_iterator(folder), {});
  std::vector<Declaration> found;
  for (const auto& header : headers) Parser(code_of(read_text(header)), found).read_scope({});
  return found;
}

}  // namespace lockstep::test
