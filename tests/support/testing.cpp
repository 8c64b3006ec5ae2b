#include "support/testing.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "lockstep/random.hpp"

namespace lockstep::test {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "lockstep-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_text(const std::filesystem::path& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream text;
  text << in.rdbuf();
  return text.str();
}

void write_text(const std::filesystem::path& path, std::string_view text) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

std::filesystem::path data_dir() {
  const char* folder = std::getenv("LOCKSTEP_TEST_DATA");
  return folder != nullptr && std::filesystem::is_directory(folder) ? folder : "";
}

bool in_ci() { return std::getenv("LOCKSTEP_TEST_STRICT") != nullptr; }

::testing::AssertionResult fails_with(const std::function<void()>& fn,
                                      const std::vector<std::string>& parts) {
  try {
    fn();
  } catch (const Error& error) {
    for (const std::string& part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return ::testing::AssertionFailure() << "no \"" << part << "\" in: " << error.what();
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

std::string this_line(Location where) {
  return std::string(where.file_name()) + ":" + std::to_string(where.line()) + ":";
}

::testing::AssertionResult near(const Array& actual, const Array& expected, double tolerance) {
  if (actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure() << actual << " lacks the shape of " << expected;
  }
  for (std::int64_t i = 0; i < actual.elements(); ++i) {
    const double got = actual.at(i);
    const double want = expected.at(i);
    if (got == want || (std::isnan(got) && std::isnan(want))) continue;
    if (std::isinf(want) || !(std::abs(got - want) <= tolerance * std::max(1.0, std::abs(want)))) {
      return ::testing::AssertionFailure() << "element " << i << " is " << got << ", not " << want
                                           << "\n  got " << actual << "\n  for " << expected;
    }
  }
  return ::testing::AssertionSuccess();
}

Array uniform(const Shape& shape, std::uint64_t seed, double low, double high) {
  Array result(f32, shape);
  Random random(seed);
  for (float& value : result.mutable_values())
    value = static_cast<float>(random.uniform(low, high));
  return result;
}

}  // namespace lockstep::test
