#include "lockstep/files.hpp"

#include <unistd.h>

#include <cmath>

#include "io/file.hpp"
#include "support/records.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t files_in(const TempDir& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(File, WritingReplacesTheFileAndLeavesNothingElse) {
  const TempDir folder;
  const std::string contents("a\0b", 3);
  io::write_file(folder / "file", "something longer");
  io::write_file(folder / "file", contents);
  EXPECT_EQ(io::read_file(folder / "file"), contents);
  EXPECT_EQ(files_in(folder), 1);
}

TEST(File, AnUnfinishedWriteLeavesTheOldFile) {
  const TempDir folder;
  write_text(folder / "file", "old");
  io::OutputFile(folder / "file").append("new");
  EXPECT_EQ(read_text(folder / "file"), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(File, WritingThroughALinkKeepsTheLink) {
  const TempDir folder;
  write_text(folder / "file", "old");
  fs::create_symlink("file", folder / "link");
  io::write_file(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_text(folder / "file"), "new");
}

TEST(File, PipesAreWrittenAndReadInPlace) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  io::write_file("/dev/fd/" + std::to_string(ends[1]), "through a pipe");
  close(ends[1]);
  EXPECT_EQ(io::read_file("/dev/fd/" + std::to_string(ends[0])), "through a pipe");
  close(ends[0]);
}

TEST(File, ErrorsNameThePathAndTheCause) {
  const TempDir folder;
  EXPECT_TRUE(fails_with([&] { io::read_file(folder / "gone"); }, {"gone", "no such file"}));
  EXPECT_TRUE(fails_with([&] { io::read_file(folder.path()); }, {"is a folder"}));
  EXPECT_TRUE(fails_with([&] { io::write_file(folder / "a/b", ""); }, {"a/b", "no folder"}));
  EXPECT_TRUE(fails_with([&] { io::write_file(folder.path(), ""); }, {"is a folder"}));
  if (fs::is_character_file("/dev/full")) {
    EXPECT_TRUE(fails_with([&] { io::OutputFile("/dev/full").append("x"); }, {"disk is full"}));
  }
  if (geteuid() != 0) {
    fs::permissions(folder.path(), fs::perms::owner_read | fs::perms::owner_exec);
    EXPECT_TRUE(fails_with([&] { io::write_file(folder / "b", ""); }, {"permission denied"}));
  }
}

TEST(Csv, QuotesOnlyTheCellsThatNeedIt) {
  const TempDir folder;
  write_csv(folder / "a.csv", {{"id", "label"}, {"a,b", "say \"hi\""}, {"two\nlines", ""}});
  EXPECT_EQ(read_text(folder / "a.csv"), "id,label\n\"a,b\",\"say \"\"hi\"\"\"\n\"two\nlines\",\n");
}

TEST(Csv, WriteCsvBlamesTheLocationThatItIsGiven) {
  const TempDir folder;
  const Location where = Location::current();
  EXPECT_TRUE(fails_with([&] { write_csv(folder / "a.csv", {{"a", "b"}, {"1"}}, where); },
                         {"files_test.cpp:" + std::to_string(where.line()) + ":"}));
}

TEST(Csv, ARowOfAnotherWidthIsAnError) {
  const TempDir folder;
  EXPECT_TRUE(fails_with([&] { write_csv(folder / "a.csv", {{"a", "b", "c"}, {"1"}}); },
                         {"row 1 has 1 cells", "header has 3"}));
}

std::string safetensors_bytes(const std::string& header, const std::string& data) {
  return little_endian(header.size(), 8) + header + data;
}

Arrays read_bytes(const std::string& contents) {
  const TempDir folder;
  write_text(folder / "w.safetensors", contents);
  return read_safetensors(folder / "w.safetensors");
}

TEST(Safetensors, EveryDtypeComesBackInItsOrder) {
  const TempDir folder;
  const Arrays arrays{{"z/\"mask\"", Array({3}, {true, false, true})},
                      {"kernel", uniform({2, 3}, 1)},
                      {"step", Array::scalar<std::int64_t>(1LL << 40)},
                      {"none", Array(f32, {0, 4})},
                      {"pixels", Array(u8, {5})},
                      {"key", Array({2}, {1U, ~0U})},
                      {"é", Array({1}, {-7})}};
  write_safetensors(folder / "w", arrays);
  EXPECT_EQ(read_safetensors(folder / "w"), arrays);
}

TEST(Safetensors, TheHeaderIsPaddedAndWideEntriesComeFirst) {
  const TempDir folder;
  write_safetensors(folder / "w",
                    {{"a", Array::scalar<std::uint8_t>(9)}, {"b", Array({1}, {1.f})}});
  EXPECT_EQ(read_text(folder / "w"),
            safetensors_bytes(R"({"a":{"dtype":"U8","shape":[],"data_offsets":[4,5]},)"
                              R"("b":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}       )",
                              little_endian(0x09'3f800000, 5)));
}

TEST(Safetensors, OtherFloatsAreReadAsF32) {
  const Arrays arrays = read_bytes(safetensors_bytes(
      R"({"__metadata__":{"format":"pt"},"h":{"dtype":"F16","shape":[4],"data_offsets":[0,8]},)"
      R"("b":{"dtype":"BF16","shape":[],"data_offsets":[8,10]},)"
      R"("d":{"dtype":"F64","shape":[],"data_offsets":[10,18]}})",
      little_endian(0x7c00'0001'c100'3c00, 8) + little_endian(0xc020, 2) +
          little_endian(0x3fe0'0000'0000'0000, 8)));
  EXPECT_EQ(arrays, (Arrays{{"h", Array({4}, {1.f, -2.5f, 0x1p-24f, INFINITY})},
                            {"b", Array::scalar(-2.5f)},
                            {"d", Array::scalar(0.5f)}}));
}

TEST(Safetensors, ALyingHeaderIsRefusedBeforeAnythingIsAllocated) {
  const std::string good = R"({"dtype":"U8","shape":[4],"data_offsets":[0,4]})";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"a":{"dtype":"U8","shape":[9000000000000],"data_offsets":[0,9000000000000]}})",
       "cut short"},
      {R"({"a":{"dtype":"U8","shape":[9000000000000],"data_offsets":[0,4]}})", "do not fit"},
      {R"({"a":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", "too many"},
      {R"({"a":{"dtype":"U8","shape":[-4],"data_offsets":[4,0]}})", "no valid shape"},
      {R"({"a":{"dtype":"C64","shape":[4],"data_offsets":[0,4]}})", "C64"},
      {R"({"a":7})", "no dtype"},
      {R"({"a":[[[[[]]]]]})", "nested"},
      {R"({"a":)", "not a JSON object"},
      {"{}", "too long"},
      {"{\"a\":" + good + ",\"b\":" + good + "}", "overlap"},
      {"{\"a\":" + good + ",\"a\":" + good + "}", "twice"}};
  for (const auto& lie : cases) {
    EXPECT_TRUE(fails_with([&] { read_bytes(safetensors_bytes(lie.first, "1234")); },
                           {"w.safetensors", lie.second}));
  }
  EXPECT_TRUE(fails_with([] { read_bytes("PK\3\4 a PyTorch checkpoint"); }, {"another format"}));
}

TEST(Safetensors, AHeaderPastItsLimitIsRefusedFromItsLength) {
  EXPECT_TRUE(fails_with([] { read_bytes(little_endian(100'000'001, 8) + "{}"); },
                         {"the limit is 100,000,000"}));
}

TEST(Safetensors, AFileCutAtAnyByteIsAnError) {
  const TempDir folder;
  write_safetensors(folder / "w", {{"a", uniform({3}, 1)}});
  const std::string whole = read_text(folder / "w");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(fails_with([&] { read_bytes(whole.substr(0, size)); }, {"cut short"})) << size;
  }
}

TEST(Safetensors, StringsCannotBeWritten) {
  const TempDir folder;
  const Arrays arrays{{"id", Array(bytes, {1})}};
  EXPECT_TRUE(
      fails_with([&] { write_safetensors(folder / "w", arrays); }, {"\"id\" holds strings"}));
  EXPECT_EQ(files_in(folder), 0);
}

}  // namespace
}  // namespace lockstep::test
