#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "lockstep/array.hpp"

namespace ls = lockstep;

namespace lockstep::test {

/// A new empty folder, removed with its contents when this goes out of scope.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string read_text(const std::filesystem::path& path);
/// Makes the parent folders too.
void write_text(const std::filesystem::path& path, std::string_view text);

/// The folder that LOCKSTEP_TEST_DATA names, or an empty path.
std::filesystem::path data_dir();
/// Whether a missing dependency is a failure rather than a reason to skip.
bool in_ci();

/// Whether `fn` throws an Error whose text holds each of `parts`.
::testing::AssertionResult fails_with(const std::function<void()>& fn,
                                      const std::vector<std::string>& parts);
/// "file.cpp:41:" for the caller's line, as it would stand in an error.
std::string this_line(Location where = Location::current());

/// Whether shapes match and each |actual - expected| <= tolerance * max(1, |expected|).
::testing::AssertionResult near(const Array& actual, const Array& expected, double tolerance);

/// Seeded uniform f32 values.
Array uniform(const Shape& shape, std::uint64_t seed, double low = -1, double high = 1);

}  // namespace lockstep::test

/// Skips the test for a user, and fails it in CI, unless `condition` holds.
#define LOCKSTEP_NEEDS(condition, what)           \
  if (!(condition)) {                             \
    if (::lockstep::test::in_ci()) {              \
      FAIL() << "CI must provide " << (what);     \
    }                                             \
    GTEST_SKIP() << "this test needs " << (what); \
  }                                               \
  static_assert(true)

#define LOCKSTEP_NEEDS_TEST_DATA() \
  LOCKSTEP_NEEDS(!::lockstep::test::data_dir().empty(), "the folder named by LOCKSTEP_TEST_DATA")
